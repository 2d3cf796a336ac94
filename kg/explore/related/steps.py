"""Lists the joins that SQL can follow from a table, each as pairs of columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.explore.related.composite_keys import composite_edges
from kg.explore.related.joins import JoinsByPair, measured_joins, stored_joins
from kg.index.indexes import Indexes
from kg.infer.measures.joins.signals import COVERS
from kg.infer.reasoner.loader import threshold
from kg.store.graph.view import GraphView


class Step(NamedTuple):
    """Each of `columns` in `source` equals its counterpart among `other_columns` in `target`."""

    source: NamedNode
    columns: tuple[NamedNode, ...]
    target: NamedNode
    other_columns: tuple[NamedNode, ...]
    score: float
    foreign_key: bool
    referenced: bool
    containment: float | None
    reason: str

    @property
    def pairs(self) -> frozenset[tuple[NamedNode, NamedNode]]:
        return frozenset(zip(self.columns, self.other_columns, strict=True))

    @property
    def is_key(self) -> bool:
        return self.foreign_key or self.referenced

    def reversed(self) -> "Step":
        ends = self.target, self.other_columns, self.source, self.columns
        return Step(*ends, self.score, self.referenced, self.foreign_key, self.containment, self.reason)


class JoinGraph:
    """The stored joins, and those measured now for a few tables. Each can be followed from both of its ends."""

    def __init__(self, view: GraphView, indexes: Indexes, measured: Sequence[NamedNode]) -> None:
        self._view = view
        self._steps: dict[NamedNode, list[Step]] = {}
        self._measured: defaultdict[NamedNode, list[Step]] = defaultdict(list)
        least = threshold(view, "join-containment")
        for dataset in measured:
            for step in _single(dataset, measured_joins(view, indexes, dataset, also=measured)):
                # The rows that a join loses are weighed apart, so here it need only be more than chance.
                # Counters of one length prove a join only as the column's best key, and that is stored.
                if step.score / (step.containment or 1) >= least and step.reason != COVERS:
                    self._measured[dataset].append(step)
                    self._measured[step.target].append(step.reversed())

    def steps(self, dataset: NamedNode) -> list[Step]:
        """List the joins to other tables, keys first and then by score."""
        if dataset not in self._steps:
            measured = sorted(self._measured[dataset], key=_order, reverse=True)
            found = {step.pairs: step for step in (*measured, *stored_steps(self._view, dataset))}
            usable = (step for step in _whole(found.values()) if step.target != dataset and self._is_flat(step))
            self._steps[dataset] = sorted(usable, key=_order)
        return self._steps[dataset]

    def _is_flat(self, step: Step) -> bool:
        """A field within a list has many values in a row, which no plain condition can join."""
        return not any("[]" in self._view.label(column) for column in (*step.columns, *step.other_columns))


def stored_steps(view: GraphView, dataset: NamedNode) -> list[Step]:
    """List the joins that the graph holds for a table, in both directions, keys first and then by score."""
    composite = [
        Step(dataset, k.columns, k.other, k.other_columns, k.score, k.outward, not k.outward, None, k.reason)
        for k in composite_edges(view, dataset)
    ]
    return sorted(_whole([*composite, *_single(dataset, stored_joins(view, dataset))]), key=_order)


def _single(dataset: NamedNode, joins: JoinsByPair) -> list[Step]:
    return [
        Step(
            dataset, (mine,), NamedNode(j.iri), (theirs,), j.score, j.foreign_key, j.referenced, j.containment, j.reason
        )
        for (mine, theirs), j in joins.items()
    ]


def _whole(steps: Iterable[Step]) -> list[Step]:
    """Leave out each join that is only a part of a key of several columns."""
    steps = list(steps)
    parts = {pair for step in steps if step.columns[1:] for pair in step.pairs}
    return [step for step in steps if step.columns[1:] or parts.isdisjoint(step.pairs)]


def _order(step: Step) -> tuple[bool, float, list[str]]:
    return not step.is_key, -step.score, [column.value for column in (*step.other_columns, *step.columns)]
