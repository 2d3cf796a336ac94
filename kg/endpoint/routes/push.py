"""Takes pushed metadata: documents, tags, terms of outside ontologies, OpenLineage events and workflow traces."""

import dataclasses
import gzip
import io
import json
import zlib
from functools import partial
from typing import TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
from flask import Response, request
from msgspec import Struct
from pyoxigraph import NamedNode

from kg.api.profile import NewRepresentation
from kg.api.traces import Inserted
from kg.api.writes import FetchedTerm, NoteEdit, Pushed, Tags
from kg.endpoint.responses import GRAPH_TYPES
from kg.endpoint.routing import Call, Routes
from kg.explore.documents.misses import near_misses, unreached
from kg.explore.names import as_iri, find_dataset, find_dataset_or_folder, find_successor, find_to_edit, names_part
from kg.explore.node_names import name_of_node
from kg.index.paths import PathIndex
from kg.ingest.ontologies.extensions import checked_extension, withdrawn_by
from kg.ingest.ontologies.terms import fetch_term
from kg.ingest.openlineage.events import looks_like_events, parse_events
from kg.ingest.openlineage.runs import commit_events
from kg.ingest.rdf.documents import parse_document
from kg.ingest.rdf.json_ld import CONTEXT_PATH, own_context
from kg.ingest.rdf.pushed import (
    document_name,
    into_graph,
    name_for,
    pushed_change,
    refuse_reserved_graph,
    replacement,
    retraction,
)
from kg.ingest.rdf.syntax import check_size
from kg.ingest.rdf.table_paths import resolve_table_paths
from kg.ingest.rdf.tags import tag_change
from kg.ingest.records.elements import expand
from kg.ingest.records.regions import representation_change
from kg.ingest.traces.documents import looks_like_traces, parse_traces
from kg.ingest.traces.runs import commit_traces
from kg.model.change import Change, Receipt
from kg.model.errors import BadInput, TooLarge, UnsupportedFormat
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.feeds import heir_in_feed
from kg.store.graph.view import GraphView

routes = Routes()
Edit = TypeVar("Edit", bound=NoteEdit)
_LARGEST_EVENTS = 64 << 20
_FORM = "application/x-www-form-urlencoded"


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
    expects_known: bool = False,
) -> Pushed:
    """Push a document. Notes may come before their data, so only `expects_known` warns of all that reach nothing."""
    if replace and (retract or not name):
        raise BadInput("`replace` needs a `name`, and excludes `retract`", "Name the document that is to be replaced.")
    if (target := None if graph is None else iri(graph)) is not None:
        refuse_reserved_graph(target)
    settings = call.services.settings()
    check_size(len(content), settings.push.max_mb)
    document = document_name(call.view, name) if name else name_for(content)
    if looks_like_traces(content):
        if graph or replace or retract:
            raise BadInput("workflow traces add up and lie in no named graph", "Push them with no other option.")
        return _pushed(commit_traces(call.services.writer, call.caller, parse_traces(content), dry_run), [], document)
    if looks_like_events(content):
        if graph or replace or retract:
            raise BadInput("OpenLineage events add up and lie in no named graph", "Push them with no other option.")
        return _pushed(commit_events(call.services.writer, call.caller, parse_events(content), dry_run), [], document)
    if retract:
        receipt = call.commit(lambda view: retraction(view, document, target), dry_run=dry_run)
        return _pushed(receipt, [], document)
    parsed = parse_document(content, media_type, name=name, base=base, settings=settings, server=request.url_root)
    quads = into_graph(resolve_table_paths(call.view, parsed.quads), target)
    if replace and not quads:
        raise BadInput("the document holds no statements to replace the old ones", "To take it back, retract it.")

    def build(view: GraphView) -> Change:
        return replacement(view, document, target, quads) if replace else pushed_change(view, quads, [], document)

    def checked(view: GraphView) -> Change:
        change = build(view)
        paths, added = call.services.indexes.paths, change.document.added if change.document else ()
        change.warnings += near_misses(view, paths, added)
        change.warnings += unreached(view, paths, added) if expects_known else []
        return change

    warnings = parsed.warnings if quads else [*parsed.warnings, "the document holds no statements"]
    displaced = withdrawn_by(build(call.view)) if replace else []
    view_now = partial(call.services.view, call.caller)
    with checked_extension(view_now, quads, displaced, call.services.settings) as unchecked:
        return _pushed(call.commit(checked, dry_run=dry_run), [*warnings, *unchecked], document)


@routes.add("POST", "/api/tag", "write")
def tag(call: Call, body: Tags, dry_run: bool = False) -> Pushed:
    """Set and remove the notes of a Dataset, a column or another entity: description, owners, status and the rest.

    `personal` marks a column. To mark it as not personal is to agree that its values are published.
    """
    warnings: list[str] = []
    if body.personal is False:
        call.caller = dataclasses.replace(call.caller, publishes=True)
    paths, tagged = call.services.indexes.paths, list[str]()

    def build(view: GraphView) -> Change:
        entity = _entity(view, paths, body, warnings)
        tagged.append(name_of_node(view, entity))
        return tag_change(view, entity, with_successor(view, paths, body), warnings)

    return msgspec.structs.replace(_pushed(call.commit(build, dry_run), warnings), tagged=tagged[-1])


