"""Keeps the rules' conclusions true to a Delta, by deleting and rederiving. It reads the store and writes nothing.

Whatever a lost fact helped to derive is withdrawn, cycles included; what still has a derivation comes back; and new
facts are followed round by round. A fact that something else already holds is not claimed, so it cannot prop itself up.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Protocol

from pyoxigraph import NamedNode

from kg.infer.engine.clauses import Atom, Binding, Clause, Rule, Walk
from kg.infer.engine.expressions import OverBudget
from kg.infer.engine.facts import EVERYTHING, Facts, Pattern
from kg.infer.engine.matching import Matcher, Seed, instance
from kg.infer.engine.rounds import Round
from kg.model.change import Origin
from kg.model.delta import Delta
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import RDF

_MOST_FACTS = 1_000_000
_MOST_ROUNDS = 100
"""Only a rule that makes new terms can go on for ever, so only such a rule's rounds are counted."""


class Policy(Protocol):
    """What rules may conclude."""

    def allows(self, fact: Statement, rule: str) -> bool: ...

    def exclusive_slot(self, fact: Statement) -> Hashable | None:
        """Facts about one node exclude each other where this is equal and not `None`."""


@dataclass
class Work:
    delta: Delta
    new_rules: list[str] = field(default_factory=list)
    """To apply to all that is stored."""
    dirty: list[Pattern] = field(default_factory=list)
    """What fits these is to be derived afresh, since a rule or the policy has changed."""


@dataclass
class Conclusions:
    derived: dict[Statement, str] = field(default_factory=dict)
    """Each new one, with its rule."""
    retracted: set[Statement] = field(default_factory=set)


class RuleLimitExceeded(Exception):
    """A user's rule went over its budget, or failed. The arguments are its name and the cause."""


