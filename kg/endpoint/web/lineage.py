"""Shows lineage as a graph, and the impact of a change."""

from collections import defaultdict
from typing import Annotated, Literal

from flask import Response, request
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.lineage import NODES, Affected, Direction, Impact, Lineage, LineageEdge
from kg.display.names import lineage_names, told_apart
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import impact_diagram, lineage_diagram, page_of
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import render
from kg.explore.lineage import operations, reports
from kg.explore.lineage.columns import column_names
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.impact import impact
from kg.explore.lineage.reader import Reader, describe
from kg.explore.lineage.roots import parse_moment, present_state
from kg.explore.lineage.walk import neighbourhood, walk
from kg.explore.lineage_roots import find_root
from kg.explore.processes.search import ran_on
from kg.store.graph.view import GraphView

routes = Routes()
_LISTED = 15
_MOST = 2000
Limit = Annotated[int, Meta(ge=1)]


@routes.add("GET", "/lineage", "read")
def lineage(
    call: Call,
    iri: str = "",
    direction: Direction = "both",
    depth: Annotated[int, Meta(ge=0)] = 2,
    grain: Literal["datasets", "versions"] = "datasets",
    column: str = "",
    as_of: str = "",
    limit: Annotated[int, Meta(ge=1, le=_MOST)] = NODES,
    open: tuple[str, ...] = (),
    runs: Limit = _LISTED,
    built_upon: Limit = _LISTED,
) -> Response:
    """Show a lineage graph. A `depth` of 0 sets no bound, and each `open` adds one node's further neighbours."""
    view = call.view
    if not iri:
        return _start(call, runs, built_upon)
    moment = parse_moment(as_of) if as_of else None
    subject, root = find_root(view, iri), find_root(view, iri, column or None, moment)
    root = present_state(view, root) if grain == "versions" else root
    graph = neighbourhood(view, root, direction, depth or None, limit, open, moment)
    inputs: defaultdict[str, list[LineageEdge]] = defaultdict(list)
    for edge in graph.edges:
        inputs[edge.target].append(edge)
    asked = request.args.to_dict(flat=False)
    return render(
        call,
        "lineage.html",
        subject=describe(Reader(view), subject),
        graph=graph,
        drawing=lineage_diagram(graph, open),
        nodes={node.iri: node for node in sorted(graph.nodes, key=lambda node: (node.depth, node.label))},
        inputs=inputs,
        columns=column_names(view, subject, traced_only=True),
        runs=ran_on(view, subject, runs),
        names=lineage_names(graph.nodes, by_path=True),
        labels=lineage_names(graph.nodes, by_path=False),
        left_out=_left_out(view, graph, limit),
        chosen={"direction": direction, "depth": depth, "grain": grain, "column": column, "as_of": as_of},
        as_of=as_of,
        page_of=page_of,
        opening=lambda name: url("/lineage", **asked | {"open": [*open, name]}),
        wider=url("/lineage", **asked | {"limit": [min(limit * 3, _MOST)]}) if limit < _MOST else None,
    )


def _start(call: Call, runs: int, built_upon: int) -> Response:
    canonical = reports.canonical(call.view, built_upon + 1)
    return render(
        call,
        "lineage_start.html",
        canonical=canonical[:built_upon],
        has_more=len(canonical) > built_upon,
        names=told_apart({each.iri: each.path or each.label for each in canonical}),
        failed=operations.operations(call.view, None, None, True, runs),
    )


@routes.add("GET", "/impact", "read")
def impact_page(
    call: Call, iri: str, column: str = "", limit: Annotated[int, Meta(ge=1, le=_MOST)] = NODES
) -> Response:
    """Show what a change to a Dataset or to one of its columns affects, and whose that is."""
    view = call.view
    subject = describe(read := Reader(view), find_root(view, iri))
    found = impact(view, find_root(view, iri, column or None), limit)
    start = NamedNode(subject.dataset or subject.iri)
    names = _names_in(found, {start.value: subject.path or read.label(start)})
    return render(
        call,
        "impact.html",
        subject=subject,
        name=subject.label if subject.kind == "column" else names[start.value],
        impact=found,
        names=names,
        drawing=impact_diagram(walk(DatasetLinks(view), start, "down", None, limit), found),
        columns=column_names(view, NamedNode(subject.iri), traced_only=False),
        column=column,
        page_of=page_of,
        wider=url("/impact", iri=iri, column=column, limit=min(limit * 3, _MOST)) if limit < _MOST else None,
    )


def _left_out(view: GraphView, graph: Lineage, limit: int) -> list[tuple[Affected, str]]:
    """Name the Datasets that a change to a column may reach, but by no link that the column's graph shows."""
    if graph.nodes[0].kind != "column" or graph.direction == "up":
        return []
    found, drawn = impact(view, NamedNode(graph.root), limit), {node.dataset for node in graph.nodes}
    names = _names_in(found, {node.dataset: node.path for node in graph.nodes if node.dataset and node.path})
    return [(each, names[each.iri]) for each in found if each.iri not in drawn]


def _names_in(found: Impact, others: dict[str, str]) -> dict[str, str]:
    return told_apart(others | {each.iri: each.path or each.label for each in found})
