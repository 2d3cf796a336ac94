"""Gives the nodes in a fact and in its evidence their names and their pages."""

from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.endpoint.web.search import page_of
from kg.explore.node_names import name_of_node, nodes_in
from kg.model.notation import read_literal, read_node
from kg.store.graph.view import GraphView


class Named(NamedTuple):
    """A node with the page that shows it, or else plain text."""

    name: str
    iri: str | None = None
    page: str = "/resource"


def named(view: GraphView, written: str) -> Named:
    """Name a term that is written in Turtle."""
    if written.startswith('"') or ":" not in written:
        return Named(read_literal(written).value)
    return named_node(view, read_node(written))


def named_node(view: GraphView, node: NamedNode) -> Named:
    return Named(name_of_node(view, node), node.value, page_of(view, node))


def named_in(view: GraphView, line: str) -> list[Named]:
    """Split a line of evidence into text and nodes. What is quoted, or unknown to the catalog, stays as it is."""
    parts, done = [], 0
    for found, node in nodes_in(view, line):
        parts += [Named(line[done : found.start()]), named_node(view, node)]
        done = found.end()
    return [*parts, Named(line[done:])]
