"""What follows from a Change."""

from collections.abc import Callable

from kg.infer.alignment import align
from kg.infer.descriptions import adopt_descriptions
from kg.infer.domains.step import infer_domains
from kg.infer.joins.links import link_joins
from kg.infer.rejections import withdraw_rejected
from kg.infer.similarity import link_similar
from kg.infer.versions.moves import follow_moves
from kg.infer.versions.numbers import number_versions
from kg.infer.versions.series import link_series
from kg.model.change import Change, Delta
from kg.store.view import View

STEPS: tuple[Callable[[View, Delta], Change], ...] = (
    withdraw_rejected,
    follow_moves,
    # The measures go here: they supply evidence to what follows.
    infer_domains,
    link_joins,
    link_similar,
    link_series,
    number_versions,
    align,
    adopt_descriptions,
)
"""In order. Each sees the store with the earlier steps applied, and must give the same result when run again."""
