"""What follows from a Change."""

from collections.abc import Callable

from kg.infer.engine.step import apply_rules, cede, settle_rules
from kg.infer.measures.compliance import assess_concluded_facets, assess_facets
from kg.infer.measures.descriptions import adopt_descriptions
from kg.infer.measures.domains.step import infer_domains
from kg.infer.measures.joins.links import link_joins
from kg.infer.measures.similarity import link_similar
from kg.infer.measures.totals import count_totals
from kg.infer.measures.versions.moves import follow_moves
from kg.infer.measures.versions.numbers import number_versions
from kg.infer.measures.versions.series import link_series
from kg.infer.rejections import withdraw_rejected, without_rejected
from kg.model.change import Change, Delta
from kg.store.graph.view import GraphView

Step = Callable[[GraphView, Delta], Change]

STEPS: tuple[Step, ...] = (
    withdraw_rejected,
    follow_moves,
    infer_domains,
    link_joins,
    link_similar,
    link_series,
    number_versions,
    count_totals,
    adopt_descriptions,
    assess_facets,
    apply_rules,
    assess_concluded_facets,
    settle_rules,
)
"""In order: measures, then the rules. Each sees the store with the earlier steps applied, and can be run again."""


def take(step: Step, view: GraphView, delta: Delta) -> Change:
    """What is to be stored of one step."""
    change = without_rejected(view, step(view, delta))
    if step is not apply_rules:
        cede(view, change)
    return change
