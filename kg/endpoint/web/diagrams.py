"""Builds the JSON of the diagrams that `static/graph.js` draws."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from kg.api.lineage import Lineage, LineageNode
from kg.api.processes import ProcessProfile
from kg.display.diagram import Box, Edge, lineage_boxes
from kg.endpoint.web.formatting import url
from kg.explore.reference import Term

_PAGES = {"dataset": "/dataset", "operation": "/run", "process": "/process"}


def drawing(boxes: Iterable[Box], arrows: Iterable[Edge]) -> str:
    nodes = {box.id: box for box in boxes}
    edges = [arrow for arrow in dict.fromkeys(arrows) if arrow.source in nodes and arrow.target in nodes]
    return msgspec.json.encode({"nodes": list(nodes.values()), "edges": edges}).decode()


def page_of(node: LineageNode) -> str:
    return _page(node.kind, node.iri)


def _page(kind: str, iri: str) -> str:
    return url(_PAGES.get(kind, "/resource"), iri=iri)


def lineage_diagram(graph: Lineage, opened: Collection[str]) -> str:
    return drawing(*lineage_boxes(graph, opened, _page))


def steps_diagram(process: ProcessProfile) -> str:
    boxes, arrows = [], []
    passed_on = {name for step in process.steps for name in step.inputs}
    for step in process.steps:
        key = f"#{step.position}"
        note = step.output if key in passed_on else None
        boxes.append(Box(key, f"{key} {step.operator}", "operation", note, step.argument))
        boxes += [Box(name, name) for name in step.inputs if not name.startswith("#")]
        arrows += [Edge(name, key) for name in step.inputs]
        if step.output and not note:
            boxes.append(Box(step.output, step.output))
            arrows.append(Edge(key, step.output))
    return drawing(boxes, arrows)


def model_diagram(known: Iterable[Term], shown: Collection[Term]) -> str:
    """Draw the classes among `shown`, and the links that `shown` makes between any `known` classes."""
    classes = {term.name: term for term in known if term.kind == "class"}
    own = {term.name for term in shown if term.kind == "class"}
    links: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for term in shown:
        for pair in ((one, other) for one in term.domain for other in term.range):
            if classes.keys() >= set(pair) and pair[0] != pair[1]:
                links[pair].append(term.name.removeprefix("kg:"))
    arrows = [Edge(*pair, label=", ".join(names[:2]) + ", …" * (len(names) > 2)) for pair, names in links.items()]
    arrows += [Edge(name, up, dashed=True) for name in sorted(own) for up in classes[name].parents if up in classes]
    names = sorted(own.union(*((arrow.source, arrow.target) for arrow in arrows)))
    boxes = [
        Box(
            name,
            name,
            "" if name in own else "outside",
            title=classes[name].comment,
            href=url("/model", term=name) + f"#{name}",
        )
        for name in names
    ]
    return drawing(boxes, arrows)
