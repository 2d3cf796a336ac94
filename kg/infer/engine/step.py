"""The rule engine as a step of inference. It runs in the store's owner until a user's rule is concerned."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from weakref import WeakSet

import msgspec
from msgspec import structs

from kg.api.explanation import Explanation, RuleStatus
from kg.infer.engine import pairing, tasks
from kg.infer.engine.derivations import SCHEMA, Applied, Derivations, line_of, statements_in
from kg.infer.engine.facts import Facts
from kg.infer.engine.fixpoint import Fixpoint, Outcome, Runaway, Work
from kg.infer.engine.loader import BUILT_IN, RuleFile, built_in_digest, built_in_rules, users_rules
from kg.model.change import Change, Claim, Delta, Origin
from kg.model.errors import KgError, StoreError
from kg.model.notation import written
from kg.model.settings import QuerySettings
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG
from kg.services import Store
from kg.store.graph.view import GraphView

_PATIENCE = 10
"""Each user's rule stops itself at the query timeout. Its worker, which also runs the others, gets this many."""
_prepared: WeakSet[Store] = WeakSet()


class _NeedsWorker(Exception):
    """A user's rule reads or concludes one of the facts in play."""


def apply_rules(view: GraphView, delta: Delta) -> Change:
    store, files = view.store, users_rules(view.store.folder)
    with _derivations(store) as derivations:
        before, in_doubt = derivations.applied(), derivations.in_doubt
    now = {BUILT_IN: Applied(built_in_digest())}
    for name, file in files.items():
        now[name] = before[name] if name in before and before[name].digest == file.digest else _check(store, file)
    while True:
        active = {name: file for name, file in files.items() if not now[name].problem}
        work = Work(delta, [name for name in active if before.get(name) != now[name]])
        work.old_rules = [name for name in before if before[name] != now.get(name)]
        if in_doubt or before.get(BUILT_IN) != now[BUILT_IN]:
            work.new_rules, work.old_rules = [*built_in_rules(), *active], None
        try:
            outcome = _evaluate(store, work, active, now)
            break
        except Runaway as stopped:
            now[stopped.args[0]] = structs.replace(now[stopped.args[0]], problem=_suspension(stopped.args[1]))
    with _derivations(store) as derivations:
        derivations.record(outcome.derived, outcome.retracted)
        if now != before:
            derivations.apply(now)
    return Change(
        add=[Claim(Origin.INFERRED, fact) for fact in outcome.derived],
        remove=[Claim(Origin.INFERRED, fact) for fact in outcome.retracted],
    )


def settle_rules(view: GraphView, _delta: Delta) -> Change:
    """Follows `apply_rules`, once its Change is stored."""
    with _derivations(view.store) as derivations:
        derivations.settle()
    return Change()


def cede(view: GraphView, measured: Change) -> None:
    """A fact that a measure claims becomes its own. If it lets go, the rules derive the fact again."""
    if measured.add:
        with _derivations(view.store) as derivations:
            derivations.disown(claim.statement for claim in measured.add)


def rules_changed(store: Store) -> bool:
    digests = {name: file.digest for name, file in users_rules(store.folder).items()} | {BUILT_IN: built_in_digest()}
    with _derivations(store) as derivations:
        return derivations.in_doubt or digests != {name: rule.digest for name, rule in derivations.applied().items()}


def doubt_rules(store: Store, *, retry: bool = False) -> None:
    """Have the next run derive everything afresh; with `retry`, by suspended rules too."""
    with _derivations(store) as derivations:
        if retry:
            derivations.apply({})
        derivations.doubt()


def list_rules(store: Store) -> list[RuleStatus]:
    with _derivations(store) as derivations:
        applied, counts = derivations.applied(), derivations.counts()
    ours = [RuleStatus(name, True, rule.summary, counts.get(name, 0)) for name, rule in built_in_rules().items()]
    applied.pop(BUILT_IN, None)
    return ours + [RuleStatus(name, False, r.summary, counts.get(name, 0), r.problem) for name, r in applied.items()]


