"""A set of facts that is searched by pattern. Each index is made when it is first asked for, since few ever are."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from kg.rdf.terms import Statement, Term

_Facts = dict[Statement, None]
_SUBJECT, _VALUE = 0, 2


class FactSet:
    def __init__(self) -> None:
        self.by_predicate: dict[Any, _Facts] = defaultdict(dict)
        self._indexes: dict[Term | None, dict[int, dict[Term, _Facts]]] = {}
        """By the one property that they cover, or `None` for all, and then by the place in a fact of their keys."""

    def add(self, fact: Statement) -> None:
        self.by_predicate[fact[1]][fact] = None
        if fact[1] in self._indexes or None in self._indexes:
            for entries in self._entries(fact):
                entries[fact] = None

    def discard(self, fact: Statement) -> None:
        if fact in self.by_predicate.get(fact[1], ()):
            for entries in (self.by_predicate[fact[1]], *self._entries(fact)):
                del entries[fact]

    def match(self, subject: Any, predicate: Any, value: Any) -> Collection[Statement]:
        if predicate is not None:
            if not (facts := self.by_predicate.get(predicate)):
                return ()
            if subject is not None and value is not None:
                return [fact] if (fact := (subject, predicate, value)) in facts else ()
        if value is None:
            return self._all(predicate) if subject is None else self._index(predicate, _SUBJECT).get(subject, ())
        found = self._index(predicate, _VALUE).get(value, ())
        if subject is None:
            return found
        fewer, more = sorted((found, self.match(subject, None, None)), key=len)
        return [fact for fact in fewer if fact in more]

    def _all(self, predicate: Term | None) -> Collection[Statement]:
        if predicate is None:
            return [fact for facts in self.by_predicate.values() for fact in facts]
        return self.by_predicate[predicate]

    def _index(self, predicate: Term | None, place: int) -> dict[Term, _Facts]:
        indexes = self._indexes.setdefault(predicate, {})
        if place not in indexes:
            index = indexes[place] = defaultdict(dict)
            for fact in self._all(predicate):
                index[fact[place]][fact] = None
        return indexes[place]

    def _entries(self, fact: Statement) -> Iterator[_Facts]:
        for predicate in (fact[1], None):
            for place, index in self._indexes.get(predicate, {}).items():
                yield index[fact[place]]