def with_successor(view: GraphView, paths: PathIndex, tags: Edit) -> Edit:
    """Turn the name of a successor into its IRI."""
    if tags.successor is None:
        return tags
    return msgspec.structs.replace(tags, successor=find_successor(view, paths, tags.successor).value)


@routes.add("POST", "/api/representations", "write")
def represent(call: Call, body: NewRepresentation) -> Pushed:
    """Record a Representation of a Dataset's current version, with the transformation that makes it."""
    receipt = call.commit(lambda view: representation_change(view, find_dataset(view, body.dataset), body))
    return _pushed(receipt, [])


@routes.add("GET", CONTEXT_PATH, "read")
def context(call: Call) -> Response:
    """Return the JSON-LD context that lets plain-looking JSON be pushed."""
    return Response(json.dumps({"@context": own_context()}, indent=1), mimetype="application/ld+json")


def _entity(view: GraphView, paths: PathIndex, tags: Tags, warnings: list[str]) -> NamedNode:
    name = tags.dataset
    for node in map(view.forwarding().node, as_iri(name)):
        if not view.has(node, RDF.type) and (heir := heir_in_feed(view, node)):
            if iris.owner_of(node) != node:
                return heir
        elif view.has(node, RDF.type, KG.DataUnit):
            if tags.column is None:
                return node
        elif view.has(node):
            return node
    if tags.column is None:
        return find_to_edit(view, paths, name)
    if names_part(view, name, dataset := find_dataset_or_folder(view, paths, name)):
        warnings.append(f"a column belongs to the whole feed, so this applies to every file of {dataset}")
    return dataset


def _pushed(receipt: Receipt, warnings: list[str], document: str | None = None) -> Pushed:
    return Pushed(
        document=document,
        commit=receipt.number,
        added=receipt.added,
        removed=receipt.removed,
        warnings=[*warnings, *receipt.warnings],
    )


@routes.add("POST", "/api/term", "admin")
def post_term(call: Call, term: str) -> FetchedTerm:
    """Fetch a term's labels and superclasses from the configured endpoint, and keep them."""
    return fetch_term(call.services.writer, call.services.workers, call.caller, expand(term))


class Accepted(Struct):
    events: int
    warnings: list[str]


# OpenLineage's HTTP transport posts here by default.
@routes.add("POST", "/api/v1/lineage", "write")
def post_lineage(call: Call) -> Response:
    """Take one OpenLineage event, or an array of them, as JSON that may be gzipped."""
    events = parse_events(_events_body())
    receipt = commit_events(call.services.writer, call.caller, events)
    return Response(msgspec.json.encode(Accepted(len(events), receipt.warnings)), 201, mimetype="application/json")


@routes.add("POST", "/api/v1/lineage/batch", "write")
def post_lineage_batch(call: Call) -> Response:
    """Take an array of OpenLineage events. All are stored, or none."""
    content = _events_body()
    events = [] if b"".join(content[:64].split()) == b"[]" else parse_events(content)
    warnings = commit_events(call.services.writer, call.caller, events).warnings if events else []
    summary = {"received": len(events), "successful": len(events), "failed": 0, "retriable": 0, "non_retriable": 0}
    answer = {"status": "success", "summary": summary, "failed_events": [], "warnings": warnings}
    return Response(msgspec.json.encode(answer), mimetype="application/json")


def _events_body() -> bytes:
    content, encoding = request.get_data(), (request.content_encoding or "identity").lower()
    if encoding in ("gzip", "x-gzip"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_LARGEST_EVENTS + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadInput(f"the request's body is not gzip: {error}", "Check `Content-Encoding`.") from error
    elif encoding != "identity":
        raise UnsupportedFormat(f"this route does not take the encoding {encoding!r}", "Send it plain or as gzip.")
    if len(content) > _LARGEST_EVENTS:
        raise TooLarge(f"the events are larger than {_LARGEST_EVENTS >> 20} MiB", "Send fewer at a time.")
    return content


# dispel4py posts its traces here.
@routes.add("POST", "/workflowexecutions/insert", "write", takes=(_FORM, "multipart/form-data", "application/json"))
def insert_traces(call: Call) -> Inserted:
    """Take S-PROV traces: a JSON array, as the body or as the form field `prov`."""
    limit = call.services.settings().push.max_mb
    check_size(request.content_length or 0, limit)
    traces = parse_traces(_traces_body(limit))
    return Inserted(len(traces), commit_traces(call.services.writer, call.caller, traces).warnings)


def _traces_body(max_mb: int) -> bytes:
    if request.mimetype == "multipart/form-data":
        request.max_form_memory_size = max_mb << 20
        content = request.files["prov"].read() if "prov" in request.files else request.form.get("prov", "").encode()
    else:
        content = request.get_data()
        # Several clients call any body a form.
        if request.mimetype == _FORM and not content.lstrip().startswith((b"[", b"{")):
            field = next((pair[5:] for pair in content.split(b"&") if pair.startswith(b"prov=")), b"")
            content = unquote_to_bytes(field.replace(b"+", b" "))
    if not content.strip():
        raise BadInput("the request holds no traces", "Send a JSON array as the body, or as the form field `prov`.")
    return content
