"""Why the catalog holds an inferred fact."""

from collections.abc import Callable

from kg.infer.compliance import explain_facets
from kg.infer.descriptions import explain_description
from kg.infer.domains.explanation import explain as explain_domain
from kg.infer.engine.step import explain_derived
from kg.infer.joins.links import explain as explain_join
from kg.infer.processes import explain_process
from kg.infer.similarity import explain_similar
from kg.infer.totals import explain_total
from kg.infer.versions.reasons import explain as explain_version
from kg.model.explanation import Explanation
from kg.model.terms import Statement
from kg.store.view import View

Explainer = Callable[[View, Statement], Explanation | None]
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
