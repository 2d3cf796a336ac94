"""Shows the pages of runs, workflows and processes."""

from collections import Counter
from contextlib import suppress
from textwrap import dedent
from typing import Annotated

import msgspec
from flask import Response
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.processes import OPERATORS
from kg.api.workflows import DataDerivation, WorkflowRun
from kg.display.diagram import Box, Edge
from kg.display.names import lineage_names
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import drawing, page_of, steps_diagram
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import render
from kg.explore.lineage.operations import report_run
from kg.explore.processes.failures import failed_steps
from kg.explore.processes.links import runs_of
from kg.explore.processes.profile import describe_runs, name_of, profile_process
from kg.explore.processes.search import find_process, list_processes
from kg.explore.processes.workflows import workflow_run
from kg.model.notation import iri as node_named
from kg.rdf.vocabulary import KG, RDF, SPROV
from kg.values.amounts import counted

routes = Routes()
Limit = Annotated[int, Meta(ge=1)]
_TRACED = "openlineage:errorMessage"
_MEANINGS = dict(
    zip(OPERATORS, ("filter", "format", "aggregate", "calculate", "consolidate", "merge", "join"), strict=True)
)


class _ErrorFacet(msgspec.Struct, rename="camel"):
    stack_trace: str | None = None


@routes.add("GET", "/run", "read")
def run(
    call: Call, iri: str, limit: Annotated[int, Meta(ge=1, le=5000)] = 100, parts: Limit = 50, failures: Limit = 10
) -> Response:
    view = call.view
    report = report_run(view, iri)
    node = NamedNode(report.iri)
    workflow = workflow_run(view, report.iri, limit) if view.has(node, RDF.type, SPROV.WFExecution) else None
    trace = _stack_trace(report.facets.get(_TRACED, ""))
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
        parts=describe_runs(view, set() if workflow else set(view.subjects(KG.partOf, node)), parts),
        failures=failed_steps(view, node, failures),
        stack_trace=trace,
        facets={key: _indented(value) for key, value in report.facets.items() if key != _TRACED or not trace},
        names=lineage_names([*report.inputs, *report.outputs], by_path=True),
        name=lambda iri: name_of(view, NamedNode(iri)),
        page_of=page_of,
        longer=min(limit * 5, 5000) if limit < 5000 else None,
    )


def _stack_trace(facet: str) -> str | None:
    """Take the stack trace out of OpenLineage's facet of an error."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(facet, type=_ErrorFacet).stack_trace
    return None


def _indented(value: str) -> str:
    """Lay out a value that is a JSON object or array, and leave any other as it is."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.format(value) if value.startswith(("{", "[")) else value
    return value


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
def processes(
    call: Call, q: str = "", operator: tuple[str, ...] = (), limit: Limit = 100, workflows: Limit = 20
) -> Response:
    view = call.view
    found = list_processes(view, q, operator, (), (), (), limit)
    runs = {each.iri: describe_runs(view, runs_of(view, node_named(each.iri)), 1) for each in found.results}
    latest = describe_runs(view, set(view.subjects(RDF.type, SPROV.WFExecution)), workflows)
    return render(
        call, "processes.html", found=found, runs=runs, workflows=latest, q=q, chosen=operator, operators=_MEANINGS
    )


@routes.add("GET", "/process", "read")
def process(call: Call, iri: str, limit: Limit = 20) -> Response:
    told = profile_process(call.view, find_process(call.view, iri), limit)
    return render(call, "process.html", process=told, drawing=steps_diagram(told), dedent=dedent, operators=_MEANINGS)