class Fixpoint:
    """`watch` is told the properties of each round's facts. Rules named in `budgets` have that many seconds."""

    def __init__(
        self,
        facts: Facts,
        policy: Policy,
        rules: Iterable[Rule],
        budgets: dict[str, float] | None = None,
        watch: Callable[[Collection[Term | None]], None] = lambda _: None,
    ) -> None:
        self._facts, self._policy, self._matcher = facts, policy, Matcher(facts)
        self._clauses = [clause for rule in rules for clause in rule.clauses]
        self._budgets, self._watch = budgets or {}, watch
        self._yields: Counter[str] = Counter()
        self._rounds = {clause.rule: 0 for clause in self._clauses if clause.makes_terms}
        self._result = Conclusions()

    def run(self, work: Work) -> Conclusions:
        everything = EVERYTHING in work.dirty
        dirty = [fact for pattern in work.dirty for fact in self._facts.conclusions(pattern)]
        # Precedence has already dropped a conclusion that a new single value displaces, but it knows no classes.
        dirty += [other for fact in work.delta.added_with(RDF.type) for other in self._competing(fact)]
        lost = self._withdraw(work.delta.removed, dirty, everything)
        vacated = [(*fact[:2], None) if self._policy.exclusive_slot(fact) else fact for fact in lost]
        found = [] if everything else self._accept(self._concluding(list(dict.fromkeys([*work.dirty, *vacated]))))
        found += self._accept(self._evaluating(c for c in self._clauses if everything or c.rule in work.new_rules))
        if not everything:
            found += self._accept(self._using(work.delta.by_predicate[0]))
        while found:
            found = self._accept(self._using(_grouped(found)))
        return self._result

    def _withdraw(self, removed: list[Statement], dirty: list[Statement], everything: bool) -> list[Statement]:
        """Hide what went and all that the rules derived from it. Returns the facts that are no longer seen."""
        gone = [fact for fact in removed if not self._facts.match(fact)]
        own = set(filter(self._is_own, dirty))
        self._facts.show(gone)
        frontier = [] if everything else list({*gone, *own})
        while frontier:
            frontier = list(filter(self._is_own, {fact for fact, _ in self._using(_grouped(frontier))} - own))
            own.update(frontier)
        self._result.retracted |= own
        self._facts.hide(lost := list({*gone, *own}))
        return lost

    def _accept(self, conclusions: Iterable[tuple[Statement, str]]) -> list[Statement]:
        new: dict[Statement, str] = {}
        judged: set[tuple[Statement, str]] = set()
        for fact, rule in conclusions:
            if fact in new or (fact, rule) in judged:
                continue
            judged.add((fact, rule))
            if self._policy.allows(fact, rule) and not self._facts.match(fact) and self._fits(fact):
                new[fact] = rule
                self._yields[rule] += 1
                if rule in self._budgets and self._yields[rule] > _MOST_FACTS:
                    raise RuleLimitExceeded(rule, f"it concluded over {_MOST_FACTS:,} facts at once")
        for rule in self._rounds.keys() & new.values():
            self._rounds[rule] += 1
            if self._rounds[rule] > _MOST_ROUNDS:
                raise RuleLimitExceeded(rule, f"it still made new values from its own after {_MOST_ROUNDS} rounds")
        self._facts.show(new)
        self._result.derived |= {fact: rule for fact, rule in new.items() if fact not in self._result.retracted}
        self._result.retracted.difference_update(new)
        return list(new)

    def _using(self, changed: Mapping[Any, list[Statement]]) -> Iterator[tuple[Statement, str]]:
        self._watch([predicate for predicate, facts in changed.items() if facts])
        round_ = Round(changed)
        for clause in self._clauses:
            done: set[Atom] = set()
            for at, condition in enumerate(clause.body):
                if isinstance(condition, Atom | Walk):
                    value = None if isinstance(condition, Walk) or isinstance(condition[2], str) else condition[2]
                    predicates = self._matcher.predicates_for(clause, condition, changed.keys())
                    if seeds := list(chain.from_iterable(round_.seeds(predicate, value) for predicate in predicates)):
                        solutions = self._matcher.using(clause, at, seeds, round_, done)
                        yield from self._conclusions(clause, clause.heads, solutions)
                        if isinstance(condition, Atom) and not isinstance(condition.predicate, str):
                            done.add(condition)

    def _concluding(self, goals: list[Pattern]) -> Iterator[tuple[Statement, str]]:
        groups = _grouped(goals)
        self._watch(groups.keys())
        for clause in self._clauses if goals else ():
            for head in clause.heads:
                wanted = goals if isinstance(head[1], str) else groups.get(head[1], []) + groups.get(None, [])
                if wanted:
                    yield from self._conclusions(clause, [head], self._matcher.concluding(clause, head, wanted))

    def _evaluating(self, clauses: Iterable[Clause]) -> Iterator[tuple[Statement, str]]:
        for clause in clauses:
            yield from self._conclusions(clause, clause.heads, self._matcher.solutions(clause, {}))

    def _conclusions(
        self, clause: Clause, heads: list[Atom], solutions: Iterator[Binding]
    ) -> Iterator[tuple[Statement, str]]:
        rule, budget = clause.rule, self._budgets.get(clause.rule)
        deadline = self._matcher.deadline = None if budget is None else time.monotonic() + budget
        try:
            for binding in solutions:
                for head in heads:
                    if type((fact := instance(head, binding))[0]) is type(fact[1]) is NamedNode and fact[2] is not None:
                        yield fact, rule
        except OverBudget as error:
            raise RuleLimitExceeded(rule, error.args[0]) from None
        except (RuntimeError, SyntaxError, ValueError) as error:
            if budget is None:
                raise
            raise RuleLimitExceeded(rule, f"it failed: {error}") from error
        if deadline is not None:
            self._budgets[rule] = deadline - time.monotonic()

    def _is_own(self, fact: Statement) -> bool:
        return self._facts.origin(fact) == Origin.INFERRED

    def _fits(self, fact: Statement) -> bool:
        """A conclusion may stand beside another, and outranks a measured value but no measured class."""
        beside = (None, Origin.INFERRED) if fact[1] == RDF.type else (None, Origin.INFERRED, Origin.MEASURED)
        return all(self._facts.origin(other) in beside for other in self._competing(fact))

    def _competing(self, fact: Statement) -> list[Statement]:
        values = self._facts.possible_values(fact[0], fact[1])
        if values is not None and (not values or (len(values) == 1 and fact[2] in values)):
            return []
        if (slot := self._policy.exclusive_slot(fact)) is None:
            return []
        others = self._facts.match((fact[0], fact[1], None))
        return [other for other in others if other != fact and self._policy.exclusive_slot(other) == slot]


def _grouped(seeds: list[Seed]) -> dict[Term | None, list[Seed]]:
    groups: dict[Term | None, list[Seed]] = defaultdict(list)
    for seed in seeds:
        groups[seed[1]].append(seed)
    return groups
