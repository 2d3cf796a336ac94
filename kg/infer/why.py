"""Explains an inferred fact: the rule or measure that gave it, and the evidence."""

from collections.abc import Callable

from msgspec import structs
from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.index.indexes import Indexes
from kg.infer.measures.anomalies.step import anomaly_evidence, explain_anomaly
from kg.infer.measures.compliance import explain_facets
from kg.infer.measures.contracts.step import explain_contract
from kg.infer.measures.copies import explain_copy
from kg.infer.measures.descriptions import explain_description
from kg.infer.measures.domains.classifier import DomainClassifier
from kg.infer.measures.domains.definitions import domains_in
from kg.infer.measures.domains.reasons import PersonalReasons
from kg.infer.measures.domains.steps import domain_evidence
from kg.infer.measures.folders import explain_folder
from kg.infer.measures.groupings import explain_grouping
from kg.infer.measures.joins.composite_links import composite_evidence
from kg.infer.measures.joins.links import join_evidence
from kg.infer.measures.processes import explain_pairwise, explain_process
from kg.infer.measures.similarity.step import LINKS
from kg.infer.measures.totals import explain_total
from kg.infer.measures.versions.full_copies import copy_evidence
from kg.infer.measures.versions.numbers import explain_version, series_evidence
from kg.infer.reasoner.reasoner import Reasoner
from kg.model.change import Origin
from kg.model.graphs import origin_in
from kg.model.notation import written
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import DCAT, KG
from kg.store.graph.view import GraphView

EVIDENCE = frozenset(
    {KG.similarityLink, KG.joinLink, KG.compositeKeyLink, KG.seriesLink, KG.checksumMatch, KG.domainFit, KG.namesakeFit}
)
"""The properties by which measures hand their evidence to the rules."""
_MEASURES = (
    explain_anomaly,
    explain_description,
    explain_facets,
    explain_total,
    explain_version,
    explain_process,
    explain_pairwise,
    explain_copy,
    explain_contract,
    explain_folder,
    explain_grouping,
)


class Explainer:
    """The view that each method takes is the caller's, and bounds the evidence."""

    def __init__(self, reasoner: Reasoner, indexes: Indexes, everything: Callable[[], GraphView]) -> None:
        self._reasoner, self._indexes, self._everything = reasoner, indexes, everything

    def explain(self, view: GraphView, statement: Statement) -> Explanation | None:
        subject, predicate, value = statement
        if any(origin_in(quad) == Origin.INFERRED for quad in view.quads(*statement)):
            return self._by_rule(view, statement, self._measured(view, subject, predicate, value))
        if predicate == KG.groupedBecause:
            summary = "A crawl takes the files that are increments or shards of one table for one Dataset."
            patterns = sorted(f"its files are {each.value}" for each in view.values(subject, KG.filePattern))
            return Explanation(rule="feed", summary=summary, evidence=[value.value, *patterns])
        if predicate in GROUNDS:
            summary = (
                "A column's values are withheld if it is marked as personal, or has or may have a personal Domain."
            )
            return Explanation(rule="personal", summary=summary, evidence=self.personal(view).lines(subject, predicate))
        if predicate == KG.domain and not view.has(subject, KG.domainConfidence):
            grounds = [statement_in(quad) for quad in view.quads(subject, KG.personalAs)]
            if grounds:  # its Domain is that of a copy, or of a marked column
                return self.explain(view, min(grounds, key=lambda fact: fact[2] != value))
        if predicate in (KG.domain, KG.domainConfidence):
            classifier = DomainClassifier(view, domains_in(self._everything()))
            found = domain_evidence(classifier, self._indexes.column_names, subject)
            return found and self._by_rule(view, *found)
        return self._as_evidence(view, statement) or next(
            filter(None, (why(view, statement) for why in _MEASURES)), None
        )

    def personal(self, view: GraphView) -> PersonalReasons:
        classifier = DomainClassifier(view, self._everything().remembered(domains_in))
        return PersonalReasons(classifier, self._indexes.column_names)

    def _by_rule(self, view: GraphView, conclusion: Statement, measured: list[str]) -> Explanation | None:
        why = self._reasoner.explain(view, conclusion)
        return why and structs.replace(why, evidence=[*measured, *why.evidence])

    def _as_evidence(self, view: GraphView, statement: Statement) -> Explanation | None:
        """Explain a link that a measure wrote, or one of its figures."""
        holders = (fact for link in EVIDENCE - {KG.checksumMatch} for fact in view.subjects(link, statement[0]))
        subject, link = (
            (statement[0], statement[2]) if statement[1] in EVIDENCE else (next(holders, None), statement[0])
        )
        if subject is None or not isinstance(link, NamedNode):
            return None
        figures = sorted(written(predicate, value) for _, predicate, value in view.statements(link))
        return Explanation(
            rule=view.text(link, KG.metric) or "evidence",
            summary="A measure wrote this as evidence, from which a rule may draw a conclusion.",
            evidence=figures if view.has(link, KG.target) else self._measured(view, subject, KG.duplicateOf, link),
        )

    def _measured(self, view: GraphView, subject: NamedNode, predicate: NamedNode, value: object) -> list[str]:
        if not isinstance(value, NamedNode):
            return []
        if predicate in LINKS:
            from kg.infer.measures.similarity.links import similarity_evidence

            return similarity_evidence(view, self._indexes, subject, predicate, value)
        if predicate == KG.joinsWith:
            return join_evidence(view, self._indexes.contents, subject, value)
        if predicate == KG.anomaly:
            return anomaly_evidence(view, value)
        if predicate == KG.compositeKey:
            return composite_evidence(view, self._indexes.contents, subject, value)
        if predicate == KG.supersededBy:
            return copy_evidence(view, subject, value)
        is_series = predicate == DCAT.previousVersion and view.has(iris.link(subject, "series", value))
        return [*series_evidence(view, subject, value), *copy_evidence(view, value, subject)] if is_series else []
