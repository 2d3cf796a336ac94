"""Serves lineage graphs, their exports, and the questions that lineage answers."""

import msgspec
from flask import Response

from kg.api.lineage import (
    NODES,
    CanonicalDatasets,
    Direction,
    Impact,
    Lineage,
    LineageFormat,
    OperationReports,
    QualityReport,
    Reruns,
    TrustReport,
)
from kg.endpoint.routing import Call, Limit, Routes
from kg.explore.lineage import operations, reports, walk
from kg.explore.lineage.export import MEDIA_TYPES, export
from kg.explore.lineage.impact import impact as impact_of
from kg.explore.lineage.roots import parse_moment
from kg.explore.lineage_roots import find_root
from kg.model.errors import BadInput
from kg.model.settings import Count

routes = Routes()
_THOROUGH = 10_000


@routes.add("GET", "/api/lineage", "read")
def lineage(
    call: Call,
    dataset: str,
    direction: Direction = "up",
    depth: Count | None = None,
    column: str | None = None,
    as_of: str | None = None,
    limit: Limit = NODES,
) -> Lineage:
    """Trace what a Dataset, a version or a column was made from, or what was made from it."""
    moment = parse_moment(as_of) if as_of else None
    root = find_root(call.view, dataset, column, moment)
    return walk.lineage(call.view, root, direction, depth, limit, moment)


@routes.add("GET", "/api/lineage/export", "read", gives=tuple(MEDIA_TYPES.values()))
def exported(
    call: Call,
    dataset: str,
    format: LineageFormat,
    direction: Direction = "up",
    depth: Count | None = None,
    column: str | None = None,
    as_of: str | None = None,
    limit: Limit = _THOROUGH,
) -> Response:
    """Export a lineage graph as a document. The header `Kg-Truncated` says whether the limit left something out."""
    graph = lineage(call, dataset, direction, depth, column, as_of, limit)
    headers = {"Kg-Truncated": msgspec.json.encode(graph.truncated).decode()}
    return Response(export(call.view, graph, format), mimetype=MEDIA_TYPES[format], headers=headers)


@routes.add("GET", "/api/prov/forward/<node>/<step>", "read")
def forward(call: Call, node: str, step: Count, limit: Limit = NODES) -> Lineage:
    """Return the provenance graph that originates from the node with this id."""
    return lineage(call, node, "down", step, limit=limit)


@routes.add("GET", "/api/prov/backward/<node>/<step>", "read")
def backward(call: Call, node: str, step: Count, limit: Limit = NODES) -> Lineage:
    """Return the provenance graph that leads to the node with this id."""
    return lineage(call, node, "up", step, limit=limit)


@routes.add("GET", "/api/lineage/quality", "read")
def quality(call: Call, dataset: str, limit: Limit = _THOROUGH) -> QualityReport:
    """Report where quality dropped, along the pipeline behind a Dataset and over its versions."""
    return reports.quality(call.view, find_root(call.view, dataset), limit)


@routes.add("GET", "/api/lineage/trust", "read")
def trust(call: Call, dataset: str, limit: Limit = _THOROUGH) -> TrustReport:
    """List the Sources and Agents behind a version, and the least trusted of them."""
    return reports.trust(call.view, reports.history_of(call.view, find_root(call.view, dataset), limit), limit)


@routes.add("GET", "/api/lineage/reruns", "read")
def to_run_again(call: Call, dataset: str) -> Reruns:
    """List the Operations that must run again, in order, to bring a Dataset up to date."""
    return Reruns(operations.reruns(call.view, find_root(call.view, dataset)))


@routes.add("GET", "/api/lineage/impact", "read")
def impact(call: Call, dataset: str, column: str | None = None, limit: Limit = _THOROUGH) -> Impact:
    """List what a change to a Dataset or to one column affects, with the owners."""
    return impact_of(call.view, find_root(call.view, dataset, column), limit)


@routes.add("GET", "/api/lineage/canonical", "read")
def canonical(call: Call, limit: Limit = 20) -> CanonicalDatasets:
    """List the Datasets that the most others are directly made from."""
    return CanonicalDatasets(reports.canonical(call.view, limit))


@routes.add("GET", "/api/lineage/operations", "read")
def runs(
    call: Call, id: str | None = None, dataset: str | None = None, failed: bool = False, limit: Limit = 20
) -> OperationReports:
    """Find runs by outside id, by a Dataset that they read or wrote, or by failure, with all that went into them."""
    if id is None and dataset is None and not failed:
        raise BadInput("no condition on the runs was given", "Give an id or a dataset, or ask for the failed ones.")
    return operations.operations(
        call.view, id, None if dataset is None else find_root(call.view, dataset), failed, limit
    )
