"""Walks the lineage graph breadth first from one node, within bounds on depth and size."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime

from pyoxigraph import NamedNode

from kg.api.lineage import NODES, Direction, Lineage, LineageEdge, LineageNode
from kg.explore.lineage.columns import ColumnLinks
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.links import VersionLinks
from kg.explore.lineage.reader import Reader, describe, kind_of
from kg.explore.lineage.unknown import gaps_in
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
    datasets = DatasetLinks(view)
    kind = kind_of(datasets.read, root)
    links: Links
    if kind == "column":
        links = ColumnLinks(view, as_of)
    elif kind in ("dataset", "source") and as_of is None:
        links = datasets
    else:
        links = VersionLinks(Reader(view), as_of)
    graph = walk(links, root, direction, depth, limit, _SHARE)
    graph.unknown = gaps_in(datasets, graph)
    return graph


def walk(links: Links, root: NamedNode, direction: Direction, depth: int | None, limit: int, share: int = 1) -> Lineage:
    """Walk some links. No node but the root opens more than one `share` of the limit."""
    graph = _Graph(links, root, depth, limit, max(limit // share, _NARROWEST))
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
    def __init__(self, links: Links, root: NamedNode, depth: int | None, limit: int, widest: int) -> None:
        self._links, self._root, self._depth, self._limit, self._widest = links, root, depth, limit, widest
        self.nodes: dict[NamedNode, LineageNode] = {root: describe(links.read, root)}
        self.edges: dict[tuple[str, str], LineageEdge] = {}
        self.truncated = False

    def expand(self, node: NamedNode, up: bool, hops: int) -> list[tuple[NamedNode, int]]:
        """Add a node's neighbours, and return each with its cost: from data through a run to data is one hop."""
        told, reached = self.nodes[node], dict[NamedNode, int]()
        widest = self._limit if node == self._root else self._widest
        at_end = self._depth is not None and hops >= self._depth
        for link in self._links.around(node, told.kind, up, 2 if at_end else widest + 2):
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


def neighbourhood(
    view: GraphView,
    root: NamedNode,
    direction: Direction,
    depth: int | None,
    limit: int,
    opened: Iterable[str],
    as_of: datetime | None = None,
) -> Lineage:
    """Walk from the root, then one more hop outwards from each opened node. Names not in the graph are ignored."""
    graph = lineage(view, root, direction, depth, limit, as_of)
    nodes = {node.iri: node for node in graph.nodes}
    edges = {(edge.source, edge.target): edge for edge in graph.edges}
    for name in dict.fromkeys(opened):
        if (node := nodes.get(name)) is None or not node.more:
            continue
        outwards: Direction = "up" if node.depth < 0 else "down" if node.depth > 0 else direction
        hop = lineage(view, NamedNode(name), outwards, 1, limit, as_of)
        node.more = False
        graph.truncated |= hop.truncated
        for other in hop.nodes:
            if other.iri not in nodes:
                other.depth += node.depth
                nodes[other.iri] = other
        edges = {(edge.source, edge.target): edge for edge in hop.edges} | edges
    graph.nodes, graph.edges = list(nodes.values()), list(edges.values())
    return graph
