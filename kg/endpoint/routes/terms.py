"""Terms of outside ontologies."""

from kg.api.writes import FetchedTerm
from kg.endpoint.routing import Call, Routes
from kg.ingest.ontologies.terms import fetch_term
from kg.ingest.records.elements import expand

routes = Routes()


@routes.add("POST", "/api/term", "admin")
def post_term(call: Call, term: str) -> FetchedTerm:
    """Fetch a term's labels and superclasses from the configured endpoint, and keep them."""
    return fetch_term(call.services.writer, call.caller, expand(term))
