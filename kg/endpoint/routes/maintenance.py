"""Serves the routes that back up, export, prune, move and rebuild a store, and its metrics."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

from flask import Response, request
from msgspec import Meta

from kg.admin.export import write_quads
from kg.admin.moving.job import start_move
from kg.admin.moving.planning import Planner, files_naming
from kg.admin.pruning import erase_withdrawn, forget, old_runs, old_versions
from kg.api.maintenance import Embedding, ExportFormat, Moved, NewModel, NewMove, Prunable, Pruned, Pruning
from kg.api.schedule import ScheduledJobs
from kg.endpoint.responses import spooled_response
from kg.endpoint.routing import Call, Routes
from kg.explore.publishing.selection import Selection
from kg.index.meaning.model import Choice
from kg.ingest.describe.moved_rules import check_rules
from kg.ingest.describe.withholding import bases_of
from kg.model.errors import BadInput, KgError, NotFound

routes = Routes()
_EXPORTS = {
    "nquads": "application/n-quads",
    "dcat": "text/turtle",
    "dcat-ap": "text/turtle",
    "croissant": "application/ld+json",
    "schema-org": "application/ld+json",
}


@routes.add("POST", "/api/backup", "admin", 204)
def backup(call: Call, dir: str) -> Response:
    """Copy the store to a new folder on the server's machine."""
    if not dir.startswith("/") or "\0" in dir:
        raise BadInput(f"{dir!r} is not an absolute path", "Name a new folder on the server's machine.")
    call.services.back_up(Path(dir))
    return Response(status=204)


@routes.add("GET", "/api/schedule", "admin")
def schedule(call: Call) -> ScheduledJobs:
    """List the scheduled crawls and backups, with their last results."""
    call.services.settings()  # a fault in kg.toml is named
    return ScheduledJobs(call.services.schedule.listed())


@routes.add("GET", "/api/export", "read", gives=tuple(dict.fromkeys(_EXPORTS.values())))
def export(
    call: Call, format: ExportFormat = "nquads", dataset: str | None = None, catalog: str | None = None
) -> Response:
    """Export all that the caller may read as N-Quads; or describe its Datasets, one Catalog's or one, for others."""
    from kg.explore.publishing.formats import publish

    services, chosen = call.services, None
    if format != "nquads":
        services.writer.catch_up_for_reading()
        chosen = Selection(call.view, services.settings(), services.log.source, dataset, catalog)
    elif dataset is not None or catalog is not None:
        raise BadInput("N-Quads cannot be limited to a Dataset or a Catalog", "Choose another format, such as dcat-ap.")
    write = (
        partial(publish, chosen, format)
        if chosen
        else partial(write_quads, call.view, services.workers, services.folder)
    )
    return spooled_response(write, services.folder.run, _EXPORTS[format], "cannot write the export")


@routes.add("POST", "/api/prune", "admin")
def prune(call: Call, body: Pruning) -> Pruned:
    """Forget old runs, versions and events, and erase all that was withdrawn; or, in a dry run, count them."""
    services, before = call.services, datetime.now(UTC) - timedelta(seconds=body.older_than or 0)
    if body.only and body.older_than is None:
        raise BadInput("`only` needs an age", "Give one, as in --older-than 90d.")
    kinds = () if body.older_than is None else body.only or get_args(Prunable)
    runs = old_runs(call.view, before) if "runs" in kinds else set()
    versions = old_versions(call.view, before, runs) if "versions" in kinds else set()
    events = call.dispatcher.expire(before, body.dry_run) if "events" in kinds else 0
    if not body.dry_run:
        forget(services.writer, call.caller, runs)
        forget(services.writer, call.caller, versions)
        if "searches" in kinds:
            services.state.usage.forget_searches(before.timestamp())
        services.crawls.enforce_rules()
        erase_withdrawn(services.writer, services.quads, services.workers, services.state.database, services.indexes)
        services.changes.erase()
    return Pruned(runs=len(runs), versions=len(versions), events=events)


@routes.add("POST", "/api/move", "admin")
def move(call: Call, body: NewMove) -> Moved:
    """Say that a root, folder or file now lies elsewhere, and carry all that is known of it there."""
    services = call.services
    with services.state.crawls.lock, services.writer.lock:
        services.writer.catch_up()
        view = services.view()
        planner = Planner(view, services.indexes.paths, services.state.crawls)
        job, moved = planner.plan(body.old, body.new, overwrite=body.overwrite)
        known = (node.value for node in planner.located(moved.old))
        moved.warnings = check_rules(services.settings(), job.move, (bases_of(view), job.roots), known)
        moved.warnings += call.dispatcher.triggers.naming(job.move) + files_naming(services.folder, job.move)
        moved.dry_run = body.dry_run
        if not body.dry_run:
            start_move(services.writer, call.caller, job)
    return moved


@routes.add("POST", "/api/check/rebuild", "admin", 204)
def rebuild(call: Call) -> Response:
    """Make every index, and the rules' conclusions, anew from the graph."""
    call.services.writer.rebuild(indexes=True)
    call.services.indexes.meaning.discard()
    return Response(status=204)


@routes.add("GET", "/api/embedding", "admin")
def embedding(call: Call, wait: Annotated[float, Meta(ge=0, le=10)] = 0) -> Embedding:
    """Tell the model of search by meaning, and how many vectors are missing after waiting some seconds for them."""
    found, model = Embedding(), call.services.model
    try:
        if choice := model.choice:
            found.model, found.folder = choice.name, choice.folder
            found.waiting = call.services.indexes.meaning.fill(wait)
            found.fault = model.fault.cause if model.fault else None
    except KgError as error:
        found.fault = error.cause
    return found


@routes.add("PUT", "/api/embedding", "admin")
def put_embedding(call: Call, body: NewModel) -> Embedding:
    """Search by meaning from now on, with the model in a folder on the server's machine."""
    if not body.folder.startswith("/") or "\0" in body.folder:
        raise BadInput(f"{body.folder!r} is not an absolute path", "Name a folder on the server's machine.")
    call.services.indexes.meaning.choose(Choice(body.name or body.folder, body.folder))
    return embedding(call)


@routes.add("DELETE", "/api/embedding", "admin", 204)
def delete_embedding(call: Call) -> Response:
    """Search by words alone from now on, and delete the vectors."""
    call.services.indexes.meaning.choose(None)
    call.services.term_vectors.clear()
    return Response(status=204)


@routes.add("GET", "/metrics", "admin", gives=("text/plain",))
def metrics(call: Call) -> Response:
    """Return metrics in Prometheus's text format."""
    if (kept := request.environ.get("kg.metrics")) is None:
        raise NotFound("only a server keeps metrics", "Run `kg serve`.")
    return Response(kept.exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