def explain_derived(view: GraphView, statement: Statement) -> Explanation | None:
    store = view.store
    with _derivations(store) as derivations:
        name, applied = derivations.rule_of(statement), derivations.applied()
    if not name:
        return None
    lines: list[str] = []
    if name == pairing.NAME:
        summary = pairing.SUMMARY
        lines = [f"{len(view.values(statement[0], p))} of {written(p)}" for p in (KG.readsFrom, KG.writesTo)]
    elif rule := built_in_rules().get(name):
        summary, lines = rule.summary, tasks.evidence(Facts(store.database, view.graphs), rule, statement)
    else:
        summary = applied[name].summary if name in applied else ""
        if (file := users_rules(store.folder).get(name)) and name in applied and applied[name].digest == file.digest:
            graphs = None if view.graphs is None else [graph.value for graph in view.graphs]
            answer = store.workers.run(tasks.prove, tasks.Question(file, line_of(statement), graphs), _limits(store))
            answer.output.close()
            lines = answer.result
    return Explanation(rule=name, summary=summary, evidence=lines)


@contextmanager
def _derivations(store: Store) -> Iterator[Derivations]:
    if store not in _prepared:
        store.sidecar.define(SCHEMA)
        _prepared.add(store)
    with store.sidecar.transaction() as sql:
        yield Derivations(sql)


def _check(store: Store, file: RuleFile) -> Applied:
    if file.problem:
        return Applied(file.digest, problem=file.problem)
    try:
        answer = store.workers.run(tasks.check, file, _limits(store))
    except StoreError:
        raise
    except KgError as error:
        return Applied(file.digest, problem=error.cause)
    answer.output.close()
    return msgspec.convert(answer.result, Applied)


def _evaluate(store: Store, work: Work, active: dict[str, RuleFile], records: dict[str, Applied]) -> Outcome:
    reads = [records[name].predicates for name in active]
    watched = {predicate for predicates in reads for predicate in predicates or ()}

    def watch(predicates: Collection[Term | None]) -> None:
        if reads and (None in reads or any(each is None or each.value in watched for each in predicates)):
            raise _NeedsWorker

    new = [name for name in work.new_rules if name in active]
    if not new:
        with suppress(_NeedsWorker), _derivations(store) as derivations:
            return Fixpoint(Facts(store.recall), derivations, built_in_rules().values(), watch=watch).run(work)
    try:
        return _evaluate_in_worker(store, work, list(active.values()))
    except StoreError:
        raise
    except KgError as error:
        # A worker that died cannot say which rule was at fault, so they are set aside in turn, the new ones first.
        raise Runaway((new or list(active))[0], error.cause) from error


def _evaluate_in_worker(store: Store, work: Work, files: list[RuleFile]) -> Outcome:
    added, removed = (list(map(line_of, facts)) for facts in (work.delta.added, work.delta.removed))
    sidecar, seconds = os.fsencode(store.folder.sidecar), store.settings.query.timeout
    request = tasks.Derivation(files, sidecar, seconds, added, removed, work.new_rules, work.old_rules)
    answer = store.workers.run(tasks.derive, request, _limits(store))
    answer.output.close()
    result = msgspec.convert(answer.result, tasks.Derived)
    if result.runaway:
        raise Runaway(*result.runaway)
    return Outcome(
        dict(zip(statements_in(result.facts), result.rules, strict=True)), {*statements_in(result.retracted)}
    )


def _limits(store: Store) -> QuerySettings:
    limits = store.settings.query
    return structs.replace(limits, timeout=max(limits.timeout, 3) * _PATIENCE)


def _suspension(cause: str) -> str:
    return f"it is suspended, since {cause}. Narrow it, or try it again with `kg rules --rebuild`."
