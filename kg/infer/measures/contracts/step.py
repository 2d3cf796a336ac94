"""Records which clauses of each contract are broken, from which the log tells when one breaks and is mended."""

from collections.abc import Iterable

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.infer.measures.contracts import wording
from kg.infer.measures.contracts.judge import Finding, Judge
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.contracts import contract_of, under_contract, with_predecessors
from kg.store.graph.view import GraphView

_VERDICTS = (KG.contractBroken, KG.brokenClause)
_WATCHED = (
    *(KG.contract, KG.contractRefers, KG.tallyBasis, KG.tallyCount, KG.tallyFault),
    *(KG.current, KG.column, KG.datatype, KG.nullCount, KG.minimum, KG.maximum, KG.rowCount, KG.readError),
    *(PROV.invalidatedAtTime, DCT.replaces, KG.foldedInto, KG.supersededBy),
)


def judge_contracts(view: GraphView, delta: Delta) -> Change:
    change = Change()
    if not (view.has(None, KG.contract) or delta.removed_with(KG.contract)):
        return change
    for dataset in _affected(view, delta):
        change.replace(
            Origin.MEASURED, set(view.claimed(Origin.MEASURED, dataset, *_VERDICTS)), verdicts(view, dataset)
        )
    return change


def verdicts(view: GraphView, dataset: NamedNode) -> set[Statement]:
    """Say what is broken. A clause stays so until it passes, since not being checked mends nothing."""
    if (contract := contract_of(view, dataset)) is None:
        return set()
    catalogs, findings = view.catalogs(), Judge(view, dataset, contract).findings()
    before = set(view.claimed(Origin.MEASURED, dataset, *_VERDICTS))
    for old in () if before else with_predecessors(view, dataset):
        if not before and catalogs.may_tell(old, dataset):
            before = {(dataset, *each[1:]) for each in view.claimed(Origin.MEASURED, old, *_VERDICTS)}
    if any(each.is_uncounted for each in findings):  # the counts are about to come, and one version makes one event
        return before
    broken = set[Statement]()
    for each in findings:
        statement = dataset, KG.brokenClause, Literal(each.clause.key)
        is_broken = each.outcome == "broken" or (each.outcome == "not checked" and statement in before)
        if is_broken and (each.referenced is None or catalogs.may_tell(each.referenced, dataset)):
            broken.add(statement)
    return {*broken, (dataset, KG.contractBroken, Literal(bool(broken)))}


def gone_stale(view: GraphView) -> Change:
    """Build the Change that records what time alone has broken."""
    timed = (
        dataset
        for dataset in under_contract(view)
        if (contract := contract_of(view, dataset)) and any(each.kind == "freshness" for each in contract.clauses)
    )
    stale = [each for each in timed if verdicts(view, each) != set(view.claimed(Origin.MEASURED, each, *_VERDICTS))]
    return Change(revisit=Delta(restated=[(each, KG.contract, each) for each in stale]))


def explain_contract(view: GraphView, statement: Statement) -> Explanation | None:
    dataset, predicate, value = statement
    if predicate not in _VERDICTS or (contract := contract_of(view, dataset)) is None:
        return None
    judge = Judge(view, dataset, contract)

    def line(finding: Finding) -> str:
        clause = finding.clause
        expected = wording.expected(clause, is_personal=judge.is_personal(clause))
        return f"{' '.join((clause.kind, *clause.columns))}: expected {expected}; {finding.outcome}: {finding.found}"

    keys = (
        {each.value for each in view.values(dataset, KG.brokenClause)}
        if predicate == KG.contractBroken
        else {value.value}
    )
    return Explanation(
        rule="contract",
        summary=f"Each version is tested against the contract {contract.id}. A clause is broken until it passes again.",
        evidence=[line(each) for each in judge.findings() if each.clause.key in keys],
    )


def _affected(view: GraphView, delta: Delta) -> Iterable[NamedNode]:
    changed = set(map(iris.owner_of, delta.subjects_with(*_WATCHED)))
    changed.update(old for _, _, old in delta.changed_with(DCT.replaces) if isinstance(old, NamedNode))
    # A contract that passes to an heir ends where it was.
    changed.update(old for each in delta.subjects_with(KG.contract) for old in with_predecessors(view, each))
    affected = {each for each in changed if view.has(each, KG.contract) or view.has(each, KG.contractBroken)}
    if view.has(None, KG.contractRefers):
        named = (old for each in changed for old in with_predecessors(view, each))
        affected.update(dataset for each in named for dataset in view.subjects(KG.contractRefers, each))
    return affected
