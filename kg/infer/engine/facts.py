"""The working set of the engine: the facts that it has read, less those it has withdrawn, plus those it derived."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Protocol, TypeAlias, cast

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import QuadSource
from kg.infer.engine.fact_set import FactSet
from kg.model.change import Origin
from kg.model.graphs import SYSTEM, is_event_log, origin_of
from kg.rdf.terms import Row, Statement, Term, statement_in
from kg.rdf.vocabulary import KG

Pattern: TypeAlias = tuple[Term | None, Term | None, Term | None]
_FEW = 8


class View(QuadSource, Protocol):
    rows: Callable[..., Iterable[Row]]
    """Matches. The answer is a list where it is known to be short."""
    held: Callable[[Any], Mapping[NamedNode, Collection[Term]] | None]
    """Gives the values of each property of a subject, if that takes no reading."""


class Facts:
    """The store must not change while this is in use, since what was read is remembered."""

    def __init__(self, whole: View, readable: View | None = None) -> None:
        self._all, self._view = whole, readable or whole
        self._read: dict[Pattern, list[Statement]] = {}
        self._more_than: dict[Pattern, int] = {}
        self._shown = FactSet()
        self._hidden: set[Statement] = set()
        self.memo: dict[object, Any] = {}
        """For what is worked out from the facts. It is emptied when they change."""

    def match(self, pattern: Pattern) -> list[Statement]:
        if (stored := self._read.get(pattern)) is None:
            stored = self._read[pattern] = _facts_in(rows) if (rows := self._rows(pattern)) else []
        return self._overlaid(pattern, stored)

    def at_most(self, pattern: Pattern, most: int) -> list[Statement] | None:
        """Return the matches, or `None` if there are over `most`; in which case not all are read."""
        if (stored := self._read.get(pattern)) is None:
            rows = self._rows(pattern)
            stored = _facts_in(rows) if isinstance(rows, list) else self._read_up_to(pattern, rows, most)
            if stored is None:
                return None
            self._read[pattern] = stored
        matches = self._overlaid(pattern, stored)
        return matches if len(matches) <= most else None

    def possible_values(self, subject: Any, predicate: Any) -> Collection[Term] | None:
        """Return some values that include all those of a property, or `None` if that would take reading."""
        if (held := self._view.held(subject)) is None:
            return None
        if predicate in self._shown.by_predicate and self._shown.match(subject, predicate, None):
            return None
        return held.get(predicate, ())

    def exists(self, pattern: Pattern) -> bool:
        """Tell whether a pattern has a match. For `EVERYTHING`, to look would mean passing what a write deletes."""
        return pattern == EVERYTHING or self.at_most(pattern, 0) is None

    def origin(self, fact: Statement) -> Origin | None:
        """Return the origin of a stored fact. One in a user's graph counts as pushed."""
        for _, _, _, graph in self._all.rows(*fact):
            return origin_of(graph) or Origin.PUSHED
        return None

    def conclusions(self, pattern: Pattern) -> Iterator[Statement]:
        """Yield the stored facts that fit a pattern and that rules concluded."""
        if pattern[0] is not None:
            inferred = (statement_in(quad) for quad in self._all.match(*pattern) if _is_inferred(quad.graph_name))
            return (fact for fact in inferred if fact[1] != KG.outranked and self.origin(fact) == Origin.INFERRED)
        graphs = [name for name in self._all.graph_names() if _is_inferred(name)]
        return (statement_in(quad) for name in graphs for quad in self._all.match(*pattern, name))

    def show(self, facts: Iterable[Statement]) -> None:
        self.memo.clear()
        for fact in facts:
            self._hidden.discard(fact)
            self._shown.add(fact)

    def hide(self, facts: Iterable[Statement]) -> None:
        self._more_than.clear()
        self.memo.clear()
        for fact in facts:
            self._hidden.add(fact)
            self._shown.discard(fact)

    def _overlaid(self, pattern: Pattern, stored: list[Statement]) -> list[Statement]:
        if not (self._shown.by_predicate or self._hidden):
            return stored
        shown, hidden = self._shown.match(*pattern), self._hidden
        if not shown and not (hidden and stored):
            return stored
        if len(stored) + len(shown) > _FEW and pattern in self.memo:
            return cast(list[Statement], self.memo[pattern])
        found = [fact for fact in stored if fact not in hidden] if hidden else stored
        if shown:
            found = list(dict.fromkeys((*found, *shown))) if found else list(shown)
        if len(stored) + len(shown) > _FEW:
            self.memo[pattern] = found
        return found

    def _rows(self, pattern: Pattern) -> Iterable[Row]:
        return [] if type(pattern[0]) is Literal or type(pattern[1]) is Literal else self._view.rows(*pattern)

    def _read_up_to(self, pattern: Pattern, rows: Iterable[Row], most: int) -> list[Statement] | None:
        if self._more_than.get(pattern, -1) >= most:
            return None
        seen: dict[Statement, None] = {}
        counted = 0
        for row in rows:
            for fact in _facts_in([row]):
                counted += fact not in seen and fact not in self._hidden
                seen[fact] = None
            if counted > most:
                self._more_than[pattern] = most
                return None
        return list(seen)


def _facts_in(rows: Iterable[Row]) -> list[Statement]:
    facts = []
    for s, p, o, graph in rows:
        if _holds_facts(graph) and type(s) is NamedNode and type(o) in _TERMS and p != KG.outranked:
            facts.append((s, p, o))
    return list(dict.fromkeys(facts)) if len(facts) > 1 else facts


EVERYTHING: Pattern = (None, None, None)
_TERMS = (NamedNode, Literal)


@lru_cache(maxsize=4096)
def _is_inferred(graph: NamedNode) -> bool:
    return origin_of(graph) == Origin.INFERRED


@lru_cache(maxsize=4096)
def _holds_facts(graph: NamedNode) -> bool:
    """The store's own records and its events are in no Delta, so a rule could not follow them."""
    return graph != SYSTEM and not is_event_log(graph)
