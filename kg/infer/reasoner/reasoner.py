"""Runs the rules within a commit, lists them, and explains their conclusions."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import structs
from pyoxigraph import RdfFormat, serialize

from kg.api.explanation import Explanation, RuleStatus
from kg.backend.workers import Workers
from kg.infer.engine.fixpoint import Conclusions, RuleLimitExceeded
from kg.infer.engine.proofs import Proof
from kg.infer.reasoner import tasks
from kg.infer.reasoner.loader import RuleSet, UsersRule, applied_rules, built_in_rules, read_rules, release_digest
from kg.infer.reasoner.policy import built_in_name
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.errors import KgError, StoreError
from kg.model.settings import Settings
from kg.rdf.terms import Statement, Term, n_triples, parse_statements
from kg.store.folder import StoreFolder
from kg.store.graph.records import APPLIED
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView

Result = TypeVar("Result")

_TIMEOUTS_FOR_ALL = 10
"""Each user's rule stops itself at the query timeout. Its worker, which also runs the others, gets this many."""


class Reasoner:
    """`everything` gives a view of all graphs, since rules read every Catalog."""

    def __init__(
        self,
        folder: StoreFolder,
        everything: Callable[[], GraphView],
        workers: Workers,
        settings: Callable[[], Settings],
    ) -> None:
        self.settings = settings
        self._folder, self._everything, self._workers = folder, everything, workers

    def is_outdated(self) -> bool:
        """Tell whether the rule files, or the release, are not those that the stored conclusions follow from."""
        applied = self._everything().remembered(applied_rules)
        return applied.release != release_digest() or _texts(applied.users) != _texts(read_rules(self._folder))

    def load(self, *, retry: bool = False) -> RuleSet:
        """Return the rules as the files have them now. An unchanged one stays suspended, unless `retry` is given."""
        known = {} if retry else {(rule.name, rule.text): rule for rule in applied_rules(self._everything()).users}
        files = read_rules(self._folder)
        return RuleSet(release_digest(), tuple(known.get((f.name, f.text)) or self.checked(f) for f in files))

    def listed(self) -> list[RuleStatus]:
        rules = applied_rules(self._everything())
        counts = self._ask(tasks.count, tasks.Question(rules.active), dict[str, int])
        ours = [RuleStatus(r.name, True, r.summary, counts.get(r.name, 0)) for r in built_in_rules(rules.active)]
        return ours + [RuleStatus(r.name, False, r.summary, counts.get(r.name, 0), r.problem) for r in rules.users]

    def explain(self, view: GraphView, statement: Statement) -> Explanation | None:
        active, predicate = applied_rules(self._everything()).active, statement[1].value
        # A replacement that could not conclude this must still keep its built-in rule out.
        replacing = {rule.name for rule in built_in_rules() if predicate in (rule.concludes or [predicate])}
        users = [r for r in active if predicate in (r.concludes or [predicate]) or built_in_name(r.name) in replacing]
        graphs = None if view.graphs is None else [graph.value for graph in view.graphs]
        proof: Proof | None = self._ask(
            tasks.explain, tasks.Question(users, n_triples([statement]), graphs), Proof | None
        )
        if proof is None:
            return None
        summaries = {rule.name: rule.summary for rule in built_in_rules()} | {r.name: r.summary for r in users}
        return Explanation(rule=proof.rule, summary=summaries[proof.rule], evidence=proof.premises)

    def in_worker(self, task: Callable[..., object], request: object, kind: type[Result], reads: bool = True) -> Result:
        limits = self.settings().query
        limits = structs.replace(limits, timeout=max(limits.timeout, 3) * _TIMEOUTS_FOR_ALL)
        answer = self._workers.run(task, request, limits, reads=reads)
        answer.output.close()
        return msgspec.convert(answer.result, kind)

    def _ask(self, task: Callable[..., object], question: tasks.Question, kind: Any) -> Any:
        return self.in_worker(task, question, kind) if question.rules else task(self._everything(), question)

    def checked(self, file: UsersRule) -> UsersRule:
        """Parse a user's rule, and return it with what was learnt or with its problem."""
        try:
            return file if file.problem else self.in_worker(tasks.check, file, UsersRule, reads=False)
        except StoreError:
            raise
        except KgError as error:
            return structs.replace(file, problem=error.cause)


class _NeedsWorker(Exception):
    """A user's rule reads or concludes one of the facts in play."""


