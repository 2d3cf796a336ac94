"""Processes, and their Steps, code and history."""

from textwrap import dedent
from typing import Annotated

from flask import Response
from msgspec import Meta

from kg.api.processes import OPERATORS
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import steps_diagram
from kg.endpoint.web.rendering import render
from kg.explore import process_links
from kg.explore.process_profile import describe_runs, profile_process
from kg.explore.processes import find_process, list_processes
from kg.model.notation import iri as node_named
from kg.rdf.vocabulary import RDF, SPROV

routes = Routes()
Limit = Annotated[int, Meta(ge=1)]
_WORKFLOW_RUNS = 20
_MEANINGS = dict(
    zip(OPERATORS, ("filter", "format", "aggregate", "calculate", "consolidate", "merge", "join"), strict=True)
)


@routes.add("GET", "/processes", "read")
def processes(call: Call, q: str = "", operator: tuple[str, ...] = (), limit: Limit = 100) -> Response:
    view = call.view
    found = list_processes(view, q, operator, (), (), (), limit)
    runs = {
        each.iri: describe_runs(view, process_links.runs_of(view, node_named(each.iri)), 1) for each in found.results
    }
    workflows = describe_runs(view, set(view.subjects(RDF.type, SPROV.WFExecution)), _WORKFLOW_RUNS)
    return render(
        call, "processes.html", found=found, runs=runs, workflows=workflows, q=q, chosen=operator, operators=_MEANINGS
    )


@routes.add("GET", "/process", "read")
def process(call: Call, iri: str, limit: Limit = 20) -> Response:
    told = profile_process(call.view, find_process(call.view, iri), limit)
    return render(call, "process.html", process=told, drawing=steps_diagram(told), dedent=dedent, operators=_MEANINGS)
