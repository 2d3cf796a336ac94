"""Joins the conditions of a Clause, starting from a changed fact or from a wanted conclusion.

The order is chosen here, by what is bound and how many matches there are, because Oxigraph's planner scans the
store for such joins.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeVar, cast

from kg.infer.engine.clauses import (
    Atom,
    Binding,
    Clause,
    Computed,
    Condition,
    FacetName,
    Plan,
    Same,
    Slot,
    Table,
    Test,
    Walk,
    outputs,
    variables,
)
from kg.infer.engine.expressions import OverBudget, compute, facet_name, facet_owner, passes
from kg.infer.engine.facts import Facts, Pattern
from kg.infer.engine.rounds import Round
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import RDF

Seed = TypeVar("Seed", Statement, Pattern)
_FEW, _MANY = 4, 16
_OUT_OF_TIME = "it ran over `timeout` under [query] in kg.toml"


class Matcher:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.deadline: float | None = None

    def solutions(self, clause: Clause, binding: Binding, matched: int = -1) -> Iterator[Binding]:
        """Yield each way to extend a binding over the body, of which the condition at `matched` is known to hold."""
        for facet in clause.facets:
            if facet.target in binding:
                owner = facet_owner(binding[facet.target])
                if owner is None or (binding := next(unified([facet.owner], [[owner]], binding), {})) == {}:
                    return iter(())
        key = frozenset(binding), matched
        if key not in clause.plans:
            clause.plans[key] = _plan(tuple(each for at, each in enumerate(clause.body) if at != matched), key[0])
        return self._extend(clause.plans[key], binding)

    def using(
        self, clause: Clause, at: int, changed: list[Statement], round_: Round, done: Collection[Atom]
    ) -> Iterator[Binding]:
        """Yield the solutions in which a changed fact meets the condition at this place.

        Those in which a fact of the round meets a condition that is `done` have been found, and may be left out.
        """
        condition = clause.body[at]
        if isinstance(condition, Walk):
            starts = self._walks_through(condition, changed)
        else:
            atom = cast(Atom, condition)
            starts = unified(atom, self._promising(clause, atom, changed, round_, done))
        for binding in starts:
            yield from self.solutions(clause, binding, at)

    def predicates_for(self, clause: Clause, condition: Atom | Walk, among: Collection[Term]) -> Iterable[Term | None]:
        """Return the properties by which a changed fact could meet a condition, out of some that have changed."""
        if isinstance(condition, Walk):
            return {predicate for predicate, _ in condition.hops}
        if not isinstance(name := condition.predicate, str):
            return [name]
        others = [(other, pattern) for other, pattern in clause.patterns if other is not condition]
        if not among or not all(self._facts.exists(pattern) for _, pattern in others):
            return []
        found: set[Term | None] = set(among)
        for other, pattern in others:
            if name in other and pattern[1] is not None:
                found &= self._met(other, name, found, Round({}), is_done=False)
        return found

    def concluding(self, clause: Clause, head: Atom, goals: list[Pattern]) -> Iterator[Binding]:
        """Yield solutions that conclude a goal: one where the goal is a whole statement, and else all."""
        if not isinstance(value := head[2], str):
            goals = [goal for goal in goals if goal[2] is None or goal[2] == value]
        goals = self._promising(clause, head, goals, Round({}), ())
        if len(goals) > 1 and any(isinstance(each, Computed) and each.target == head[0] for each in clause.body):
            # A computed subject leads back to no fact, so each goal would cost as much as all solutions do.
            yield from self.solutions(clause, {})
            return
        for goal in goals:
            for binding in unified(head, [goal]):
                for solution in self.solutions(clause, binding):
                    yield solution
                    if None not in goal:
                        break

    def _promising(
        self, clause: Clause, atom: Atom, seeds: list[Seed], round_: Round, done: Collection[Atom]
    ) -> list[Seed]:
        """Drop in bulk the seeds that another condition rules out or has dealt with, which is most of a crawl's."""
        others = [(other, pattern) for other, pattern in clause.patterns if other is not atom]
        if not seeds or not all(self._facts.exists(pattern) for _, pattern in others):
            return []
        # A look-up by subject is the cheapest, and a condition that has been dealt with often leaves no seed.
        for other, pattern in sorted(others, key=lambda each: (each[0][0] not in atom, each[0] not in done)):
            for here, slot in enumerate(atom):
                if seeds and isinstance(slot, str) and slot in other and pattern[1] is not None:
                    values: set[Term | None] = set(map(itemgetter(here), seeds))
                    met = self._met(other, slot, values, round_, is_done=other in done)
                    if len(met) < len(values):
                        seeds = [seed for seed in seeds if seed[here] in met] if met else []
        return seeds

    def _met(self, atom: Atom, name: str, values: set[Any], round_: Round, *, is_done: bool) -> set[Term | None]:
        """Return those values of a variable that may meet an Atom; if it `is_done`, by a fact of an earlier round."""
        pattern, place = _filled(atom, {}), atom.index(name)
        known = round_.met[pattern, place, is_done]
        if unknown := values.difference(known):
            done = round_.matching(pattern) if is_done else set()
            if place == 0:
                unknown = self._judge_at_hand(pattern, unknown, done, known)
            known |= self._judge_by_reading(pattern, place, unknown, done) if unknown else {}
        return set(filter(known.__getitem__, values))

    def _judge_at_hand(self, pattern: Any, subjects: set[Any], done: set[Any], met: dict[Any, bool]) -> set[Any]:
        """Note whether each subject that is in memory may meet a pattern, and return the others."""
        (_, predicate, value), possible_values, left = pattern, self._facts.possible_values, set()
        for subject in subjects:
            if (values := possible_values(subject, predicate)) is None:
                left.add(subject)
            elif value is not None:
                met[subject] = value in values and (subject, predicate, value) not in done
            elif done and len(values) == 1:
                met[subject] = (subject, predicate, *values) not in done
            else:
                met[subject] = bool(values)
        return left

    def _judge_by_reading(self, pattern: Pattern, place: int, values: set[Any], done: set[Any]) -> dict[Any, bool]:
        """Tell whether each value may meet a pattern in one place, from whichever side is smaller."""
        if (rare := self._facts.at_most(pattern, len(values) // _FEW)) is not None:
            found = {None, *(fact[place] for fact in rare if fact not in done)}
            return {value: value in found for value in values}
        met, slots, at_most = {}, list(pattern), self._facts.at_most
        is_whole = bool(done) and slots.count(None) == 1
        for value in values:
            slots[place] = value
            narrowed: Any = tuple(slots)
            if is_whole and narrowed in done:
                met[value] = False
            else:
                met[value] = value is None or (facts := at_most(narrowed, _FEW)) is None or not done.issuperset(facts)
        return met

    def _extend(self, plan: Plan, binding: Binding) -> Iterator[Binding]:
        if self.deadline and time.monotonic() > self.deadline:
            raise OverBudget(_OUT_OF_TIME)
        if not plan:
            yield binding
            return
        first, rest = plan[0], plan[1:]
        if not isinstance(first, Atom):
            ways = self._meet(first, binding, rest)
        elif (few := self._facts.at_most(_filled(first, binding), _MANY)) is not None:
            ways = unified(first, few, binding)
        else:
            plan = self._narrowest_first(first, plan, binding)
            ways = self._meet(plan[0], binding, rest := plan[1:])
        if not (rest or self.deadline):
            yield from ways
            return
        for extended in ways:
            yield from self._extend(rest, extended)

    def _narrowest_first(self, first: Atom, plan: Plan, binding: Binding) -> Plan:
        """Where the next Atom meets a node with many links, go on by a neighbouring Atom that has fewer matches."""
        others = [each for each in plan[1:] if isinstance(each, Atom) and (each[0] in binding or each[2] in binding)]
        most = _MANY
        while others:
            for other in others:
                if self._facts.at_most(_filled(other, binding), most) is not None:
                    rest = tuple(each for each in plan if each is not other)
                    return other, *_plan(rest, frozenset({*binding, *variables(other)}))
            if self._facts.at_most(_filled(first, binding), most := most * _FEW) is not None:
                break
        return plan

    def _passing(self, pattern: Pattern, tests: tuple[Test, ...]) -> list[Statement]:
        """Return the matches whose property passes some tests. A node that is met often is sifted once."""
        memo = self._facts.memo
        if (pattern, tests) not in memo:
            facts = self._facts.match(pattern)
            passed = {link for link in {fact[1] for fact in facts} if all(passes(test, (link,)) for test in tests)}
            memo[pattern, tests] = [fact for fact in facts if fact[1] in passed]
        return cast(list[Statement], memo[pattern, tests])

    def _meet(self, condition: Condition, binding: Binding, rest: Plan) -> Iterable[Binding]:
        if isinstance(condition, Atom):
            if isinstance(name := condition.predicate, str) and name not in binding:
                tests = tuple(test for test in rest if isinstance(test, Test) and test.names == (name,))
                return unified(condition, self._passing(_filled(condition, binding), tests), binding)
            return unified(condition, self._facts.match(_filled(condition, binding)), binding)
        if isinstance(condition, Test):
            return [binding] if passes(condition, tuple(map(binding.get, condition.names))) else []
        if isinstance(condition, Computed):
            value = compute(condition, tuple(map(binding.get, condition.names)))
            return _assigned(condition.target, value, binding, required=condition.is_joined)
        if isinstance(condition, FacetName):
            node = facet_name(*(value_of(slot, binding) for slot in condition[:3]))
            return _assigned(condition.target, node, binding, required=False)
        if isinstance(condition, Table):
            first = binding.get(condition.names[0])
            rows = condition.rows if first is None else [row for row in condition.rows if row[0] in (first, None)]
            return unified(condition.names, rows, binding)
        if isinstance(condition, Same):
            known = value_of(condition.left, binding) or value_of(condition.right, binding)
            return unified(condition, [(known, known)] if known else [], binding)
        return unified((condition.start, condition.end), self._walks(condition, binding), binding)

    def _walks(self, walk: Walk, binding: Binding) -> Iterable[tuple[Term, Term]]:
        start, end = value_of(walk.start, binding), value_of(walk.end, binding)
        if start is None and end is not None:
            return ((node, end) for node in self._reach(walk, end, backwards=True))
        if start is not None and end is not None:
            return [(start, end)] if end in self._reach(walk, start, backwards=False) else []
        starts = (
            [start] if start else {f[2 * back] for p, back in walk.hops for f in self._facts.match((None, p, None))}
        )
        return ((first, node) for first in starts for node in self._reach(walk, first, backwards=False))

    def _walks_through(self, walk: Walk, changed: list[Statement]) -> Iterator[Binding]:
        """Yield the ends of each walk that takes a changed hop: once, however many such hops it takes."""
        hops: dict[Term, set[Term]] = defaultdict(set)
        for near, far in ((o, s) if back else (s, o) for s, p, o in changed for hop, back in walk.hops if hop == p):
            hops[near].add(far)
        for start in self._closure(walk, set(hops), backwards=True):
            nears = {start, *self._reach(walk, start, backwards=False)}
            ends = self._closure(walk, set().union(*(hops.get(near, ()) for near in nears)), backwards=False)
            yield from unified((walk.start, walk.end), ((start, end) for end in ends))

    def _reach(self, walk: Walk, origin: Term, backwards: bool) -> set[Term]:
        memo, key = self._facts.memo, ("reach", walk.hops, origin, backwards)
        if key not in memo:
            memo[key] = self._closure(walk, self._step(walk, origin, backwards), backwards)
        return cast(set[Term], memo[key])

    def _closure(self, walk: Walk, starts: set[Term], backwards: bool) -> set[Term]:
        """Return some nodes and all that they lead to."""
        found, frontier = set(starts), starts
        while frontier:
            if self.deadline and time.monotonic() > self.deadline:
                raise OverBudget(_OUT_OF_TIME)
            frontier = set().union(*(self._step(walk, node, backwards) for node in frontier)) - found
            found |= frontier
        return found

    def _step(self, walk: Walk, node: Term, backwards: bool) -> set[Term]:
        memo, key = self._facts.memo, ("step", walk.hops, node, backwards)
        if key not in memo:
            ahead = (self._facts.match((node, link, None)) for link, back in walk.hops if back == backwards)
            behind = (self._facts.match((None, link, node)) for link, back in walk.hops if back != backwards)
            memo[key] = {f[2] for facts in ahead for f in facts} | {f[0] for facts in behind for f in facts}
        return cast(set[Term], memo[key])


def value_of(slot: Slot, binding: Binding) -> Term | None:
    return binding.get(slot) if isinstance(slot, str) else slot


def instance(atom: Atom, binding: Binding) -> Statement:
    return cast(Statement, _filled(atom, binding))


def _filled(atom: Atom, binding: Binding) -> Pattern:
    subject, predicate, value = atom
    return (
        binding.get(subject) if isinstance(subject, str) else subject,
        binding.get(predicate) if isinstance(predicate, str) else predicate,
        binding.get(value) if isinstance(value, str) else value,
    )


def unified(
    slots: Sequence[Slot], rows: Iterable[Sequence[Term | None]], binding: Binding | None = None
) -> Iterator[Binding]:
    for row in rows:
        extended = dict(binding or ())
        for slot, term in zip(slots, row, strict=True):
            if term is not None and (extended.setdefault(slot, term) if isinstance(slot, str) else slot) != term:
                break
        else:
            yield extended


def _assigned(name: str, value: Term | None, binding: Binding, required: bool) -> Iterable[Binding]:
    return () if value is None and (required or name in binding) else unified([name], [[value]], binding)


@lru_cache(maxsize=1 << 10)
def _plan(conditions: Plan, known: frozenset[str]) -> Plan:
    waiting, bound = list(conditions), set(known)
    plan = []
    while waiting:
        best = min(range(len(waiting)), key=lambda at: _breadth(waiting[at], bound))
        plan.append(condition := waiting.pop(best))
        bound |= outputs(condition)
    return tuple(plan)


def _breadth(condition: Condition, bound: set[str]) -> int:
    """Ranks how many ways there may be to meet a condition. Ties go to the one written first."""
    free = variables(condition) - bound
    if isinstance(condition, Computed | FacetName):
        return 9 if free - {condition.target} else 2
    if not free:
        return 1 if isinstance(condition, Test) else 0
    if isinstance(condition, Test):
        return 10
    if isinstance(condition, Same):
        return 9 if condition.left in free and condition.right in free else 0
    if isinstance(condition, Table):
        return 1 if len(free) < len(condition.names) else 5
    subject, predicate, value = condition
    if subject not in free:
        return 4 if predicate in free else 2
    if value in free:
        return 8 if predicate in free else 7
    return 6 if predicate == RDF.type or not isinstance(value, str) else 3
