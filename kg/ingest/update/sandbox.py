"""A copy of the store for the operations of one update, which need SPARQL over what the earlier ones wrote."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad

from kg.backend.reading import ScratchStore
from kg.model import graphs
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput
from kg.model.graphs import Graph
from kg.rdf.terms import statement_in
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.precedence import resolve
from kg.store.graph.view import GraphView

_BLANK = "urn:kg:blank:"


class Sandbox:
    """Most requests only read the checkpoint. A WHERE that follows a write reads a hard-linked copy of it instead."""

    def __init__(self, checkpoint: ScratchStore, readable: list[NamedNode] | None, scratch: Path) -> None:
        self.wanted: dict[Quad, bool] = {}
        """Each quad that was inserted or deleted, and whether it is there in the end."""
        self.has_read = False
        self._checkpoint = checkpoint
        self._readable = readable
        self._scratch = scratch
        self._copy: ScratchStore | None = None
        self._behind: dict[Quad, bool] = {}

    def write(self, quads: Iterable[Quad], present: bool) -> None:
        for quad in quads:
            if isinstance(quad.object, pyoxigraph.Triple):
                raise BadInput("the store holds RDF 1.1, which has no triple terms", "Use rdf:Statement instead.")
            placed = Quad(quad.subject, quad.predicate, quad.object, graphs.writable(cast(Graph, quad.graph_name)))
            self.wanted[placed] = self._behind[placed] = present

    def contents(self, graph: Graph) -> list[Quad]:
        """The default graph's contents are what was pushed."""
        self.has_read = True
        quads = dict.fromkeys(GraphView(self._checkpoint, graphs=self._readable).graph_contents(graph), True)
        quads |= {quad: present for quad, present in self.wanted.items() if quad.graph_name == graph}
        return [quad for quad, present in quads.items() if present]

    def users_graphs(self) -> list[NamedNode]:
        self.has_read = True
        names = {*self._checkpoint.graph_names(), *(quad.graph_name for quad in self.wanted)}
        return [name for name in names if isinstance(name, NamedNode) and graphs.is_users(name)]

    def readable(self) -> list[NamedNode] | None:
        if self._readable is None:
            return None
        # A graph that this request begins is not on the list yet, and holds nothing but the caller's own words.
        new = set(self.database().graph_names()).difference(self._checkpoint.graph_names())
        return [*self._readable, *new]

    def database(self) -> ScratchStore:
        self.has_read = True
        if self._behind:
            if self._copy is None:
                self._copy = self._checkpoint.writable_copy(self._scratch / "copy")
            edit, _ = resolve(self._copy, self._catching_up(), CatalogResolver(self._copy).graph_for)
            self._copy.write(edit.insert, edit.delete)
            self._behind = {}
        return self._checkpoint if self._copy is None else self._copy

    def _catching_up(self) -> Change:
        change = Change()
        for quad, present in self._behind.items():
            ground = Quad(_named(quad.subject), quad.predicate, _named(quad.object), quad.graph_name)
            if isinstance(quad.graph_name, DefaultGraph):
                (change.add if present else change.remove).append(Claim(Origin.PUSHED, statement_in(ground)))
            else:
                (change.add_quads if present else change.remove_quads).append(ground)
        return change


def _named(term: Any) -> Any:
    return NamedNode(_BLANK + term.value) if isinstance(term, BlankNode) else term


def as_written(term: Any) -> Any:
    """A term of a solution, with the blank nodes of earlier operations blank again."""
    blank = isinstance(term, NamedNode) and term.value.startswith(_BLANK)
    return BlankNode(term.value.removeprefix(_BLANK)) if blank else term
