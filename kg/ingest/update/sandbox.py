"""The store as the operations of one request have left it so far. Nothing here touches the real one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import pyoxigraph
from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad

from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput
from kg.store.catalogs import resolver as graphs
from kg.store.catalogs.resolver import Graph, Homes
from kg.store.graph.precedence import rank, statement_in

_BLANK = "urn:kg:blank:"


class Sandbox:
    """Most requests only read the checkpoint. A WHERE that follows a write reads a hard-linked copy of it instead."""

    def __init__(self, checkpoint: pyoxigraph.Store, readable: list[NamedNode] | None, scratch: Path) -> None:
        self.wanted: dict[Quad, bool] = {}
        """Each quad that was inserted or deleted, and whether it is there in the end."""
        self.has_read = False
        self._checkpoint = checkpoint
        self._readable = readable
        self._scratch = scratch
        self._copy: pyoxigraph.Store | None = None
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
        quads = dict.fromkeys(graphs.contents(self._checkpoint, self._readable, graph), True)
        quads |= {quad: present for quad, present in self.wanted.items() if quad.graph_name == graph}
        return [quad for quad, present in quads.items() if present]

    def users_graphs(self) -> list[NamedNode]:
        self.has_read = True
        names = {*self._checkpoint.named_graphs(), *(quad.graph_name for quad in self.wanted)}
        return [name for name in names if isinstance(name, NamedNode) and graphs.is_users(name)]

    def readable(self) -> list[NamedNode] | None:
        if self._readable is None:
            return None
        # A graph that this request begins is not on the list yet, and holds nothing but the caller's own words.
        new = set(self.database().named_graphs()).difference(self._checkpoint.named_graphs())
        return [*self._readable, *cast(set[NamedNode], new)]

    def database(self) -> pyoxigraph.Store:
        self.has_read = True
        if self._behind:
            if self._copy is None:
                self._checkpoint.backup(self._scratch / "copy")
                self._copy = pyoxigraph.Store(self._scratch / "copy")
            edit = rank(self._copy, self._catching_up(), Homes(self._copy))
            for quad in edit.delete:
                self._copy.remove(quad)
            self._copy.extend(edit.insert)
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
