"""Names the nodes in a fact and in its evidence as people know them: as tables, columns and versions."""

import re
from contextlib import suppress
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.endpoint.web.formatting import name_of
from kg.endpoint.web.search import page_of
from kg.explore.names import path_of
from kg.model.errors import BadInput
from kg.model.notation import read_literal, read_node
from kg.rdf import iris
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_TEXT_OR_IRI = re.compile(r'"(?:[^"\\]|\\.)*"|<([^<>\s]+)>|\b([a-z][a-z0-9]*://[^<>\s]*[^<>\s,;.])')
_DOT = " \N{MIDDLE DOT} "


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
    return Named(_name(view, node), node.value, page_of(view, node))


def named_in(view: GraphView, line: str) -> list[Named]:
    """Split a line of evidence into text and nodes. What is quoted, or unknown to the catalog, stays as it is."""
    parts, done = [], 0
    for found in _TEXT_OR_IRI.finditer(line):
        with suppress(BadInput):
            if (iri := found[1] or found[2]) and view.has(node := read_node(iri)):
                parts += [Named(line[done : found.start()]), named_node(view, node)]
                done = found.end()
    return [*parts, Named(line[done:])]


def _name(view: GraphView, node: NamedNode) -> str:
    owner, label = iris.owner_of(node), view.label(node)
    if owner == node:
        return path_of(view, node) or (short(label) if label == node.value else label)
    inner = dict(iris.fragment_of(node)[1])
    if kind := inner.get("link"):  # the fact beside it names both ends
        return f"the {kind}{' link' * (kind != 'anomaly')}"
    table = path_of(view, owner) or (name_of(owner.value) if view.label(owner) == owner.value else view.label(owner))
    if "column" in inner:
        return table + _DOT + inner["column"]
    if "version" in inner:
        return f"{table}{_DOT}version {view.text(node, KG.semanticVersion) or inner['version']}"
    if key := view.text(node, KG.key):
        return f"{key} = {view.text(node, KG.value)}"
    return table + _DOT + (" ".join(list(inner.items())[-1]) if label == node.value else label)
