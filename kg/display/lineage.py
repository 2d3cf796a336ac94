"""Lays out a lineage graph: as a drawing, and as a tree in plain text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kg.api.blocks import Block, Code, Figure, Paragraph, blocks_of
from kg.api.lineage import Lineage, LineageNode, UnknownLineage
from kg.display.diagram import lineage_boxes
from kg.display.names import lineage_names
from kg.display.svg import draw
from kg.model.plain_text import clipped, one_line

_UNKNOWN_SHOWN = 5
_BOXES_DRAWN = 400


@blocks_of.register
def _lineage(graph: Lineage) -> Iterator[Block]:
    boxes, arrows = lineage_boxes(graph)
    tree = "\n".join(tree_lines(graph))
    if len(boxes) > _BOXES_DRAWN:
        yield Code(tree)
    else:
        yield Figure(draw(boxes, arrows, f"Lineage of {node_name(graph.nodes[0])}"), tree)
    yield from map(Paragraph, lineage_notes(graph))
    if graph.truncated:
        yield Paragraph("Some of the lineage was left out: raise `limit` to see more.")


def tree_lines(graph: Lineage) -> Iterator[str]:
    if graph.direction != "both":
        yield from _branches(graph, graph.direction == "up")
        return
    for heading, up in (("Made from:", True), ("Made into:", False)):
        yield heading
        yield from _branches(graph, up)


def lineage_notes(graph: Lineage) -> Iterator[str]:
    if not graph.edges and not graph.nodes[0].more:
        yield "No lineage is recorded" + ("." if graph.direction == "both" else f" {graph.direction}stream of it.")
    yield from unknown_notes(graph.unknown, "may be linked to it")


def unknown_notes(unknown: Sequence[UnknownLineage], doubt: str) -> Iterator[str]:
    for each in unknown[:_UNKNOWN_SHOWN]:
        causes = clipped("; ".join(each.causes), 200)
        yield one_line(f"The lineage of {each.label} is not known, so more {doubt}: {causes}")
    if len(unknown) > _UNKNOWN_SHOWN:
        yield f"So it is with {len(unknown) - _UNKNOWN_SHOWN:,} more: --json, or the record in Python, lists them."


def _branches(graph: Lineage, up: bool) -> Iterator[str]:
    """Lay out one direction as a tree. A node that is reached twice is expanded once."""
    nodes, below, opened = {node.iri: node for node in graph.nodes}, defaultdict(list), set()
    names = lineage_names(graph.nodes, by_path=True)
    for edge in graph.edges:
        near, far = (edge.target, edge.source) if up else (edge.source, edge.target)
        below[near].append((far, edge.process_label if edge.kind == "upstream" else None))
    stack: list[tuple[str, str | None, str, str]] = [(graph.root, None, "", "")]
    while stack:
        iri, process, lead, indent = stack.pop()
        ending = " (see above)" if iri in opened and below[iri] else " …" * nodes[iri].more
        yield lead + one_line(caption(nodes[iri], names[iri]) + (f"  [{process}]" if process else "") + ending)
        if iri not in opened:
            opened.add(iri)
            for at, (far, by) in enumerate(reversed(below[iri])):
                stack.append((far, by, indent + ("├─ " if at else "└─ "), indent + ("│  " if at else "   ")))


def node_name(node: LineageNode, name: str | None = None) -> str:
    name = name or (node.label if node.kind == "column" else node.path or node.label)
    return name + (f"@{node.version}" if node.version else "")


def caption(node: LineageNode, name: str | None = None) -> str:
    notes = [
        {"operation": "run", "source": "source"}.get(node.kind),
        node.time,
        None if node.status == "completed" else node.status,
        None if node.quality is None else f"quality {node.quality:g}",
        None if node.trust is None else f"trust {node.trust:g}",
        *node.stewardship.remarks,
    ]
    said = ", ".join(filter(None, notes))
    return node_name(node, name) + (f" ({said})" if said else "")
