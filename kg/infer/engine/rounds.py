"""Holds the facts that changed in one round of the engine, so that all its rules share the work of sorting them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kg.infer.engine.facts import Pattern
from kg.rdf.terms import Statement, Term


class Round:
    def __init__(self, changed: Mapping[Any, list[Statement]]) -> None:
        self.changed = changed
        """By property."""
        self.met: dict[object, dict[Any, bool]] = defaultdict(dict)
        """For each condition that was tried, whether it may hold with a given value."""
        self._by_value: dict[Any, dict[Term, list[Statement]]] = {}
        self._sets: dict[Pattern, set[Statement]] = {}

    def seeds(self, predicate: Term | None, value: Term | None) -> list[Statement]:
        """Return the changed facts with a property and, unless it is `None`, with a value."""
        facts = self.changed.get(predicate, [])
        if value is None or not facts:
            return facts
        if predicate not in self._by_value:
            groups = self._by_value[predicate] = defaultdict(list)
            for fact in facts:
                groups[fact[2]].append(fact)
        return self._by_value[predicate].get(value, [])

    def matching(self, pattern: Pattern) -> set[Statement]:
        """Return the changed facts with the property and the value of a pattern."""
        if pattern not in self._sets:
            self._sets[pattern] = set(self.seeds(*pattern[1:]))
        return self._sets[pattern]
