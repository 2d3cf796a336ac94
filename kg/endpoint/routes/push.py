"""Pushing a document, and tagging without one."""

import json
from contextlib import suppress

from flask import Response, request
from pyoxigraph import NamedNode

from kg.api.writes import Pushed, Tags
from kg.endpoint.negotiation import GRAPH_TYPES
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset, find_folder
from kg.index.paths import PathIndex
from kg.ingest.ontologies.extensions import check_extension, withdrawn_by
from kg.ingest.openlineage.events import looks_like_events, parse_events
from kg.ingest.openlineage.runs import commit_events
from kg.ingest.rdf.documents import parse_document
from kg.ingest.rdf.json_ld import CONTEXT_PATH, own_context
from kg.ingest.rdf.pushed import into_graph, name_for, pushed_change, refuse_reserved_graph, replacement, retraction
from kg.ingest.rdf.syntax import check_size
from kg.ingest.rdf.tags import tag_change
from kg.ingest.traces.documents import looks_like_traces, parse_traces
from kg.ingest.traces.runs import commit_traces
from kg.model.change import Change, Receipt
from kg.model.errors import BadInput, NotFound
from kg.model.notation import iri
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("POST", "/api/push", "write", takes=(*GRAPH_TYPES, "*/*"))
def push(
    call: Call,
    graph: str | None = None,
    name: str | None = None,
    base: str | None = None,
    replace: bool = False,
    retract: bool = False,
    dry_run: bool = False,
) -> Pushed:
    """Validate one RDF or PROV document, and store it whole or not at all."""
    check_size(request.content_length or 0, call.services.settings().push.max_mb)
    return push_document(call, request.get_data(), request.content_type, graph, name, base, replace, retract, dry_run)


def push_document(
    call: Call,
    content: bytes,
    media_type: str | None,
    graph: str | None,
    name: str | None,
    base: str | None = None,
    replace: bool = False,
    retract: bool = False,
    dry_run: bool = False,
) -> Pushed:
    if replace and (retract or not name):
        raise BadInput("`replace` needs a `name`, and excludes `retract`", "Name the document that is to be replaced.")
    if (target := None if graph is None else iri(graph)) is not None:
        refuse_reserved_graph(target)
    settings = call.services.settings()
    check_size(len(content), settings.push.max_mb)
    document = name or name_for(content)
    if looks_like_traces(content):
        if graph or replace or retract:
            raise BadInput("workflow traces add up and lie in no named graph", "Push them with no other option.")
        return _pushed(commit_traces(call.services.writer, call.caller, parse_traces(content), dry_run), [], document)
    if looks_like_events(content):
        if graph or replace or retract:
            raise BadInput("OpenLineage events add up and lie in no named graph", "Push them with no other option.")
        return _pushed(commit_events(call.services.writer, call.caller, parse_events(content), dry_run), [], document)
    if retract:
        receipt = call.services.writer.commit(
            call.caller, lambda view: retraction(view, document, target), dry_run=dry_run
        )
        return _pushed(receipt, [], document)
    parsed = parse_document(content, media_type, name=name, base=base, settings=settings, server=request.url_root)
    quads = into_graph(parsed.quads, target)
    if replace and not quads:
        raise BadInput("the document holds no statements to replace the old ones", "To take it back, retract it.")

    def draft(view: GraphView) -> Change:
        return replacement(view, document, target, quads) if replace else pushed_change(view, quads, [], document)

    warnings = parsed.warnings if quads else [*parsed.warnings, "the document holds no statements"]
    displaced = withdrawn_by(draft(call.view)) if replace else []
    warnings = [*warnings, *check_extension(call.view, quads, displaced, call.services.settings)]
    return _pushed(call.services.writer.commit(call.caller, draft, dry_run=dry_run), warnings, document)


@routes.add("POST", "/api/tag", "write")
def tag(call: Call, body: Tags) -> Pushed:
    """Set and remove the keywords, description, facets, domain and terms of a Dataset, a column or another entity."""
    warnings: list[str] = []
    receipt = call.services.writer.commit(
        call.caller,
        lambda view: tag_change(view, _entity(view, call.services.indexes.paths, body.dataset), body, warnings),
    )
    return _pushed(receipt, warnings)


@routes.add("GET", CONTEXT_PATH, "read")
def context(call: Call) -> Response:
    """The JSON-LD context that lets plain-looking JSON be pushed."""
    return Response(json.dumps({"@context": own_context()}, indent=1), mimetype="application/ld+json")


def _entity(view: GraphView, paths: PathIndex, name: str) -> NamedNode:
    with suppress(ValueError):
        if view.has(node := NamedNode(name)):
            return node
    try:
        return find_dataset(view, name)
    except NotFound:
        if folder := find_folder(view, paths, name):
            return folder
        raise


def _pushed(receipt: Receipt, warnings: list[str], document: str | None = None) -> Pushed:
    return Pushed(
        document=document,
        commit=receipt.number,
        added=receipt.added,
        removed=receipt.removed,
        warnings=[*warnings, *receipt.warnings],
    )
