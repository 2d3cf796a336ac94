"""Advice for orchestrators: MOSES Table 4."""

from typing import Annotated

from msgspec import Meta

from kg.api.advice import Fitness, Resources, UsualProcesses
from kg.endpoint.routing import Call, Routes
from kg.explore.advice.fitness import fitness
from kg.explore.advice.resources import resources
from kg.explore.advice.usual import usual_processes
from kg.explore.lineage.roots import find_root
from kg.explore.processes import find_process
from kg.model.settings import Count

routes = Routes()
Amount = Annotated[float, Meta(ge=0, le=1e12)]


@routes.add("GET", "/api/orchestration/operation_type", "read")
def operation_types(call: Call, dataset: str) -> UsualProcesses:
    """List the processes most used on data of this Dataset's object type, with their usual parameters."""
    return usual_processes(call.view, find_root(call.view, dataset))


@routes.add("GET", "/api/orchestration/operation_type/<node_id>", "read")
def operation_types_of_node(call: Call, node_id: str) -> UsualProcesses:
    """List the processes most used on data of a node's object type, by the id that /api/node gives."""
    return operation_types(call, node_id)


@routes.add("GET", "/api/orchestration/scope", "read")
def scope(
    call: Call,
    dataset: str,
    min_trust: Amount | None = None,
    min_quality: Amount | None = None,
    max_age: Amount | None = None,
) -> Fitness:
    """Tell whether a Dataset's current Object, or a named version, is fit to process. `max_age` is in seconds."""
    return fitness(call.view, find_root(call.view, dataset), min_trust, min_quality, max_age)


@routes.add("GET", "/api/orchestration/resources", "read")
def needs(call: Call, process: str, dataset: tuple[str, ...] = (), size: Count | None = None) -> Resources:
    """Estimate what a run of a process will need, for these input Datasets or for `size` bytes of input."""
    inputs = [find_root(call.view, name) for name in dataset]
    return resources(call.view, find_process(call.view, process), inputs, size)
