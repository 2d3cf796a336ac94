"""A lineage graph that grows where its reader asks for more."""

from collections.abc import Iterable
from datetime import datetime

from pyoxigraph import NamedNode

from kg.api.lineage import Direction, Lineage
from kg.explore.lineage.nodes import column_name
from kg.explore.lineage.reader import Reader
from kg.explore.lineage.walk import lineage
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView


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


def traced_columns(view: GraphView, dataset: NamedNode) -> list[str]:
    """List the names of a Dataset's columns that come from others or feed them."""
    read = Reader(view)
    return sorted(
        column_name(read, column)
        for column in read.out(dataset, KG.column)
        if view.has(column, KG.upstreamColumn) or view.has(None, KG.upstreamColumn, column)
    )
