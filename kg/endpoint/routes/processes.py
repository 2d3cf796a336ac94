"""Processes, and the questions that lead to reusing one."""

from typing import Annotated

from msgspec import Meta

from kg.api.processes import Processes, ProcessProfile, Products
from kg.endpoint.routing import Call, Routes
from kg.explore.process_profile import profile_process
from kg.explore.processes import find_process, find_source, list_processes, made_from

routes = Routes()
Limit = Annotated[int, Meta(ge=1)]


@routes.add("GET", "/api/processes", "read")
def processes(
    call: Call,
    q: str = "",
    operator: tuple[str, ...] = (),
    reads: tuple[str, ...] = (),
    writes: tuple[str, ...] = (),
    joins: tuple[str, ...] = (),
    limit: Limit = 100,
) -> Processes:
    """List the processes that have all the words and Operators, and that read, write and join the Datasets named."""
    read, written, joined = ([find_source(call.view, name) for name in names] for names in (reads, writes, joins))
    return list_processes(call.view, q, operator, read, written, joined, limit)


@routes.add("GET", "/api/process", "read")
def process(call: Call, process: str, limit: Limit = 20) -> ProcessProfile:
    """Describe a process, named by IRI or by name, with its Steps, code, authors, Datasets and latest runs."""
    return profile_process(call.view, find_process(call.view, process), limit)


@routes.add("GET", "/api/processes/made-from", "read")
def products(call: Call, dataset: str) -> Products:
    """List the Datasets made directly from a Dataset or Source, each with the processes that make it."""
    return made_from(call.view, find_source(call.view, dataset))
