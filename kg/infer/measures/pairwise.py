"""Marks the Operations that are small enough for rules to link their data in pairs, since rules cannot count."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.infer.rejections import reconsidered
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.notation import written
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

WIDEST = 32
_SIDES = (KG.readsFrom, KG.writesTo)


def mark_pairwise(view: GraphView, delta: Delta) -> Change:
    change = Change()
    judged = {subject for subject, predicate, _ in reconsidered(delta) if predicate == KG.pairwise}
    for operation in delta.subjects_with(*_SIDES) | judged:
        had = set(view.claimed(Origin.MEASURED, operation, KG.pairwise))
        change.replace(Origin.MEASURED, had, _marks(view, operation))
    return change


def explain_pairwise(view: GraphView, statement: Statement) -> Explanation | None:
    if statement[1] != KG.pairwise:
        return None
    return Explanation(
        rule="pairwise",
        summary=f"An Operation is linked in pairs where one side of each pair has at most {WIDEST} members.",
        evidence=[f"{len(view.values(statement[0], side))} of {written(side)}" for side in _SIDES],
    )


def _marks(view: GraphView, operation: NamedNode) -> set[Statement]:
    inputs, outputs = (len({q.object for q in view.quads(operation, side, limit=4 * WIDEST)}) for side in _SIDES)
    marks = [KG.upstream] * (0 < min(inputs, outputs) <= WIDEST) + [KG.coParent] * (1 < inputs <= WIDEST)
    return {(operation, KG.pairwise, mark) for mark in marks}
