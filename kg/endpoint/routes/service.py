"""What the server says of itself."""

from typing import Any, cast

from flask import Response
from msgspec import Struct
from pyoxigraph import Triple

from kg.endpoint.negotiation import rdf_response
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
