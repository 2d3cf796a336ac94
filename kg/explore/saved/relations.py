"""Fills a query's VALUES with lineage, such as `ancestors($dataset)`, from the links that `kg lineage` follows."""

from collections.abc import Callable, Iterator

from pyoxigraph import NamedNode

from kg.backend.reading import QuadSource
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.unknown import gaps, with_hidden_parents
from kg.store.graph.view import GraphView

Rows = Iterator[tuple[NamedNode, ...]]


class Relations:
    def __init__(self, source: QuadSource, readable: list[str] | None) -> None:
        self._links = DatasetLinks(GraphView(source, graphs=None if readable is None else [*map(NamedNode, readable)]))

    def ancestors(self, dataset: NamedNode) -> Rows:
        return zip(self._links.reachable([dataset], up=True))

    def descendants(self, dataset: NamedNode) -> Rows:
        return zip(self._links.reachable([dataset], up=False))

    def co_parents(self, dataset: NamedNode) -> Rows:
        """Yield each child with each of its other parents."""
        for child in self._links.neighbours(dataset, up=False):
            yield from ((child, other) for other in self._links.neighbours(child, up=True) if other != dataset)

    def untraced(self, dataset: NamedNode) -> Rows:
        """Yield the Dataset and those of its ancestors whose parents are not all known, or not all readable."""
        links = self._links
        unknown = {output for gap in gaps(links) for output in gap.outputs}
        behind = (dataset, *links.reachable([dataset], up=True))
        unknown.update(with_hidden_parents(links, behind))
        return ((node,) for node in behind if node in unknown)


RELATIONS: dict[str, Callable[[Relations, NamedNode], Rows]] = {
    "ancestors": Relations.ancestors,
    "descendants": Relations.descendants,
    "coParents": Relations.co_parents,
    "untraced": Relations.untraced,
}
