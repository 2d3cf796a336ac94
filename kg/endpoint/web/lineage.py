"""The lineage graph, with its twin as a list."""

from collections import defaultdict
from typing import Annotated, Literal

from flask import Response, request
from msgspec import Meta

from kg.api.lineage import NODES, Direction, LineageEdge
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import lineage_diagram, page_of
from kg.endpoint.web.rendering import render
from kg.endpoint.web.wording import url
from kg.explore.lineage import dependents, operations
from kg.explore.lineage.neighbourhood import neighbourhood, traced_columns
from kg.explore.lineage.nodes import describe
from kg.explore.lineage.reader import Reader
from kg.explore.lineage.roots import find_root, parse_moment, present_state
from kg.explore.processes import ran_on

routes = Routes()
_LISTED = 15
_MOST = 2000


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
) -> Response:
    """Show a lineage graph. A `depth` of 0 sets no bound, and each `open` adds one node's further neighbours."""
    view = call.view
    if not iri:
        failed = operations.operations(view, None, None, True, _LISTED)
        return render(call, "lineage_start.html", canonical=dependents.canonical(view, _LISTED), failed=failed)
    moment = parse_moment(as_of) if as_of and not column else None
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
        columns=traced_columns(view, subject),
        runs=ran_on(view, subject, _LISTED),
        chosen={"direction": direction, "depth": depth, "grain": grain, "column": column, "as_of": as_of},
        page_of=page_of,
        opening=lambda name: url("/lineage", **asked | {"open": [*open, name]}),
        wider=url("/lineage", **asked | {"limit": [min(limit * 3, _MOST)]}) if limit < _MOST else None,
    )
