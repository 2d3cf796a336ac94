"""Keeps subjects that were read whole in memory, so that later questions about them do not go to the disk."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource, canonical

_MOST_QUADS = 64
"""A subject is read up to this many quads, and kept if that was all. No longer list of values is scanned, either."""


class _Subject:
    """All the quads of one subject. Many are never read back, so they are grouped by predicate only on demand."""

    __slots__ = ("_groups", "_values", "has_long_list", "ungrouped")

    def __init__(self, quads: list[Quad]) -> None:
        self.ungrouped = quads
        self.has_long_list = False
        self._groups: dict[NamedNode, list[Quad]] = {}
        self._values: dict[NamedNode, list[Any]] = {}

    def values(self) -> dict[NamedNode, list[Any]]:
        """These are kept beside the quads, because pyoxigraph copies a term each time that it is read from one."""
        if self.ungrouped:
            self._group()
        return self._values

    def having(self, predicate: NamedNode | None) -> list[Quad]:
        if self.ungrouped:
            self._group()
        return (
            list(chain.from_iterable(self._groups.values())) if predicate is None else self._groups.get(predicate, [])
        )

    def _group(self) -> None:
        new: dict[NamedNode, list[tuple[Quad, Any]]] = {}
        for quad in self.ungrouped:
            predicate, value = quad.predicate, quad.object
            if type(value) is Literal and (stored := canonical(value)) is not value:
                new.setdefault(predicate, []).append((Quad(quad.subject, predicate, stored, quad.graph_name), stored))
            else:
                new.setdefault(predicate, []).append((quad, value))
        for predicate, pairs in new.items():
            if len(pairs) > 1 or predicate in self._groups:  # a quad that is written twice is stored once
                both = dict(zip(self._groups.get(predicate, ()), self._values.get(predicate, ()), strict=True))
                both.update(pairs)
                self._groups[predicate], self._values[predicate] = list(both), list(both.values())
                self.has_long_list |= len(both) > _MOST_QUADS
            else:
                self._groups[predicate], self._values[predicate] = [pairs[0][0]], [pairs[0][1]]
        self.ungrouped = []


class ReadCache:
    """Answers as its source would, provided that it is told of every write with `note`."""

    def __init__(self, source: QuadSource) -> None:
        self._source = source
        self._subjects: dict[Any, _Subject] = {}
        self._too_large: set[Any] = set()

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        if held := self._subjects.get(subject):
            quads = held.having(predicate)
            if not quads or (value is None and graph is None):
                return iter(quads)
            if len(quads) <= _MOST_QUADS and value is not None and graph is None:
                value = canonical(value)
                return iter([quad for quad in quads if quad.object == value])
        found = self._source.match(subject, predicate, value, graph)
        if subject is None or predicate is not None or value is not None or graph is not None:
            return found
        if subject in self._too_large:
            return found
        first = list(islice(found, _MOST_QUADS))
        if len(first) == _MOST_QUADS:
            self._too_large.add(subject)
            return chain(first, found)
        self._subjects[subject] = _Subject(first.copy())
        return iter(first)

    def values(self, subject: NamedNode) -> dict[NamedNode, list[Any]] | None:
        """Return the values of each property of a subject, if it is held. They must not be changed."""
        return held.values() if (held := self._subjects.get(subject)) else None

    def graph_names(self) -> list[NamedNode]:
        return self._source.graph_names()

    def clear(self) -> None:
        self._subjects.clear()

    def note(self, insert: Iterable[Quad], delete: Iterable[Quad]) -> None:
        subjects = self._subjects
        for quad in delete:
            subjects.pop(quad.subject, None)
        for quad in insert:
            if held := subjects.get(quad.subject):
                if held.has_long_list:  # it would be copied at each addition
                    del subjects[quad.subject]
                else:
                    held.ungrouped.append(quad)
