"""Serves the SPARQL 1.1 Graph Store Protocol. `?graph=IRI`, `?default` or a URL under /store/ names a graph."""

from dataclasses import replace
from urllib.parse import quote
from uuid import uuid4

import msgspec
from flask import Response, request
from pyoxigraph import DefaultGraph, NamedNode, Quad

from kg.api.writes import Written
from kg.endpoint.responses import GRAPH_TYPES, rdf_response
from kg.endpoint.routing import Call, Routes
from kg.ingest.graph_store import delete_graph, read_graph, write_graph
from kg.ingest.rdf.documents import parse_document
from kg.ingest.rdf.skolem import unskolemise
from kg.model.errors import BadInput
from kg.model.graphs import Graph
from kg.model.notation import iri

routes = Routes()
_NAMING = ("graph", "default")
_MULTIPART = "multipart/form-data"


@routes.add("GET", "/store", "read", gives=GRAPH_TYPES, reads=_NAMING)
def get_graph(call: Call, name: str = "") -> Response:
    """Return the triples of a graph; for the default graph, those that were pushed."""
    return rdf_response(quad.triple for quad in unskolemise(read_graph(call.view, _graph(name))))


@routes.add("PUT", "/store", "write", takes=GRAPH_TYPES, reads=_NAMING)
def put_graph(call: Call, name: str = "") -> Response | Written:
    """Replace a graph. The status is 201 if it is new."""
    return _write(call, _graph(name), replacing=True)


@routes.add("POST", "/store", "write", takes=(*GRAPH_TYPES, _MULTIPART), reads=_NAMING)
def post_graph(call: Call, name: str = "") -> Response | Written:
    """Add to a graph. If none is named, make one and give its IRI in `Location`."""
    if name or request.args:
        return _write(call, _graph(name), replacing=False)
    return _write(call, iri(f"{request.base_url}/{uuid4().hex}"), replacing=False)


@routes.add("DELETE", "/store", "write", reads=_NAMING)
def remove_graph(call: Call, name: str = "") -> Written:
    """Delete a graph."""
    return delete_graph(call.services.writer, call.caller, _graph(name))


routes.extend([replace(route, path="/store/<path:name>", reads=()) for route in routes])


def _graph(name: str) -> Graph:
    named: list[Graph] = [iri(each) for each in request.args.getlist("graph")]
    named += [DefaultGraph()] if "default" in request.args else []
    named += [iri(f"{request.url_root}store/{quote(name)}")] if name else []
    if len(named) != 1:
        raise BadInput(f"the request names {len(named)} graphs", "Name one, with ?graph=IRI or ?default.")
    return named[0]


def _write(call: Call, graph: Graph, replacing: bool) -> Response | Written:
    base = graph.value if isinstance(graph, NamedNode) else request.base_url
    quads: list[Quad] = []
    warnings: list[str] = []
    for name, media, content in _parts():
        document = parse_document(
            content, media, name=name, base=base, settings=call.services.settings(), server=request.url_root
        )
        quads += document.quads
        warnings += document.warnings
    written, was_empty = write_graph(call.services.writer, call.caller, graph, quads, replacing)
    written.warnings += warnings
    if not (was_empty and quads):
        return written
    headers = {"Location": graph.value} if isinstance(graph, NamedNode) else {}
    return Response(msgspec.json.encode(written), 201, headers, mimetype="application/json")


def _parts() -> list[tuple[str | None, str | None, bytes]]:
    if request.mimetype != _MULTIPART:
        return [(None, request.content_type, request.get_data())]
    if request.form or not request.files:
        raise BadInput("each part of the form must be a file", "Give each a file name, as `curl -F f=@FILE` does.")
    return [(file.filename or field, file.content_type, file.read()) for field, file in request.files.items(multi=True)]
