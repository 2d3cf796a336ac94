"""Builds the JSON of the diagrams that `static/graph.js` draws."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec
from msgspec import Struct

from kg.api.lineage import Lineage, LineageEdge, LineageNode
from kg.api.processes import ProcessProfile
from kg.endpoint.web.formatting import url
from kg.explore.lineage.reader import FAILED
from kg.explore.reference import Term

_LEAVES_SHOWN = 10
_PAGES = {"dataset": "/dataset", "operation": "/run"}


class Box(Struct, omit_defaults=True):
    id: str
    label: str
    kind: str = ""
    note: str | None = None
    """A second line."""
    title: str | None = None
    href: str | None = None
    more: str | None = None
    """The IRI of the node that a click opens."""
    root: bool = False
    failed: bool = False


class Edge(Struct, frozen=True, omit_defaults=True):
    source: str
    target: str
    label: str | None = None
    dashed: bool = False
    failed: bool = False


def drawing(boxes: Iterable[Box], arrows: Iterable[Edge]) -> str:
    nodes = {box.id: box for box in boxes}
    edges = [arrow for arrow in dict.fromkeys(arrows) if arrow.source in nodes and arrow.target in nodes]
    return msgspec.json.encode({"nodes": list(nodes.values()), "edges": edges}).decode()


def page_of(node: LineageNode) -> str:
    return url(_PAGES.get(node.kind, "/resource"), iri=node.iri)


def lineage_diagram(graph: Lineage, opened: Collection[str]) -> str:
    """Draw a lineage graph. The process behind a link between Datasets or columns gets a box of its own."""
    boxes = {node.iri: _lineage_box(node, node.iri == graph.root) for node in graph.nodes}
    arrows = _fold(graph, boxes, opened)
    made: defaultdict[tuple[str, str], list[LineageEdge]] = defaultdict(list)
    for edge in graph.edges:
        if edge.source not in boxes or edge.target not in boxes:
            continue
        if edge.kind == "upstream" and (maker := edge.operation or edge.process):
            made[maker, edge.target].append(edge)
        else:
            arrows.append(Edge(edge.source, edge.target, dashed=edge.kind == "revised", failed=edge.status in FAILED))
    for (maker, target), edges in made.items():
        # Outputs share a box only if they have the same inputs, so that it suggests no link that is not there.
        key, edge = " ".join([maker, *sorted(edge.source for edge in edges)]), edges[0]
        failed, href = edge.status in FAILED, url("/run" if edge.operation else "/process", iri=maker)
        note = edge.status if failed else None
        boxes[key] = Box(key, edge.process_label or maker, "operation", note, href=href, failed=failed)
        arrows += [*(Edge(edge.source, key, failed=failed) for edge in edges), Edge(key, target, failed=failed)]
    return drawing(boxes.values(), arrows)


def _lineage_box(node: LineageNode, is_root: bool) -> Box:
    failed = node.status in FAILED
    folder = None if node.kind == "column" else (node.path or "").rpartition("/")[0]
    state = node.status if failed or node.status == "deleted" else None
    note = " · ".join(filter(None, [node.version or folder, state])) or None
    more = node.iri if node.more else None
    return Box(node.iri, node.label, node.kind, note, node.path, page_of(node), more, is_root, failed)


def _fold(graph: Lineage, boxes: dict[str, Box], opened: Collection[str]) -> list[Edge]:
    """Put one box in the place of most of a hub's many leaves, until the hub is opened. Failures always show."""
    neighbours: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
    for edge in graph.edges:
        neighbours[edge.source].append((edge.target, True))
        neighbours[edge.target].append((edge.source, False))
    leaves: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for name, around in neighbours.items():
        if len(around) == 1 and not (boxes[name].root or boxes[name].failed or around[0][0] in opened):
            leaves[around[0]].append(name)
    arrows = []
    for (hub, upstream), names in leaves.items():
        if len(folded := names[_LEAVES_SHOWN:]) > 1:
            for name in folded:
                del boxes[name]
            key = f"{hub} {upstream}"
            boxes[key] = Box(key, f"{len(folded)} more", "outside", more=hub)
            arrows.append(Edge(key, hub) if upstream else Edge(hub, key))
    return arrows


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
