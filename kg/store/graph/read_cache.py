"""Keeps subjects that were read whole in memory, so that later questions about them do not go to the disk."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, cast

from pyoxigraph import NamedNode, Quad

from kg.backend.reading import QuadSource, canonical
from kg.rdf.terms import Term

Properties = Mapping[NamedNode, Collection[Term]]
_MOST_QUADS = 64
"""A subject is read up to this many quads, and kept if that was all."""
_MOST_LINKS = 16
_Links = list[tuple[NamedNode, Quad]]


class CachedSource(QuadSource, ABC):
    """A source that has some of its subjects at hand."""

    @abstractmethod
    def values(self, subject: NamedNode) -> Properties | None:
        """Return the values of each property of a subject, if it is at hand. They must not be changed or kept."""

    @abstractmethod
    def rows(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterable[Any]:
        """Match, for a reader that only unpacks what it finds. What comes as a list must not be changed."""


class _Subject:
    """All the quads of one subject. Many are never read again, so they are grouped by predicate only on demand."""

    __slots__ = ("_groups", "_values", "quads")

    def __init__(self, quads: list[Quad]) -> None:
        self.quads = quads
        self._groups: dict[NamedNode, list[Quad]] | None = None
        self._values: Properties | None = None

    def groups(self) -> dict[NamedNode, list[Quad]]:
        if self._groups is None:
            groups: dict[NamedNode, list[Quad]] = {}
            for quad in self.quads:
                groups.setdefault(quad.predicate, []).append(quad)
            self._groups = groups
        return self._groups

    def values(self) -> Properties:
        """Keep these beside the quads, because pyoxigraph copies a term each time that it is read from one."""
        if self._values is None:
            self._values = {
                predicate: [cast(Term, q.object) for q in some] for predicate, some in self.groups().items()
            }
        return self._values


_ABSENT = _Subject([])


class ReadCache(CachedSource):
    """Answers as its source would, provided that the source does not change."""

    def __init__(self, source: QuadSource) -> None:
        self._source = source
        self._subjects: dict[Any, _Subject] = {}
        self._too_large: set[Any] = set()
        self._links: dict[NamedNode, _Links | None] = {}
        """The quads that lead to a node, or `None` if they are many."""

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        return iter(self.rows(subject, predicate, value, graph))

    def rows(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterable[Quad]:
        if held := self._subjects.get(subject):
            quads = held.quads if predicate is None or held is _ABSENT else held.groups().get(predicate, [])
            if quads and value is not None:
                value = canonical(value)
                quads = [quad for quad in quads if quad.object == value]
            return quads if graph is None else [quad for quad in quads if quad.graph_name == graph]
        if subject is None and graph is None and (links := self._links_to(value, predicate)) is not None:
            return [quad for link, quad in links if predicate is None or link == predicate] if links else []
        found = self._source.match(subject, predicate, value, graph)
        if subject is None or predicate is not None or value is not None or graph is not None:
            return found
        if subject in self._too_large:
            return found
        first = list(islice(found, _MOST_QUADS))
        if len(first) == _MOST_QUADS:
            self._too_large.add(subject)
            return chain(first, found)
        self._subjects[subject] = _Subject(first) if first else _ABSENT
        return first

    def values(self, subject: NamedNode) -> Properties | None:
        return held.values() if (held := self._subjects.get(subject)) else None

    def graph_names(self) -> list[NamedNode]:
        return self._source.graph_names()

    def _links_to(self, node: Any, predicate: Any) -> _Links | None:
        """Read all links to a node at once if all are wanted, or if the node is new and so unlikely to have any."""
        if node not in self._links:
            if type(node) is not NamedNode or not (predicate is None or self._subjects.get(node) is _ABSENT):
                return None
            first = [(quad.predicate, quad) for quad in islice(self._source.match(None, None, node), _MOST_LINKS)]
            self._links[node] = first if len(first) < _MOST_LINKS else None
        return self._links[node]
