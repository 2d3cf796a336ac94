"""Why a column has its Domain."""

from collections.abc import Iterator

from kg.api.explanation import Explanation
from kg.infer.measures.domains.judge import Case, Judge
from kg.infer.measures.domains.register import Role
from kg.model.domains import ValueTest
from kg.rdf.terms import Statement, short
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.values.domains.choice import Choice

_SUMMARIES = {
    "datatype": "Every column of this datatype has the domain.",
    "values": "Enough of the column's values fit the domain to leave no doubt.",
    "values and name": "The column's name hints at the domain, and its values fit.",
    "name": "The column's name gives the domain, and no values speak against it.",
    "namesake": "A column of the same name in the same Catalog has the domain, and no values speak against it.",
}


def explain(view: GraphView, statement: Statement) -> Explanation | None:
    column, predicate, value = statement
    if predicate not in (KG.domain, KG.domainConfidence) or not view.has(*statement):
        return None
    judge = Judge(view)
    for hearing in map(judge.hear, view.subjects(KG.column, column)):
        case = next(case for case in hearing.cases if case.node == column)
        choice = judge.verdict(hearing, case)
        if choice and (predicate == KG.domainConfidence or choice.domain.iri == value.value):
            evidence = [*_evidence(judge, case, choice), f"confidence {min(choice.confidence, 0.99):.2f}"]
            return Explanation(rule="domains", summary=_SUMMARIES[choice.basis], evidence=evidence)
    return None


def _evidence(judge: Judge, case: Case, choice: Choice) -> Iterator[str]:
    (name, datatype, fit), domain = case.candidate, choice.domain
    if choice.basis == "datatype":
        yield f"its datatype is xsd:{datatype}"
    elif fit and fit.sampled and domain.key in fit.passed:
        counts = f"{fit.passed[domain.key]} of {fit.sampled} sampled distinct values"
        yield f"{counts} fit {short(domain.iri)}, by its {_conditions(domain.test)}"
    if choice.basis in ("name", "values and name"):
        yield f'its name "{name}" hints at {short(domain.iri)}'
    if choice.basis == "namesake":
        role = judge.known(case.name)[domain.iri]
        how = "as someone stated" if role == Role.STATED else "by its values"
        yield f"<{judge.register.example(case.name, role, domain.iri)}> has {short(domain.iri)}, {how}"


def _conditions(test: ValueTest) -> str:
    conditions = {
        "pattern": test.pattern,
        "list of values": test.allowed or test.source,
        "range": (test.minimum, test.maximum) != (None, None),
        f"check ({test.check})": test.check,
    }
    return " and ".join(name for name, given in conditions.items() if given)
