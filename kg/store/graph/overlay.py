"""Shows the stored quads, less those that a Transaction removes, plus those that it adds."""

from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, starmap
from typing import Any, cast

from pyoxigraph import NamedNode, Quad

from kg.backend.pending import PendingProperties, PendingQuads, rows_in
from kg.backend.reading import QuadSource, as_stored
from kg.rdf.terms import Row, Term
from kg.store.graph.read_cache import CachedSource, Properties, ReadCache


class Overlay(CachedSource):
    """No stored quad is added, and only stored ones are removed."""

    def __init__(self, stored: QuadSource) -> None:
        self.stored = ReadCache(stored)
        self.added = PendingQuads()
        self.removed: set[Quad] = set()
        self._is_sealed = False
        self._thinned: set[Any] = set()
        """The subjects that have lost quads."""
        self._merged: dict[Any, Properties] = {}
        self._new: dict[Any, PendingProperties] = {}
        """What is added to the subjects that the store lacks, one look-up away: most questions are about these."""

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        added, stored = self._both(subject, predicate, value, graph)
        return chain(starmap(Quad, added), stored) if added else iter(stored)

    def rows(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterable[Any]:
        if graph is None and (new := self._new.get(subject)) is not None:
            return rows_in(subject, new, predicate, value)
        added, stored = self._both(subject, predicate, value, graph)
        if not stored or not added:
            return added or stored
        return chain(added, stored)

    def values(self, subject: NamedNode) -> Properties | None:
        if (new := self._new.get(subject)) is not None:
            return new
        if (stored := self.stored.values(subject)) is None:
            return None
        if not stored:
            new = self._new[subject] = self.added.subjects[subject]
            return new
        if subject not in self.added.subjects and subject not in self._thinned:
            return stored
        if (merged := self._merged.get(subject)) is None:
            values: dict[NamedNode, list[Term]] = {}
            for _, predicate, value, _ in self.rows(subject):
                values.setdefault(predicate, []).append(value)
            merged = self._merged[subject] = values
        return merged

    def graph_names(self) -> list[NamedNode]:
        return list(dict.fromkeys((*self.stored.graph_names(), *self.added.graph_names)))

    def write(self, insert: list[Row], delete: list[Quad]) -> None:
        lost = [quad for quad in dict.fromkeys(delete) if not self.added.remove(*cast(Row, quad))]
        self.removed.update(lost)
        self._thinned.update(quad.subject for quad in lost)
        if self._merged:
            for subject in chain((row[0] for row in insert), (quad.subject for quad in delete)):
                self._merged.pop(subject, None)
        if self.removed:
            again = {row: as_stored(Quad(*row)) for row in insert if row[0] in self._thinned}
            if restored := {row: quad for row, quad in again.items() if quad in self.removed}:
                self.removed.difference_update(restored.values())
                insert = [row for row in insert if row not in restored]
        self.added.add(insert)

    def seal(self) -> None:
        """Say that the store may get the changes at any moment. Reads give the same before and after."""
        self._is_sealed = True

    def _both(self, subject: Any, predicate: Any, value: Any, graph: Any) -> tuple[Iterable[Row], Iterable[Quad]]:
        added = self.added.match(subject, predicate, value, graph)
        stored = self.stored.rows(subject, predicate, value, graph)
        if stored and self.removed and (subject is None or subject in self._thinned):
            kept = filterfalse(self.removed.__contains__, stored)
            stored = list(kept) if isinstance(stored, list) else kept
        if self._is_sealed and added and stored:
            stored = (quad for quad in stored if not self.added.holds(quad))
        return added, stored
