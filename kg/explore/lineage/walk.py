"""A breadth-first walk from one node, bounded in depth and in size."""

from collections import deque
from datetime import datetime

from pyoxigraph import NamedNode

from kg.api.lineage import NODES, Direction, Lineage, LineageEdge, LineageNode
from kg.explore.lineage.links import ColumnLinks, DatasetLinks, VersionLinks
from kg.explore.lineage.nodes import describe, kind_of
from kg.explore.lineage.reader import Reader
from kg.store.graph.view import GraphView

Links = VersionLinks | DatasetLinks | ColumnLinks
_SHARE = 8
"""A hub beyond the root may fill this fraction of the graph, so that it cannot crowd out the rest."""
_NARROWEST = 25


def lineage(
    view: GraphView,
    root: NamedNode,
    direction: Direction,
    depth: int | None = None,
    limit: int = NODES,
    as_of: datetime | None = None,
) -> Lineage:
    """Walk the lineage of a root, whose kind decides the grain: Datasets, columns, or versions and runs."""
    read = Reader(view, stated_only=True)
    kind = kind_of(read, root)
    links: Links
    if kind == "column":
        links = ColumnLinks(read)
    elif kind in ("dataset", "source") and as_of is None:
        links = DatasetLinks(read)
    else:
        links = VersionLinks(Reader(view), as_of)
    return walk(links, root, direction, depth, limit)


def walk(links: Links, root: NamedNode, direction: Direction, depth: int | None, limit: int) -> Lineage:
    graph = _Graph(links, root, depth, limit)
    queue = deque((root, up, 0) for up in (True, False) if direction in ("both", "up" if up else "down"))
    seen = {(root, True), (root, False)}
    while queue:
        node, up, hops = queue.popleft()
        for other, cost in graph.expand(node, up, hops):
            if (other, up) not in seen:
                seen.add((other, up))
                (queue.append if cost else queue.appendleft)((other, up, hops + cost))
    nodes = sorted(graph.nodes.values(), key=lambda node: (abs(node.depth), node.iri != root.value, node.iri))
    edges = [graph.edges[ends] for ends in sorted(graph.edges)]
    return Lineage(root=root.value, direction=direction, nodes=nodes, edges=edges, truncated=graph.truncated)


class _Graph:
    def __init__(self, links: Links, root: NamedNode, depth: int | None, limit: int) -> None:
        self._links, self._root, self._depth, self._limit = links, root, depth, limit
        self.nodes: dict[NamedNode, LineageNode] = {root: describe(links.read, root)}
        self.edges: dict[tuple[str, str], LineageEdge] = {}
        self.truncated = False

    def expand(self, node: NamedNode, up: bool, hops: int) -> list[tuple[NamedNode, int]]:
        """Add a node's neighbours, and return each with its cost: from data through a run to data is one hop."""
        told, reached = self.nodes[node], dict[NamedNode, int]()
        widest = self._limit if node == self._root else max(self._limit // _SHARE, _NARROWEST)
        at_end = self._depth is not None and hops >= self._depth
        for link in self._links.around(node, told.kind, up, 1 if at_end else widest + 2):
            other = link.node
            if other == node or other in reached:
                continue
            if at_end or len(reached) >= widest or (other not in self.nodes and len(self.nodes) >= self._limit):
                told.more = True
                self.truncated |= not at_end
                break
            if other not in self.nodes:
                self.nodes[other] = describe(self._links.read, other, link.kind)
                self.nodes[other].depth = -hops - 1 if up else hops + 1
            reached[other] = 0 if link.kind == "operation" and link.edge != "informed" else 1
            source, target = (other, node) if up else (node, other)
            if (source.value, target.value) not in self.edges:
                self.edges[source.value, target.value] = self._links.edge(source, target, link)
        return list(reached.items())
