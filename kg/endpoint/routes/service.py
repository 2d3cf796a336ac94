"""What the server says of itself."""

from flask import Response
from msgspec import Struct

from kg.endpoint.negotiation import rdf_response
from kg.endpoint.routing import Call, Routes
from kg.model.ontology import ontology

routes = Routes()


class Health(Struct):
    status: str


@routes.add("GET", "/health", "open")
def health(call: Call) -> Health:
    """Whether the server is alive."""
    return Health("ok")


@routes.add("GET", "/ontology", "read")
def get_ontology(call: Call) -> Response:
    """The ontology, in any RDF format."""
    return rdf_response(ontology().triples)
