"""A set of facts that is searched by pattern."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from kg.rdf.lazy_indexes import LazyIndexes
from kg.rdf.terms import Statement, Term

_Facts = dict[Statement, None]
_SUBJECT, _VALUE = 0, 2


class FactSet:
    def __init__(self) -> None:
        self.by_predicate: dict[Any, _Facts] = defaultdict(dict)
        self._indexes = LazyIndexes[Statement]()

    def add(self, fact: Statement) -> None:
        self.by_predicate[fact[1]][fact] = None
        if fact[1] in self._indexes or None in self._indexes:
            self._indexes.add(fact)

    def discard(self, fact: Statement) -> None:
        if fact in self.by_predicate.get(fact[1], ()):
            del self.by_predicate[fact[1]][fact]
            self._indexes.remove(fact)

    def match(self, subject: Any, predicate: Any, value: Any) -> Collection[Statement]:
        if predicate is not None:
            if not (facts := self.by_predicate.get(predicate)):
                return ()
            if subject is not None and value is not None:
                return [fact] if (fact := (subject, predicate, value)) in facts else ()
        if value is None:
            return (
                self._all(predicate) if subject is None else self._indexes.find(predicate, _SUBJECT, subject, self._all)
            )
        found = self._indexes.find(predicate, _VALUE, value, self._all)
        if subject is None:
            return found
        fewer, more = sorted((found, self.match(subject, None, None)), key=len)
        return [fact for fact in fewer if fact in more]

    def _all(self, predicate: Term | None) -> Collection[Statement]:
        if predicate is None:
            return [fact for facts in self.by_predicate.values() for fact in facts]
        return self.by_predicate[predicate]
