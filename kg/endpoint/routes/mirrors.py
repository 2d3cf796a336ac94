"""Serves what `kg mirror` copies to another triplestore, and lists the mirrors."""

from typing import IO

from flask import Response
from pyoxigraph import RdfFormat, serialize

from kg.api.mirrors import MirrorChanges, MirrorPosition, Mirrors, MirrorScope
from kg.endpoint import cookies
from kg.endpoint.responses import spooled_response
from kg.endpoint.routing import Call, Routes
from kg.events.mirroring import changes_after, scope_of, triples_of
from kg.model.caller import ANONYMOUS
from kg.model.errors import Unauthorized
from kg.model.notation import iri

routes = Routes()


@routes.add("GET", "/api/mirrors", "read")
def list_mirrors(call: Call) -> Mirrors:
    """List the caller's mirrors, or for an administrator all, with how far each is behind."""
    known = call.services.changes.mirrors()
    return Mirrors([each for each in known if call.caller.admin or each.user == call.caller.name])


@routes.add("GET", "/api/mirrors/scope", "read")
def scope(call: Call, catalog: tuple[str, ...] = ()) -> MirrorScope:
    """List the graphs that a mirror of some Catalogs holds, or one of all that the caller may read."""
    return scope_of(call.services.views, call.caller, catalog, call.services.log.source)


@routes.add("POST", "/api/mirrors/changes", "read")
def changes(call: Call, body: MirrorPosition, catalog: tuple[str, ...] = ()) -> MirrorChanges:
    """Confirm a mirror's cursor, and return what has changed since. From the first call on, changes are kept for it."""
    _require_user(call)
    services = call.services
    with services.writer.lock:
        after = services.changes.confirm(call.caller.name, body)
        found = changes_after(services.view(), services.changes, scope(call, catalog), after)
    services.quads.sync()  # a mirror must not hold what a power cut could undo here
    return found


@routes.add("GET", "/api/mirrors/graph", "read", gives=("application/n-triples",))
def whole_graph(call: Call, graph: str) -> Response:
    """Return one graph as it is stored. One that the caller may not read is empty."""
    name = iri(graph)

    def write(output: IO[bytes]) -> None:
        serialize(triples_of(call.view, name), output, RdfFormat.N_TRIPLES)

    response = spooled_response(write, call.services.folder.run, "application/n-triples", "cannot write out the graph")
    call.services.quads.sync()
    return response


@routes.add("DELETE", "/api/mirrors", "read", 204)
def forget_mirror(call: Call, name: str) -> Response:
    """Stop keeping changes for a mirror."""
    _require_user(call)
    with call.services.writer.lock:
        call.services.changes.remove(name, None if call.caller.admin else call.caller.name)
    return Response(status=204)


def _require_user(call: Call) -> None:
    if call.caller.name == ANONYMOUS:
        if not call.caller.admin:
            raise Unauthorized("a mirror needs a token", "Set KG_TOKEN to one that may read its Catalogs.")
        cookies.refuse_foreign_write()
