"""Registers data as available, or as gone, on its producer's word.

What it says of the data itself counts as extracted, so that a later crawl can correct it. Facets, the loader, the
expiry and the partition keys are pushed, and last.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.records import NewObject
from kg.api.registry import RegisteredColumn, Registration
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.datasets import mark_deleted
from kg.ingest.describe.schemas import signature
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.ingest.rdf.tags import facet_statements, pushed_facet
from kg.ingest.records.regions import dataset_at, describe_object
from kg.model.change import Change, Claim, Event, Origin
from kg.model.errors import BadInput, Conflict, Invalid, NotFound
from kg.rdf import iris
from kg.rdf.iris import enclosing
from kg.rdf.locations import decoded, relative_path
from kg.rdf.terms import Statement, moment, zoned
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS, XSD
from kg.store.graph.facets import facets_of
from kg.store.graph.view import GraphView
from kg.values.closure import closure

AVAILABLE, WITHDRAWN = "data.available", "data.withdrawn"


def register(view: GraphView, given: Registration) -> Change:
    if len({column.name for column in given.columns}) < len(given.columns):
        raise BadInput("two columns have the same name", "Give each its own.")
    node = dataset_at(view, given.location)
    wholes, facets = _wholes(view, node), dict(given.facets)
    add, remove = list(_notes(node, given)), list[Statement]()
    if wholes and not view.has(node, RDF.type, KG.Dataset):
        facets = _partition_facets(view, node, wholes, given)
        change = _describe_unit(view, node, wholes[-1], given)
        add.append((node, KG.partOf, wholes[0]))
        remove += pushed_statements(view, node, KG.partOf)
        if given.columns:
            schema = iris.within(node, "node", "schema")
            add += _schema(node, node, schema, given.columns)
            remove += [
                statement
                for old in (schema, *view.nodes(schema, KG.attribute))
                for statement in pushed_statements(view, old)
            ]
    else:
        change = _describe_dataset(view, node, given)
        add += [(node, KG.partOf, whole) for whole in wholes[:1]]
        add += [(node, RDF.type, KG.DataCollection)] * bool(given.partitioned_by)
    if not any(view.has(node, RDF.type, kind) for kind in (KG.Dataset, KG.DataUnit)):
        change.add.append(Claim(Origin.EXTRACTED, (node, DCT.created, moment(datetime.now(UTC)))))
    if given.partitioned_by:
        remove += pushed_statements(view, node, KG.partitionKey)
    for key, value in facets.items():
        add += facet_statements(node, key, value)
        remove += pushed_facet(view, node, key)
    pushed = pushed_change(view, [Quad(*each) for each in add], [Quad(*each) for each in remove])
    pushed.add += change.add
    pushed.remove += change.remove
    pushed.events = [*change.events, Event(AVAILABLE, node)]
    pushed.warnings += change.warnings
    return pushed


def unregister(view: GraphView, location: str) -> Change:
    """Mark registered data as gone, with its units. What was said of it stays."""
    builder, root = ChangeBuilder(view), dataset_at(view, location)
    if not (view.has(root, RDF.type, KG.Dataset) or view.has(root, RDF.type, KG.DataUnit)):
        raise NotFound(f"nothing is registered at {root.value}", "`kg find` lists what is.")
    if any(view.has(each, KG.path) for each in (root, *builder.extracted(root).nodes(KG.partOf))):
        raise Conflict(f"{root.value} is crawled, so its files say whether it exists", "Crawl it again.")
    for node in closure([root], lambda whole: (p for p in view.subjects(KG.partOf, whole) if _is_unit(view, p))):
        if not (view.has(node, PROV.invalidatedAtTime) or mark_deleted(builder, node)):
            builder.restate(node, [(PROV.invalidatedAtTime, moment(datetime.now(UTC)))], only=[PROV.invalidatedAtTime])
            builder.emit(WITHDRAWN, node)
    return builder.change


def _is_unit(view: GraphView, node: NamedNode) -> bool:
    return view.has(node, RDF.type, KG.DataUnit)


def _wholes(view: GraphView, node: NamedNode) -> list[NamedNode]:
    """List the Data Units around a location, nearest first, and then their collection. Outside one, list nothing."""
    resolver, found = view.catalogs(), list[NamedNode]()
    for place in enclosing(node):
        if resolver.of(place) != resolver.of(node):
            break
        if view.has(place, RDF.type, KG.DataCollection):
            return [*found, place]
        found += [place] * _is_unit(view, place)
    return []


def _partition_facets(view: GraphView, unit: NamedNode, wholes: list[NamedNode], given: Registration) -> dict[str, str]:
    """Add the Facets of `key=value` folders. A unit must have each partition key, or itself be partitioned by it."""
    keys = {key.value for whole in wholes for key in view.values(whole, KG.partitionKey)}
    folders = (decoded(name).partition("=") for name in unit.value.removeprefix(wholes[0].value).split("/"))
    named = {key: decoded(value) for key, sign, value in folders if sign and key in keys}
    describe = cache(view.describe)
    known = {*named, *given.facets, *given.partitioned_by, *describe(unit).texts(KG.partitionKey)}
    known.update(facets_of(describe, unit), facets_of(describe, wholes[0]))
    for key in sorted(keys - known):
        cause = f"refused, nothing stored: {unit} has no facet {Literal(key)}, by which {wholes[-1]} is partitioned"
        raise Invalid(
            cause, "Give it with --facet; or name it with --partitioned-by, if units within this one differ in it."
        )
    return named | given.facets


def _notes(node: NamedNode, given: Registration) -> Iterator[Statement]:
    yield from ((node, KG.partitionKey, Literal(key)) for key in given.partitioned_by)
    if given.loader:
        yield node, KG.loader, Literal(given.loader)
    if when := given.expires:
        yield node, KG.expires, moment(zoned(when))


def _describe_unit(view: GraphView, unit: NamedNode, collection: NamedNode, given: Registration) -> Change:
    builder = ChangeBuilder(view)
    facts: list[Fact] = [(RDF.type, KG.DataUnit), (RDFS.label, relative_path(collection.value, unit.value))]
    facts += [(KG.format, given.format), (KG.size, given.size), (KG.rowCount, given.rows)]
    builder.restate(unit, facts, only={PROV.invalidatedAtTime, *(name for name, value in facts if value is not None)})
    return builder.change


def _describe_dataset(view: GraphView, dataset: NamedNode, given: Registration) -> Change:
    """Describe a Dataset. A format, a schema or statistics make a new Object, since an Object's never change."""
    describes = bool(given.columns) or any(each is not None for each in (given.format, given.rows, given.size))
    if view.has(dataset, KG.path):
        warning = f"{dataset.value} is crawled, so its format, schema and statistics are read from its files instead"
        return Change(warnings=[warning] * describes)
    if view.has(dataset, KG.current) and not describes:
        return Change()
    record = NewObject(location=given.location, format=given.format, size=given.size, rows=given.rows)
    version, change = describe_object(view, record)
    if given.columns:
        statements = [*_schema(dataset, version, iris.within(version, "schema", "all"), given.columns)]
        statements += [(dataset, KG.column, iris.column(dataset, column.name)) for column in given.columns]
        change.add += [Claim(Origin.EXTRACTED, statement) for statement in statements]
        before = signature(ChangeBuilder(view), dataset)
        if before and before != [(column.name, column.datatype) for column in given.columns]:
            change.events.append(Event("schema.changed", dataset))
    return change


def _schema(
    owner: NamedNode, holder: NamedNode, schema: NamedNode, columns: Iterable[RegisteredColumn]
) -> Iterator[Statement]:
    yield from ((holder, KG.schema, schema), (schema, RDF.type, KG.Schema))
    for position, column in enumerate(columns, 1):
        node = iris.column(owner, column.name)
        yield from ((schema, KG.attribute, node), (node, RDF.type, KG.Attribute))
        yield node, KG.datatype, NamedNode(XSD.IRI + column.datatype)
        values: dict[NamedNode, str | int | None] = {
            RDFS.label: column.name,
            KG.position: position,
            KG.nullCount: column.nulls,
            KG.distinctCount: column.distinct,
        }
        yield from ((node, name, Literal(value)) for name, value in values.items() if value is not None)
