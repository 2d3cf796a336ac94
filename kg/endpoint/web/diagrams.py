"""Builds the JSON of the diagrams that `static/graph.js` draws."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from kg.api.lineage import Impact, Lineage, LineageNode
from kg.api.processes import ProcessProfile
from kg.display.diagram import Box, Edge, lineage_boxes
from kg.display.names import lineage_names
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


def impact_diagram(downstream: Lineage, impact: Impact) -> str:
    """Draw the affected Datasets among those downstream, with a dashed arrow to each whose effect is not known."""
    affected, names = {each.iri: each for each in impact}, lineage_names(downstream.nodes, by_path=False)
    boxes = []
    for node in downstream.nodes:
        box = Box(node.iri, names[node.iri], node.kind, href=page_of(node), root=node.iri == downstream.root)
        if each := affected.get(node.iri):
            box.kind = box.kind if each.certain else "outside"
            box.note = ", ".join([*each.columns, *["not known"] * (not each.certain)]) or None
            box.title = "; ".join(filter(None, (node.path or node.iri, ", ".join(each.owners))))
        boxes += [box] if each or box.root else []
    uncertain = {each.iri for each in impact if not each.certain}
    return drawing(
        boxes, (Edge(edge.source, edge.target, dashed=edge.target in uncertain) for edge in downstream.edges)
    )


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
    arrows = [
        Edge(*pair, label=", ".join(names[:2]) + ", …" * (len(names) > 2)) for pair, names in sorted(links.items())
    ]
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
