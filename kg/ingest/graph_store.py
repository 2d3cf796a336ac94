"""Reads, writes and deletes whole graphs, for the Graph Store Protocol."""

from pyoxigraph import NamedNode, Quad

from kg.api.writes import Written
from kg.ingest.ontologies.extensions import checked_extension
from kg.ingest.rdf.pushed import into_graph, pushed_change
from kg.model.caller import Caller
from kg.model.change import Change
from kg.model.errors import Forbidden, NotFound
from kg.model.graphs import Graph, writable
from kg.store.graph.view import GraphView
from kg.writer import Writer


def read_graph(view: GraphView, graph: Graph) -> list[Quad]:
    quads = view.graph_contents(graph)
    if not quads and isinstance(graph, NamedNode):
        raise NotFound(f"there is no graph {graph}", "Check its IRI; an empty graph does not exist.")
    return quads


def write_graph(writer: Writer, caller: Caller, graph: Graph, quads: list[Quad], replace: bool) -> tuple[Written, bool]:
    """Add ground quads to a graph, or make them all that it holds. Also returns whether the graph was empty."""
    _require_own(graph)
    placed = into_graph(quads, graph)
    was_empty = False

    def displaced(view: GraphView) -> list[Quad]:
        return list(set(view.graph_contents(graph)).difference(placed)) if replace else []

    def build(view: GraphView) -> Change:
        nonlocal was_empty
        was_empty = not view.graph_contents(graph, limit=1)
        return pushed_change(view, placed, displaced(view))

    removed = displaced(writer.view(caller))
    with checked_extension(lambda: writer.view(caller), placed, removed, writer.settings) as warnings:
        receipt = writer.commit(caller, build)
    return Written(receipt.added, receipt.removed, warnings + receipt.warnings), was_empty


def delete_graph(writer: Writer, caller: Caller, graph: Graph) -> Written:
    _require_own(graph)
    receipt = writer.commit(caller, lambda view: pushed_change(view, [], read_graph(view, graph)))
    return Written(receipt.added, receipt.removed, receipt.warnings)


def _require_own(graph: Graph) -> None:
    if writable(graph) != graph:
        raise Forbidden(f"the graph {graph} is filled through the default graph", "Write to /store?default.")
