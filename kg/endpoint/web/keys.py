"""Chooses what the diagram of a Dataset's keys shows."""

from typing import NamedTuple

from markupsafe import Markup
from pyoxigraph import NamedNode

from kg.display.key_diagram import KeyLine, draw_keys
from kg.endpoint.web.formatting import url
from kg.explore.names import path_of
from kg.explore.related.steps import stored_steps
from kg.store.graph.view import GraphView

_MOST_LINES = 8
"""On each side of the table."""


class KeyDiagram(NamedTuple):
    svg: Markup
    left_out: int


def key_diagram(view: GraphView, dataset: NamedNode) -> KeyDiagram | None:
    steps = [step for step in stored_steps(view, dataset) if not (step.target == dataset and step.referenced)]
    inward, outward = [step for step in steps if step.referenced], [step for step in steps if not step.referenced]
    lines = [
        KeyLine(
            ", ".join(map(view.label, step.columns)),
            step.target.value,
            path_of(view, step.target) or view.label(step.target),
            ", ".join(map(view.label, step.other_columns)),
            step.foreign_key,
            step.referenced,
        )
        for step in (*inward[:_MOST_LINES], *outward[:_MOST_LINES])
    ]
    if not lines:
        return None
    svg = draw_keys(dataset.value, view.label(dataset), lines, lambda iri: url("/dataset", iri=iri))
    return KeyDiagram(Markup(svg), len(steps) - len(lines))