class _WorkerDied(RuleLimitExceeded):
    """The rule that is named is only a suspect."""


class RuleStep:
    """The rules as a step of one commit. It runs in the store's owner until a user's rule is concerned."""

    def __init__(self, reasoner: Reasoner, tx: Transaction, rederive: bool) -> None:
        self.concluded: list[str] = []
        """The rule of each conclusion so far, in order."""
        self._reasoner, self._tx = reasoner, tx
        self._applied = RuleSet() if rederive else applied_rules(tx.stored)
        self._wanted = applied_rules(tx.view)

    def __call__(self, _view: GraphView, delta: Delta) -> Change:
        change, suspects, may_retry = Change(), list[UsersRule](), True
        while delta.added or delta.removed or self._applied != self._wanted:
            try:
                result = self._evaluate(delta, _changes(self._applied, self._wanted))
            except RuleLimitExceeded as stopped:
                if isinstance(stopped, _WorkerDied):
                    suspects += [rule for rule in self._wanted.users if rule.name == stopped.args[0]]
                self._wanted = change.records[APPLIED] = suspended(self._wanted, [stopped.args[0]], stopped.args[1])
                continue
            if suspects[1:] and may_retry:
                # Only the last to be set aside is shown to be at fault. The others get one more try.
                self._wanted = change.records[APPLIED] = _restored(self._wanted, suspects[:-1])
                may_retry = False
                continue
            self._applied = self._wanted
            self.concluded += dict.fromkeys(result.derived.values())
            change.replace(Origin.INFERRED, result.retracted, result.derived.keys())
            break
        return change

    def _evaluate(self, delta: Delta, changes: tasks.RuleChanges) -> Conclusions:
        active = self._wanted.active
        watched = {predicate for rule in active for predicate in rule.predicates or ()}

        def watch(predicates: Collection[Term | None]) -> None:
            if any(p is None or p.value in watched or rule.predicates is None for p in predicates for rule in active):
                raise _NeedsWorker

        new = [rule.name for rule in active if rule.name in changes.added or changes.dirty is None]
        if not new:
            with suppress(_NeedsWorker):
                return tasks.conclude(self._tx.view, built_in_rules(active), delta, changes, watch=watch)
        insert, delete = self._tx.pending()
        pending = insert.trig(), serialize(delete, format=RdfFormat.TRIG) or b""
        seconds = self._reasoner.settings().query.timeout
        request = tasks.Derivation(active, changes, seconds, *pending, n_triples(delta.added), n_triples(delta.removed))
        try:
            result = self._reasoner.in_worker(tasks.derive, request, tasks.Derived)
        except StoreError:
            raise
        except KgError as error:
            # A worker that died cannot say which rule was at fault, so they are set aside in turn, the new ones first.
            raise _WorkerDied((new or [active[0].name])[0], error.cause) from error
        if result.exceeded:
            raise RuleLimitExceeded(*result.exceeded)
        derived = dict(zip(parse_statements(result.facts), result.rules, strict=True))
        return Conclusions(derived, set(parse_statements(result.retracted)))


def suspended(rules: RuleSet, names: Collection[str], cause: str) -> RuleSet:
    problem = f"it is suspended, since {cause}. Narrow it, or try it again with `kg rules --rebuild`."
    users = (structs.replace(rule, problem=problem) if rule.name in names else rule for rule in rules.users)
    return RuleSet(rules.release, tuple(users))


def _restored(rules: RuleSet, originals: Collection[UsersRule]) -> RuleSet:
    by_name = {rule.name: rule for rule in originals}
    return RuleSet(rules.release, tuple(by_name.get(rule.name, rule) for rule in rules.users))


def _changes(old: RuleSet, new: RuleSet) -> tasks.RuleChanges:
    if old == new:
        return tasks.RuleChanges([], [])
    before: list[Any] = [*built_in_rules(old.active), *old.active]
    after: list[Any] = [*built_in_rules(new.active), *new.active]
    gone = [rule.concludes for rule in before if rule not in after]
    everything = old.release != new.release or None in gone
    dirty = None if everything else sorted({predicate for each in gone for predicate in each or ()})
    return tasks.RuleChanges([rule.name for rule in after if rule not in before], dirty)


def _texts(rules: Collection[UsersRule]) -> list[tuple[str, str]]:
    return [(rule.name, rule.text) for rule in rules]
