"""Chooses the boxes and arrows of a lineage diagram, for the web page and for notebooks."""

from collections import defaultdict
from collections.abc import Callable, Collection

from msgspec import Struct

from kg.api.lineage import FAILED, Lineage, LineageEdge, LineageNode
from kg.display.names import lineage_names

Link = Callable[[str, str], str | None]
"""Gives the URL of a node's page, from its kind and its IRI."""
_LEAVES_SHOWN = 10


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


def lineage_boxes(
    graph: Lineage, opened: Collection[str] = (), link: Link = lambda kind, iri: None
) -> tuple[list[Box], list[Edge]]:
    """Draw a lineage graph. The process behind a link between Datasets or columns gets a box of its own."""
    names = lineage_names(graph.nodes, by_path=False)
    boxes = {node.iri: _lineage_box(node, names[node.iri], node.iri == graph.root, link) for node in graph.nodes}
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
        failed, href = edge.status in FAILED, link("operation" if edge.operation else "process", maker)
        note = edge.status if failed else None
        boxes[key] = Box(key, edge.process_label or maker, "operation", note, href=href, failed=failed)
        arrows += [*(Edge(edge.source, key, failed=failed) for edge in edges), Edge(key, target, failed=failed)]
    return list(boxes.values()), list(dict.fromkeys(arrows))


def _lineage_box(node: LineageNode, name: str, is_root: bool, link: Link) -> Box:
    failed = node.status in FAILED
    folder = None if node.kind == "column" or name != node.label else (node.path or "").rpartition("/")[0]
    state = node.status if failed or node.status == "deleted" else None
    note = " · ".join(filter(None, [node.version or folder, state, node.stewardship.status])) or None
    more = node.iri if node.more else None
    title = "; ".join(filter(None, (node.path if name == node.label else node.iri, *node.stewardship.remarks))) or None
    return Box(node.iri, name, node.kind, note, title, link(node.kind, node.iri), more, is_root, failed)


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
