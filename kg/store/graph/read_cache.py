"""What one thread has just read and written, so that a commit's steps do not ask the disk for it again and again."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol

from pyoxigraph import Literal, NamedNode, Quad

from kg.rdf.terms import Term, canonical

if TYPE_CHECKING:
    from kg.services import Store

_MOST_QUADS = 64
"""To learn whether a subject is new, it is read up to this many quads, and remembered if that was all."""


class QuadSource(Protocol):
    def quads_for_pattern(self, subject: Any, predicate: Any, value: Any, /) -> Iterator[Quad]: ...


class _Subject:
    """All the quads of one subject. Most are never read back, so they are sorted by predicate only on demand."""

    __slots__ = ("_sorted", "unsorted")

    def __init__(self, quads: list[Quad]) -> None:
        self.unsorted = quads
        self._sorted: dict[NamedNode, list[Quad]] = {}

    def matches(self, predicate: NamedNode | None, value: Term | None) -> list[Quad]:
        if self.unsorted:
            self._sort()
        if predicate is None:
            found = list(chain.from_iterable(self._sorted.values()))
        else:
            found = self._sorted.get(predicate, [])
        if value is None or not found:
            return found
        value = canonical(value)
        return [quad for quad in found if quad.object == value]

    def _sort(self) -> None:
        new: dict[NamedNode, list[Quad]] = {}
        for quad in self.unsorted:
            predicate, value = quad.predicate, quad.object
            if type(value) is Literal and (stored := canonical(value)) is not value:
                quad = Quad(quad.subject, predicate, stored, quad.graph_name)
            new.setdefault(predicate, []).append(quad)
        for predicate, quads in new.items():
            if len(quads) > 1 or predicate in self._sorted:  # a quad that is written twice is stored once
                new[predicate] = list(dict.fromkeys((*self._sorted.get(predicate, ()), *quads)))
        self._sorted |= new
        self.unsorted = []


class _Memory(threading.local):
    subjects: dict[Any, _Subject] | None = None
    generation = -1


class Recall:
    """Answers as the database would. It remembers only inside `kept`, and forgets when another thread writes."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._memory = _Memory()

    @contextmanager
    def kept(self) -> Iterator[None]:
        outermost = self._memory.subjects is None
        if outermost:
            self._memory.subjects = {}
        try:
            yield
        finally:
            if outermost:
                self._memory.subjects = None

    def quads_for_pattern(self, subject: Any, predicate: Any, value: Any, /) -> Iterator[Quad]:
        subjects = None if subject is None else self._subjects()
        if subjects is not None and (held := subjects.get(subject)):
            return iter(held.matches(predicate, value))
        found = self._store.database.quads_for_pattern(subject, predicate, value)
        if subjects is None or predicate is not None or value is not None:
            return found
        first = list(islice(found, _MOST_QUADS))
        if len(first) == _MOST_QUADS:
            return chain(first, found)
        subjects[subject] = _Subject(first.copy())
        return iter(first)

    def note(self, insert: Iterable[Quad], delete: Iterable[Quad]) -> None:
        """Follow a transaction of this thread's, just before the store counts it."""
        if not (subjects := self._subjects()):
            return
        for quad in delete:
            subjects.pop(quad.subject, None)
        for quad in insert:
            if held := subjects.get(quad.subject):
                held.unsorted.append(quad)
        self._memory.generation += 1

    def _subjects(self) -> dict[Any, _Subject] | None:
        memory = self._memory
        if memory.generation != self._store.generation and memory.subjects is not None:
            memory.generation = self._store.generation
            memory.subjects = {}
        return memory.subjects
