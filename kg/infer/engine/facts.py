"""The working set of the engine: the facts that it has read, less those it has withdrawn, plus those it derived."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Protocol, TypeAlias, cast

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import QuadSource
from kg.model.change import Origin
from kg.model.graphs import SYSTEM, is_event_log, origin_of
from kg.rdf.terms import Row, Statement, Term, statement_in
from kg.rdf.vocabulary import KG

Pattern: TypeAlias = tuple[Term | None, Term | None, Term | None]
_FEW = 8


class View(QuadSource, Protocol):
    def rows(self, subject: Any, predicate: Any = None, value: Any = None) -> Iterable[Row]: ...
    def held(self, subject: NamedNode, /) -> Mapping[NamedNode, Collection[Term]] | None: ...


class Facts:
    """The store must not change while this is in use, since what was read is remembered."""

    def __init__(self, whole: View, readable: View | None = None) -> None:
        self._all, self._view = whole, readable or whole
        self._read: dict[Pattern, list[Statement]] = {}
        self._more_than: dict[Pattern, int] = {}
        self._shown: defaultdict[Pattern, dict[Statement, None]] = defaultdict(dict)
        self._keys = _keys_with_property
        self._hidden: set[Statement] = set()
        self.memo: dict[object, Any] = {}
        """For what is worked out from the facts. It is emptied when they change."""

    def match(self, pattern: Pattern) -> list[Statement]:
        stored = self._read.get(pattern)
        if stored is None:
            stored = list(self._stored(pattern))
            self._read[pattern] = stored = list(dict.fromkeys(stored)) if len(stored) > 1 else stored
        if pattern[1] is None and self._keys is _keys_with_property:
            self._index_all()
        shown = self._shown.get(pattern, ()) if self._shown else ()
        if not shown and not self._hidden:
            return stored
        if len(stored) + len(shown) <= _FEW:
            return self._overlaid(pattern, stored)
        if pattern not in self.memo:
            self.memo[pattern] = self._overlaid(pattern, stored)
        return cast(list[Statement], self.memo[pattern])

    def at_most(self, pattern: Pattern, most: int) -> list[Statement] | None:
        """Return the matches, or `None` if there are over `most`; in which case not all are read."""
        if pattern not in self._read and not self._is_few(pattern):
            if self._more_than.get(pattern, -1) >= most:
                return None
            seen: dict[Statement, bool] = {}
            counted = 0
            for fact in self._stored(pattern):
                counted += fact not in seen and fact not in self._hidden
                seen[fact] = True
                if counted > most:
                    self._more_than[pattern] = most
                    return None
            self._read[pattern] = list(seen)
        matches = self.match(pattern)
        return matches if len(matches) <= most else None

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
            for key in self._keys(fact):
                self._shown[key][fact] = None

    def hide(self, facts: Iterable[Statement]) -> None:
        self._more_than.clear()
        self.memo.clear()
        for fact in facts:
            self._hidden.add(fact)
            if fact in self._shown:
                for key in self._keys(fact):
                    self._shown[key].pop(fact, None)

    def _index_all(self) -> None:
        """Index the shown facts for patterns with no property too, which few commits ask for."""
        self._keys = _all_keys
        for fact in [fact for key, facts in self._shown.items() if key[0] is key[2] is None for fact in facts]:
            for key in _all_keys(fact):
                self._shown[key][fact] = None

    def _is_few(self, pattern: Pattern) -> bool:
        """Tell whether a pattern is known to have few stored matches, without reading them."""
        subject, predicate, _ = pattern
        held = self._view.held(subject) if type(subject) is NamedNode and predicate else None
        return held is not None and len(held.get(cast(NamedNode, predicate), ())) <= _FEW

    def _overlaid(self, pattern: Pattern, stored: list[Statement]) -> list[Statement]:
        if self._hidden and stored:
            stored = [fact for fact in stored if fact not in self._hidden]
        shown = self._shown.get(pattern)
        return list(dict.fromkeys((*stored, *shown))) if shown else stored

    def _stored(self, pattern: Pattern) -> Iterable[Statement]:
        subject, predicate, _ = pattern
        if type(subject) is Literal or type(predicate) is Literal or not (rows := self._view.rows(*pattern)):
            return ()
        return (
            (s, p, o)
            for s, p, o, graph in rows
            if _holds_facts(graph) and type(s) is NamedNode and type(o) in _TERMS and p != KG.outranked
        )


def _keys_with_property(fact: Statement) -> tuple[Pattern, ...]:
    s, p, o = fact
    return fact, (s, p, None), (None, p, o), (None, p, None)


def _all_keys(fact: Statement) -> tuple[Pattern, ...]:
    s, _, o = fact
    return *_keys_with_property(fact), (s, None, o), (s, None, None), (None, None, o), EVERYTHING


EVERYTHING: Pattern = (None, None, None)
_TERMS = (NamedNode, Literal)


@lru_cache(maxsize=4096)
def _is_inferred(graph: NamedNode) -> bool:
    return origin_of(graph) == Origin.INFERRED


@lru_cache(maxsize=4096)
def _holds_facts(graph: NamedNode) -> bool:
    """The store's own records and its events are in no Delta, so a rule could not follow them."""
    return graph != SYSTEM and not is_event_log(graph)
