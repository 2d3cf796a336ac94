"""Reports how Datasets keep their contracts, as of now and as far as the caller may read."""

from pyoxigraph import NamedNode

from kg.api.contracts import WORST_FIRST, ClauseResult, ContractReport, ContractReports
from kg.infer.measures.contracts import wording
from kg.infer.measures.contracts.judge import Finding, Judge
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.contracts import contract_of, under_contract
from kg.store.graph.view import GraphView


def contract_report(view: GraphView, dataset: NamedNode) -> ContractReport | None:
    """Give the outcome of each clause of a Dataset's contract, or `None` if it has no contract."""
    if (contract := contract_of(view := view.cached(), dataset)) is None:
        return None
    judge = Judge(view, dataset, contract)
    clauses = [clause_result(judge, finding) for finding in judge.findings()]
    return ContractReport(
        iri=dataset.value,
        path=view.text(dataset, KG.path) or view.label(dataset),
        contract=contract.id,
        version=contract.version,
        outcome=min((clause.outcome for clause in clauses), key=WORST_FIRST.index),
        modified=view.text(judge.version, DCT.modified) if judge.version else None,
        clauses=clauses,
    )


def contract_reports(view: GraphView) -> ContractReports:
    """Report on every contract, the one with the most broken clauses first."""
    reports = filter(None, (contract_report(view, dataset) for dataset in under_contract(view)))
    return ContractReports(
        sorted(reports, key=lambda each: (WORST_FIRST.index(each.outcome), -len(each.having("broken")), each.path))
    )


def clause_result(judge: Judge, finding: Finding) -> ClauseResult:
    clause = finding.clause
    return ClauseResult(
        clause=clause.kind,
        column=", ".join(clause.columns) or None,
        outcome=finding.outcome,
        expected=wording.expected(clause, is_personal=judge.is_personal(clause)),
        found=finding.found,
        line=clause.line,
        pending=finding.outcome == "not checked" and not clause.unchecked and not finding.is_final,
    )
