"""A Transaction shows the graph with pending changes laid over it. Nothing in it reaches the disk by itself."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pyoxigraph import NamedNode, Quad

from kg.backend.pending import PendingQuads
from kg.backend.reading import QuadSource, exists
from kg.model.change import Change, Edit
from kg.model.delta import Delta, combined
from kg.model.graphs import SYSTEM, origin_in
from kg.rdf.terms import rows_of
from kg.store.catalogs.placement import Placement
from kg.store.catalogs.relocation import co_parent_moves, names_in, share
from kg.store.catalogs.resolver import CatalogResolver, is_shared
from kg.store.graph.copies import copy_edit
from kg.store.graph.documents import document_edit
from kg.store.graph.overlay import Overlay
from kg.store.graph.precedence import GraphFor, resolve
from kg.store.graph.records import record_edit
from kg.store.graph.view import GraphView


class Transaction:
    """Collects the changes of one commit. What it is laid over must not change meanwhile, since reads are cached."""

    def __init__(self, stored: QuadSource) -> None:
        self._overlay = Overlay(stored)
        self._deltas: list[Delta] = []
        self._whole = 0, Delta()
        """How many Deltas have been combined from the start, and their net effect, which most steps ask for."""
        self.stored = self._overlay.stored
        """The graph as it was before."""
        self.view = GraphView(self._overlay)
        """All graphs as they are now."""
        self.moved: set[NamedNode] = set()
        """The subjects of statements that went to another graph, of which no Delta tells."""
        self.has_changes = False
        """Whether it changes a claim, a user's graph or a Catalog, and not only the store's own records."""

    @property
    def position(self) -> int:
        """A point in the Transaction's history, for `changes_since`."""
        return len(self._deltas)

    def changes_since(self, position: int = 0) -> Delta:
        if position:
            return combined(self._deltas[position:])
        count, known = self._whole
        self._whole = self.position, combined([known, *self._deltas[count:]])
        return self._whole[1]

    def pending(self) -> tuple[PendingQuads, set[Quad]]:
        """Return the quads to insert, and those to delete."""
        return self._overlay.added, self._overlay.removed

    def apply(self, change: Change, graph_for: GraphFor | None = None) -> None:
        if change.add or change.remove or change.add_quads or change.remove_quads:
            insert, delete, delta = resolve(self._overlay, change, graph_for or self.view.catalogs().graph_for)
            self._overlay.write(insert, delete)
            self.has_changes |= bool(insert or delete)
            self.revisit(delta)
        if change.define or change.undefine:
            self.write(Edit(*([Quad(*each, SYSTEM) for each in some] for some in (change.define, change.undefine))))
            self.has_changes = True
        if change.document:
            self.write_exact(document_edit(self._overlay, change.document, time.time_ns()))
        if change.records:
            self.write(record_edit(self._overlay, change.records))
        if change.copied:
            self.write(copy_edit(self._overlay, change.copied))
        self.write(change.edit)

    def apply_placed(self, change: Change, placement: Placement) -> None:
        """Apply a Change that may bring new nodes into a Catalog, or move known ones to another."""
        placement.amend(change)
        self.apply(change, placement.resolver.graph_for)
        self.write(placement.relocation(self._overlay))
        self.moved |= placement.moved

    def revisit(self, delta: Delta) -> None:
        """Add a Delta to the history, so that the steps of inference look at its statements."""
        if delta:
            self._deltas.append(delta)

    def write(self, edit: Edit) -> None:
        """Write quads as they are, with no precedence and no Delta: records, events, and moves between graphs."""
        if edit.insert or edit.delete:
            delete = {quad for quad in edit.delete if exists(self._overlay, *quad)}
            insert = [quad for quad in dict.fromkeys(edit.insert) if quad in delete or not exists(self._overlay, *quad)]
            self.write_exact(Edit(insert, list(delete)))
            self.moved.update(cast(NamedNode, quad.subject) for quad in delete if origin_in(quad))

    def write_exact(self, edit: Edit) -> None:
        """Like `write`, with no look-ups, for an Edit that inserts nothing present and deletes nothing absent."""
        self._overlay.write(rows_of(edit.insert), edit.delete)

    def relocate_shared(self) -> None:
        """Move the names that Catalogs share, and co-parent links, to the graphs that their readers may now read."""
        if CatalogResolver(self._overlay).has_catalogs:
            delta, moved = self.changes_since(), set(self.moved)
            self.write(share(self._overlay, names_in(delta) | set(filter(is_shared, moved))))
            self.write(co_parent_moves(self._overlay, moved, delta))

    def seal(self) -> tuple[PendingQuads, set[Quad]]:
        """Return the pending changes for the store. `view` reads the same before, while and after it takes them."""
        self._overlay.seal()
        return self.pending()


@contextmanager
def batch_mode() -> Iterator[None]:
    """Pause the cycle collector, which would walk the many tuples of a large Transaction again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
