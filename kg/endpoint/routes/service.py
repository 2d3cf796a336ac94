"""Serves the server's health, its ontology and shapes, and the OpenAPI description."""

from typing import Any, cast

from flask import Response
from msgspec import Struct
from pyoxigraph import Triple

from kg.endpoint.openapi import describe_api
from kg.endpoint.responses import rdf_response
from kg.endpoint.routing import Call, Routes
from kg.rdf.ontology import ontology

routes = Routes()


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


@routes.add("GET", "/shapes", "read")
def get_shapes(call: Call) -> Response:
    """Return the SHACL shapes in force, the store's own included, in any RDF format."""
    return rdf_response(Triple(*cast(Any, fact)) for fact in call.services.validator.shapes(call.view).facts)


@routes.add("GET", "/api/openapi.json", "read")
def get_openapi(call: Call) -> dict[str, Any]:
    """Return this description, in OpenAPI 3.1."""
    from kg.endpoint.routes import ROUTES  # which holds this route too

    return describe_api(ROUTES)
