"""One run; for a workflow, also its Components and the derivations between its Data."""

from collections import Counter
from typing import Annotated

from flask import Response
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.workflows import DataDerivation, WorkflowRun
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import Box, Edge, drawing, page_of
from kg.endpoint.web.rendering import render
from kg.endpoint.web.wording import url
from kg.explore.lineage.operations import report_run
from kg.explore.process_profile import describe_runs, name_of
from kg.explore.workflows import workflow_run
from kg.rdf.vocabulary import KG, RDF, SPROV
from kg.values.amounts import counted

routes = Routes()
_PARTS = 50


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
