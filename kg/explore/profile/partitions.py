"""Lists a feed's partitions, newest first, and compares their columns."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest

from msgspec.structs import astuple
from pyoxigraph import NamedNode

from kg.api.partitions import PartitionColumn, PartitionRecord, Partitions
from kg.api.profile import SchemaChange
from kg.infer.measures.versions.changes import last_version
from kg.infer.measures.versions.partitions import changes_in_columns
from kg.model.parts import decode_records
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, RDF
from kg.store.graph.view import GraphView


def newest_first(view: GraphView, dataset: NamedNode) -> Iterator[NamedNode]:
    """Yield a Dataset's Data Units by date, and then by time and arrival. Only the days that are reached are sorted."""
    return _in_order(view, _units(view, dataset))


def _in_order(view: GraphView, every: list[NamedNode]) -> Iterator[NamedNode]:
    days = defaultdict[str, list[NamedNode]](list)
    for unit in every:
        days[_facet(view, unit, "date") or ""].append(unit)
    for _, units in sorted(days.items(), reverse=True):
        yield from sorted(
            units,
            key=lambda unit: (_facet(view, unit, "time") or "", view.text(unit, DCT.modified) or "", unit.value),
            reverse=True,
        )


def list_partitions(view: GraphView, dataset: NamedNode, limit: int, offset: int) -> Partitions:
    every = _units(view, dataset)
    units = list(islice(_in_order(view, every), offset, offset + limit + 1))
    records = [_record(view, unit, earlier) for unit, earlier in islice(zip_longest(units, units[1:]), limit)]
    return Partitions(records, len(every))


def partition_changes(view: GraphView, old: NamedNode, new: NamedNode) -> list[SchemaChange] | None:
    """Compare two partitions, or return `None` if the columns of one are not known."""
    before, after = (decode_records(view.text(unit, KG.columnSummary)) for unit in (old, new))
    if not before or not after:
        return None
    version = next((last_version(view, feed) for feed in view.nodes(new, KG.partOf)), None)
    rows_before, rows_after = (view.describe(unit).integer(KG.rowCount) for unit in (old, new))
    return changes_in_columns(
        before, rows_before, after, rows_after, view.text(version, KG.format) if version else None
    )


def _units(view: GraphView, dataset: NamedNode) -> list[NamedNode]:
    return [part for part in set(view.subjects(KG.partOf, dataset)) if view.has(part, RDF.type, KG.DataUnit)]


def _facet(view: GraphView, unit: NamedNode, key: str) -> str | None:
    return view.text(iris.within(unit, "facet", key), KG.value)


def _record(view: GraphView, unit: NamedNode, earlier: NamedNode | None) -> PartitionRecord:
    facts, date = view.describe(unit), _facet(view, unit, "date")
    columns = decode_records(facts.text(KG.columnSummary))
    return PartitionRecord(
        iri=unit.value,
        name=view.label(unit),
        date=date,
        time=_facet(view, unit, "time"),
        arrived=facts.text(DCT.modified),
        rows=facts.integer(KG.rowCount),
        size=facts.integer(KG.size),
        read_error=facts.text(KG.readError),
        columns=[PartitionColumn(name, *astuple(column)) for name, column in columns.items()],
        changes=list(map(str, partition_changes(view, earlier, unit) or ())) if earlier and date else [],
    )
