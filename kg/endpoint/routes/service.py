"""Serves the server's health, its ontology and shapes, and the OpenAPI description."""

from collections.abc import Callable
from typing import Any, cast

from flask import Response, request
from msgspec import Struct
from pyoxigraph import RdfFormat, Triple, serialize

from kg.endpoint.openapi import describe_api
from kg.endpoint.responses import rdf_response
from kg.endpoint.routing import Call, Routes
from kg.explore.contracts.shapes import contract_shapes
from kg.explore.publishing.void import describe_void
from kg.rdf.ontology import ontology
from kg.rdf.vocabulary import PREFIXES

routes = Routes()
_FILES = {"owl": RdfFormat.RDF_XML, "ttl": RdfFormat.TURTLE, "jsonld": RdfFormat.JSON_LD}


class Health(Struct):
    status: str


@routes.add("GET", "/health", "open")
def health(call: Call) -> Health:
    """Tell whether the server is alive."""
    return Health("ok")


@routes.add("GET", "/ontology", "read")
def get_ontology(call: Call) -> Response:
    """Return the ontology, in any RDF format."""
    return rdf_response(ontology().triples)


def _as_file(format: RdfFormat) -> Callable[[Call], Response]:
    def get_ontology_file(call: Call) -> Response:
        """Return the ontology in the format of the extension, whatever `Accept` says. It is the same in every store."""
        return Response(serialize(ontology().triples, format=format, prefixes=PREFIXES), mimetype=format.media_type)

    return get_ontology_file


for _extension, _format in _FILES.items():
    routes.add("GET", f"/ontology.{_extension}", "open", gives=(_format.media_type,))(_as_file(_format))


@routes.add("GET", "/shapes", "read")
def get_shapes(call: Call) -> Response:
    """Return the SHACL shapes in force, the store's own included, and those of contracts, in any RDF format."""
    in_force = (Triple(*cast(Any, fact)) for fact in call.services.validator.shapes(call.view).facts)
    return rdf_response([*in_force, *contract_shapes(call.view)])


@routes.add("GET", "/.well-known/void", "read")
def get_void(call: Call) -> Response:
    """Describe in VoID what the caller may read, and where to query it, in any RDF format."""
    settings = call.services.settings()
    server = (settings.network.public_url or request.host_url).rstrip("/")
    return rdf_response(describe_void(call.view, settings.publish, server))


@routes.add("GET", "/api/openapi.json", "read")
def get_openapi(call: Call) -> dict[str, Any]:
    """Return this description, in OpenAPI 3.1."""
    from kg.endpoint.routes import ROUTES  # which holds this route too

    return describe_api(ROUTES)
