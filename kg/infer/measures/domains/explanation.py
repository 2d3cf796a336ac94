"""Says in words why a column has its Domain."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.index.column_names import ColumnNameIndex, Role
from kg.infer.measures.domains.classifier import ColumnResult, DomainClassifier
from kg.model.domains import ValueTest
from kg.rdf.terms import Statement, short
from kg.rdf.vocabulary import KG
from kg.values.domains.chooser import Choice


def domain_evidence(
    classifier: DomainClassifier, index: ColumnNameIndex, node: NamedNode
) -> tuple[Statement, list[str]] | None:
    """Return the candidate that a column's measured Domain was picked from, and what was measured of it."""
    for table in map(classifier.classify, classifier.view.subjects(KG.column, node)):
        column = next(column for column in table.columns if column.node == node)
        choice = classifier.own_domain(column)
        if not choice or choice.basis == "name":
            choice = classifier.namesake_domain(column, classifier.namesake_options(column, index), index) or choice
        if choice:
            predicate = KG.namesakeDomain if choice.basis == "namesake" else KG.candidateDomain
            lines = [*_lines(classifier, index, column, choice), f"confidence {min(choice.confidence, 0.99):.2f}"]
            return (node, predicate, NamedNode(choice.domain.iri)), lines
    return None


def _lines(classifier: DomainClassifier, index: ColumnNameIndex, column: ColumnResult, choice: Choice) -> Iterator[str]:
    (name, datatype, fit), domain = column.candidate, choice.domain
    if choice.basis == "datatype":
        yield f"its datatype is xsd:{datatype}"
    elif fit and fit.sampled and domain.key in fit.passed:
        counts = f"{fit.passed[domain.key]} of {fit.sampled} sampled distinct values"
        yield f"{counts} fit {short(domain.iri)}, by its {_conditions(domain.test)}"
    if choice.basis in ("name", "values and name"):
        yield f'its name "{name}" hints at {short(domain.iri)}'
    if choice.basis == "namesake":
        role = classifier.known(column.name, index)[domain.iri]
        how = "as someone stated" if role == Role.STATED else "by its values"
        yield f"<{index.example(column.name, role, domain.iri)}> has {short(domain.iri)}, {how}"


def _conditions(test: ValueTest) -> str:
    conditions = {
        "pattern": test.pattern,
        "list of values": test.allowed or test.source,
        "range": (test.minimum, test.maximum) != (None, None),
        f"check ({test.check})": test.check,
    }
    return " and ".join(name for name, given in conditions.items() if given)
