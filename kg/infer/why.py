"""Why the catalog holds an inferred fact."""

from collections.abc import Callable

from kg.api.explanation import Explanation
from kg.infer.engine.step import explain_derived
from kg.infer.measures.compliance import explain_facets
from kg.infer.measures.descriptions import explain_description
from kg.infer.measures.domains.explanation import explain as explain_domain
from kg.infer.measures.joins.links import explain as explain_join
from kg.infer.measures.similarity import explain_similar
from kg.infer.measures.totals import explain_total
from kg.infer.measures.versions.reasons import explain as explain_version
from kg.infer.processes import explain_process
from kg.rdf.terms import Statement
from kg.store.graph.view import GraphView

Explainer = Callable[[GraphView, Statement], Explanation | None]
"""Gives `None` for a statement that is not of its making. The View is the caller's, and bounds the evidence."""

EXPLAINERS: tuple[Explainer, ...] = (
    explain_derived,
    explain_domain,
    explain_description,
    explain_facets,
    explain_join,
    explain_similar,
    explain_total,
    explain_version,
    explain_process,
)
