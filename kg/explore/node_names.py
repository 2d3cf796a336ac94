"""Names the nodes in a fact and in its evidence as people know them: as tables, columns and versions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from pyoxigraph import NamedNode

from kg.explore.names import path_of
from kg.model.errors import BadInput
from kg.model.notation import read_node
from kg.rdf import iris
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_TEXT_OR_IRI = re.compile(r'"(?:[^"\\]|\\.)*"|<([^<>\s]+)>|\b([a-z][a-z0-9]*://[^<>\s]*[^<>\s,;.])')
DOT = " \N{MIDDLE DOT} "


def nodes_in(view: GraphView, line: str) -> Iterator[tuple[re.Match[str], NamedNode]]:
    """Find the nodes in a line of evidence, but for what is quoted, or unknown to the catalog."""
    for found in _TEXT_OR_IRI.finditer(line):
        with suppress(BadInput):
            if (iri := found[1] or found[2]) and view.has(node := read_node(iri)):
                yield found, node


def with_names(view: GraphView, line: str) -> str:
    """Write the Datasets in a line, and their columns and versions, by name. Other IRIs are needed to name a fact."""
    for found, node in reversed(list(nodes_in(view, line))):
        if path_of(view, iris.owner_of(node)):
            line = line[: found.start()] + name_of_node(view, node) + line[found.end() :]
    return line


def name_of(iri: str) -> str:
    """Shorten an IRI to a prefixed name, or else to the last part of its location."""
    if (prefixed := short(iri)) != iri:
        return prefixed
    return unquote(iri.rstrip("/").rpartition("/")[2]) or iri


def name_of_node(view: GraphView, node: NamedNode) -> str:
    owner, label = iris.owner_of(node), view.label(node)
    if owner == node:
        return path_of(view, node) or (short(label) if label == node.value else label)
    inner = dict(iris.fragment_of(node)[1])
    if kind := inner.get("link"):  # the fact beside it names both ends
        return f"the {kind}{' link' * (kind != 'anomaly')}"
    table = path_of(view, owner) or (name_of(owner.value) if view.label(owner) == owner.value else view.label(owner))
    if "column" in inner:
        return table + DOT + inner["column"]
    if "version" in inner:
        return f"{table}{DOT}version {view.text(node, KG.semanticVersion) or inner['version']}"
    if key := view.text(node, KG.key):
        return f"{key} = {view.text(node, KG.value)}"
    return table + DOT + (" ".join(list(inner.items())[-1]) if label == node.value else label)
