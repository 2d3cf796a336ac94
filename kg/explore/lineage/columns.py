"""Yields the neighbours of a column, and lists the columns that have some."""

from collections.abc import Iterator
from datetime import datetime

from pyoxigraph import Literal, NamedNode

from kg.api.lineage import LineageEdge, NodeKind
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.links import Link
from kg.explore.lineage.reader import Reader, column_name, dataset_of_column, instant
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

_LINKED = """SELECT DISTINCT ?column {
    { ?column kg:upstreamColumn [] } UNION { [] kg:upstreamColumn ?column } UNION { [] kg:influencedBy ?column }
    UNION { ?column kg:linkPeriod [] } UNION { [] kg:linkPeriod/kg:target ?column }
    FILTER STRSTARTS(STR(?column), $prefix)
}"""


class ColumnLinks:
    def __init__(self, view: GraphView, as_of: datetime | None = None) -> None:
        self._datasets = DatasetLinks(view)
        self.read = self._datasets.read
        self._as_of = as_of

    def around(self, node: NamedNode, kind: NodeKind, up: bool, limit: int) -> Iterator[Link]:
        if self._as_of is None:
            others = (self.read.out if up else self.read.into)(node, KG.upstreamColumn, limit)
        else:
            others = self._linked_at(node, up, self._as_of)
        for other in others:
            yield Link(other, "upstream", "column")

    def _linked_at(self, column: NamedNode, up: bool, time: datetime) -> list[NamedNode]:
        """List the columns at the far end of the links that held at a time. One with no period holds as it does now."""
        view, held = self.read.view, dict[NamedNode, bool]()
        for period in view.nodes(column, KG.linkPeriod) if up else view.subjects(KG.target, column):
            since, until = view.text(period, KG.since), view.text(period, KG.until)
            ends = view.nodes(period, KG.target) if up else view.subjects(KG.linkPeriod, period)
            for other in () if view.has(period, KG.indirect) else ends:
                held[other] = held.get(other) or (instant(since) <= time and not (until and instant(until) <= time))
        now = view.nodes(column, KG.upstreamColumn) if up else view.subjects(KG.upstreamColumn, column)
        found = (other for other, holds in (dict.fromkeys(now, True) | held).items() if holds)
        return sorted((other for other in found if self._was_written(column if up else other, time)), key=str)

    def _was_written(self, column: NamedNode, time: datetime) -> bool:
        """Tell whether a run had written a column's Dataset by some time, if any run has."""
        read = self.read
        writers = read.view.subjects(KG.output, dataset_of_column(read, column))
        runs = [each for each in writers if read.view.has(each, RDF.type, KG.Operation)]
        return not runs or any(instant(read.run_time(run)) <= time for run in runs)

    def edge(self, source: NamedNode, target: NamedNode, link: Link) -> LineageEdge:
        edge = LineageEdge(source=source.value, target=target.value, kind="upstream")
        self._datasets.explain(
            edge, dataset_of_column(self.read, source), dataset_of_column(self.read, target), self._as_of
        )
        return edge


def column_names(view: GraphView, dataset: NamedNode, *, traced_only: bool) -> list[str]:
    """List the names of a Dataset's columns, or of those that come from others or feed them."""
    read = Reader(view)
    columns = read.out(dataset, KG.column)
    if not columns and view.has(dataset, RDF.type, KG.Dataset):
        # Where lineage came with no schema, only the links name the columns.
        prefix = iris.column(dataset, "_").value.removesuffix("_")
        columns = [row["column"] for row in view.select(_LINKED, prefix=Literal(prefix))]
    elif traced_only:
        columns = [
            each
            for each in columns
            if view.has(each, KG.upstreamColumn)
            or view.has(None, KG.upstreamColumn, each)
            or view.has(each, KG.linkPeriod)
        ]
    return sorted({column_name(read, column) for column in columns})
