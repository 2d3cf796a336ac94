"""Keeps the rules' conclusions true to a Delta, by deleting and rederiving. It reads the store and writes nothing.

Whatever a lost fact helped to derive is withdrawn, cycles included; what still has a derivation comes back; and new
facts are followed round by round. A fact that something else already holds is not claimed, so it cannot prop itself up.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar, cast

from pyoxigraph import Literal, NamedNode

from kg.infer.engine import limits, pairing
from kg.infer.engine.clauses import Atom, Binding, Clause, Rule, Slot, Walk
from kg.infer.engine.derivations import Derivations
from kg.infer.engine.facts import Facts, Pattern
from kg.infer.engine.matching import Matcher, OutOfTime, instance
from kg.infer.rejections import reconsidered, rejection_of
from kg.infer.switches import switched
from kg.model.change import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG

Seed = TypeVar("Seed", Statement, Pattern)
_MOST_FACTS = 1_000_000
_RULES = Literal("rules")


@dataclass
class Work:
    delta: Delta
    new_rules: list[str] = field(default_factory=list)
    """To apply to all that is stored."""
    old_rules: list[str] | None = field(default_factory=list)
    """Those whose conclusions are in doubt; `None` stands for all."""


@dataclass
class Outcome:
    derived: dict[Statement, str] = field(default_factory=dict)
    """Each with its rule. Some may be stored already."""
    retracted: set[Statement] = field(default_factory=set)


class Runaway(Exception):
    """A user's rule went over its budget. The arguments are its name and the cause."""


