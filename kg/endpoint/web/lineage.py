"""Shows the pages of lineage, of runs and of processes."""

from collections import Counter, defaultdict
from textwrap import dedent
from typing import Annotated, Literal

from flask import Response, request
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.lineage import NODES, Direction, LineageEdge
from kg.api.processes import OPERATORS
from kg.api.workflows import DataDerivation, WorkflowRun
from kg.display.diagram import Box, Edge
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import drawing, lineage_diagram, page_of, steps_diagram
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import render
from kg.explore.lineage import operations, reports
from kg.explore.lineage.operations import report_run
from kg.explore.lineage.reader import Reader, describe
from kg.explore.lineage.roots import parse_moment, present_state
from kg.explore.lineage.walk import neighbourhood, traced_columns
from kg.explore.lineage_roots import find_root
from kg.explore.processes.links import runs_of
from kg.explore.processes.profile import describe_runs, name_of, profile_process
from kg.explore.processes.search import find_process, list_processes, ran_on
from kg.explore.processes.workflows import workflow_run
from kg.model.notation import iri as node_named
from kg.rdf.vocabulary import KG, RDF, SPROV
from kg.values.amounts import counted

routes = Routes()
_LISTED = 15
_MOST = 2000
_PARTS = 50
Limit = Annotated[int, Meta(ge=1)]
_WORKFLOW_RUNS = 20
_MEANINGS = dict(
    zip(OPERATORS, ("filter", "format", "aggregate", "calculate", "consolidate", "merge", "join"), strict=True)
)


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
        return render(call, "lineage_start.html", canonical=reports.canonical(view, _LISTED), failed=failed)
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
        columns=traced_columns(view, subject),
        runs=ran_on(view, subject, _LISTED),
        chosen={"direction": direction, "depth": depth, "grain": grain, "column": column, "as_of": as_of},
        as_of=as_of,
        page_of=page_of,
        opening=lambda name: url("/lineage", **asked | {"open": [*open, name]}),
        wider=url("/lineage", **asked | {"limit": [min(limit * 3, _MOST)]}) if limit < _MOST else None,
    )


@routes.add("GET", "/run", "read")
def run(call: Call, iri: str, limit: Annotated[int, Meta(ge=1, le=5000)] = 100) -> Response:
    view = call.view
    report = report_run(view, iri)
    node = NamedNode(report.iri)
    workflow = workflow_run(view, report.iri, limit) if view.has(node, RDF.type, SPROV.WFExecution) else None
    sources: dict[str, list[DataDerivation]] = {}
    for derivation in workflow.derivations if workflow else ():
        sources.setdefault(derivation.target, []).append(derivation)
    return render(
        call,
        "run.html",
        run=report,
        workflow=workflow,
        drawing=workflow and _components_diagram(workflow),
        sources=sources,
        parts=describe_runs(view, set() if workflow else set(view.subjects(KG.partOf, node)), _PARTS),
        name=lambda iri: name_of(view, NamedNode(iri)),
        page_of=page_of,
        longer=min(limit * 5, 5000) if limit < 5000 else None,
    )


def _components_diagram(run: WorkflowRun) -> str:
    """Draw a workflow's Components, with an arrow for the derivations from one's Data to another's."""
    makers = {data.iri: data.component or "" for data in run.data}
    flows = Counter((makers.get(each.source, ""), makers.get(each.target, ""), each.kind) for each in run.derivations)
    boxes = [
        Box(
            each.iri,
            each.name,
            note=counted(each.invocations, "invocation") + (f", {each.failures:,} failed" if each.failures else ""),
            href=url("/resource", iri=each.iri),
            failed=bool(each.failures),
        )
        for each in run.components
    ]
    return drawing(boxes, (Edge(source, target, dashed=kind == "state") for source, target, kind in flows))


@routes.add("GET", "/processes", "read")
def processes(call: Call, q: str = "", operator: tuple[str, ...] = (), limit: Limit = 100) -> Response:
    view = call.view
    found = list_processes(view, q, operator, (), (), (), limit)
    runs = {each.iri: describe_runs(view, runs_of(view, node_named(each.iri)), 1) for each in found.results}
    workflows = describe_runs(view, set(view.subjects(RDF.type, SPROV.WFExecution)), _WORKFLOW_RUNS)
    return render(
        call, "processes.html", found=found, runs=runs, workflows=workflows, q=q, chosen=operator, operators=_MEANINGS
    )


@routes.add("GET", "/process", "read")
def process(call: Call, iri: str, limit: Limit = 20) -> Response:
    told = profile_process(call.view, find_process(call.view, iri), limit)
    return render(call, "process.html", process=told, drawing=steps_diagram(told), dedent=dedent, operators=_MEANINGS)