class Fixpoint:
    """`watch` is told the properties of each round's facts. Rules named in `budgets` have that many seconds."""

    def __init__(
        self,
        facts: Facts,
        derivations: Derivations,
        rules: Iterable[Rule],
        budgets: dict[str, float] | None = None,
        watch: Callable[[Collection[Term | None]], None] = lambda _: None,
    ) -> None:
        self._facts, self._derivations, self._matcher = facts, derivations, Matcher(facts)
        self._clauses = [clause for rule in rules for clause in rule.clauses]
        self._budgets, self._watch = budgets or {}, watch
        self._yields: Counter[str] = Counter()
        self._outcome = Outcome()
        self._any_rejected = facts.exists((None, KG.rejected, None))
        self._any_off = facts.exists((None, KG.inferenceOff, _RULES))

    def run(self, work: Work) -> Outcome:
        delta = work.delta
        nodes = [node for dataset in switched(delta, "rules") for node in self._nodes_of(dataset)]
        doubted = [*self._derivations.by_rules(work.old_rules), *reconsidered(delta), *self._displaced(delta.added)]
        doubted += [fact for node in nodes for fact in self._facts.match((node, None, None))]
        goals: list[Pattern] = [(node, None, None) for node in nodes]
        goals += reconsidered(delta)
        fresh = [clause for clause in self._clauses if clause.rule in work.new_rules]
        changed = delta.added + delta.removed
        if work.old_rules is None:
            changed = [fact for predicate in pairing.READS for fact in self._facts.match((None, predicate, None))]
        added, removed = delta.added, delta.removed
        while True:
            marked, unmarked = self._pair(changed + doubted)
            lost = self._withdraw(removed, doubted + unmarked, everything=work.old_rules is None and bool(fresh))
            if hidden := set(lost):  # after a crash, `added` has conclusions too
                added = [fact for fact in added if fact not in hidden]
            marked += self._pair(lost)[0]
            self._facts.show(marked)
            self._outcome.derived |= dict.fromkeys(marked, pairing.NAME)
            self._outcome.retracted.difference_update(marked)
            vacated: list[Pattern] = [(f[0], f[1], None) if limits.exclusive_slot(f) else f for f in lost]
            found = self._accept(self._concluding(list(dict.fromkeys(goals + vacated))))
            found += self._accept(self._evaluating(fresh))
            changed = lost + found + self._follow(added + marked + found)
            if not any(self._pair(changed)):
                return self._outcome
            added, removed, doubted, goals, fresh = [], [], [], [], []

    def _withdraw(self, removed: list[Statement], doubted: list[Statement], everything: bool) -> list[Statement]:
        """Hide what went and all that the rules derived from it. Returns the facts that are no longer seen."""
        if not removed and not doubted:
            return []
        gone = [fact for fact in removed if not self._facts.match(fact)]
        own = {fact for fact in (*removed, *doubted) if self._is_own(fact)}
        self._facts.show(gone)
        frontier = [] if everything else list({*gone, *own})
        while frontier:
            frontier = [fact for fact in {fact for fact, _ in self._using(frontier)} - own if self._is_own(fact)]
            own.update(frontier)
        for fact in own:
            self._outcome.derived.pop(fact, None)
        self._outcome.retracted |= own
        lost = list({*gone, *(fact for fact in own if not self._facts.is_asserted(fact))})
        self._facts.hide(lost)
        return lost

    def _follow(self, frontier: list[Statement]) -> list[Statement]:
        found = []
        while frontier:
            frontier = self._accept(self._using(frontier))
            found += frontier
        return found

    def _accept(self, conclusions: Iterable[tuple[Statement, str]]) -> list[Statement]:
        new: dict[Statement, str] = {}
        for fact, rule in conclusions:
            if fact not in new and not self._facts.match(fact) and self._is_allowed(fact, rule):
                new[fact] = rule
                self._yields[rule] += 1
                if rule in self._budgets and self._yields[rule] > _MOST_FACTS:
                    raise Runaway(rule, f"it concluded over {_MOST_FACTS:,} facts at once")
        self._facts.show(new)
        self._outcome.derived |= new
        self._outcome.retracted.difference_update(new)
        return list(new)

    def _using(self, changed: list[Statement]) -> Iterator[tuple[Statement, str]]:
        groups = self._grouped(changed)
        for clause in self._clauses:
            for at, condition in enumerate(clause.body):
                if isinstance(condition, Atom):
                    seeds = changed if isinstance(condition.predicate, str) else groups.get(condition.predicate)
                elif isinstance(condition, Walk):
                    seeds = [fact for predicate, _ in condition.hops for fact in groups.get(predicate, ())]
                else:
                    continue
                if seeds:
                    yield from self._conclusions(clause, clause.heads, self._matcher.using(clause, at, seeds))

    def _concluding(self, goals: list[Pattern]) -> Iterator[tuple[Statement, str]]:
        if not goals:
            return
        groups = self._grouped(goals)
        for clause in self._clauses:
            for head in clause.heads:
                wanted = goals if isinstance(head[1], str) else groups.get(head[1], []) + groups.get(None, [])
                if wanted:
                    yield from self._conclusions(clause, [head], self._matcher.concluding(clause, head, wanted))

    def _evaluating(self, clauses: list[Clause]) -> Iterator[tuple[Statement, str]]:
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
                    fact = instance(head, binding)
                    if limits.is_permitted(fact[0], fact[1]):
                        yield fact, rule
        except OutOfTime:
            raise Runaway(rule, "it ran over `timeout` under [query] in kg.toml") from None
        if deadline is not None:
            self._budgets[rule] = deadline - time.monotonic()

    def _grouped(self, seeds: list[Seed]) -> dict[Slot | None, list[Seed]]:
        groups: dict[Slot | None, list[Seed]] = defaultdict(list)
        for seed in seeds:
            groups[seed[1]].append(seed)
        self._watch(cast(Collection[Term | None], groups.keys()))
        return groups

    def _is_own(self, fact: Statement) -> bool:
        if fact in self._outcome.derived:
            return True
        return fact not in self._outcome.retracted and self._derivations.rule_of(fact) is not None

    def _is_allowed(self, fact: Statement, rule: str) -> bool:
        if self._any_rejected and self._facts.match(rejection_of(fact)):
            return False
        off = self._any_off and self._facts.match((iris.owner_of(fact[0]), KG.inferenceOff, _RULES))
        if off and not limits.is_alignment(rule, fact):
            return False
        return not any(self._facts.is_asserted(rival) or not self._is_own(rival) for rival in self._rivals(fact))

    def _rivals(self, fact: Statement) -> list[Statement]:
        if (slot := limits.exclusive_slot(fact)) is None:
            return []
        others = self._facts.match((fact[0], fact[1], None))
        return [other for other in others if other != fact and limits.exclusive_slot(other) == slot]

    def _displaced(self, added: list[Statement]) -> list[Statement]:
        """Conclusions that must give way to a new fact."""
        contested = set(filter(self._derivations.has_exclusive, {fact[1] for fact in added}))
        return [rival for fact in added if fact[1] in contested for rival in self._rivals(fact)] if contested else []

    def _pair(self, changed: list[Statement]) -> tuple[list[Statement], list[Statement]]:
        """The marks to make and to lift on the Operations that some facts are about."""
        concerned = {*pairing.READS, KG.pairwise}
        marked: list[Statement] = []
        unmarked: list[Statement] = []
        for operation in {fact[0] for fact in changed if fact[1] in concerned}:
            wanted, had = pairing.marks(self._facts, operation), self._facts.match((operation, KG.pairwise, None))
            marked += [mark for mark in wanted if mark not in had and not self._facts.match(rejection_of(mark))]
            unmarked += [mark for mark in had if mark not in wanted and self._is_own(mark)]
        return marked, unmarked

    def _nodes_of(self, dataset: NamedNode) -> set[NamedNode]:
        """The Dataset with its columns, Objects and Schemas."""
        nodes, frontier = {dataset}, [dataset]
        while frontier:
            node = frontier.pop()
            near = {fact[2] for fact in self._facts.match((node, None, None))}
            near |= {fact[0] for fact in self._facts.match((None, None, node))}
            fresh = {other for other in near if isinstance(other, NamedNode) and iris.owner_of(other) == dataset}
            frontier += fresh - nodes
            nodes |= fresh
        return nodes
