"""Shows the glossary, and a page for each of its terms."""

from flask import Response

from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.rendering import render
from kg.endpoint.web.search import Page
from kg.explore.glossary import list_terms, profile_term

routes = Routes()
_ROWS = 100


@routes.add("GET", "/glossary", "read")
def glossary(call: Call, q: str = "", page: Page = 1) -> Response:
    terms = list_terms(call.view, q, _ROWS, (page - 1) * _ROWS)
    return render(call, "glossary.html", terms=terms, q=q, page=page, pages=-(-terms.total // _ROWS))


@routes.add("GET", "/glossary/term", "read")
def term(call: Call, iri: str, page: Page = 1) -> Response:
    """Show a term, which may also be given by its label or a synonym."""
    found = profile_term(call.view, iri, _ROWS, (page - 1) * _ROWS)
    return render(call, "glossary_term.html", term=found, page=page, pages=-(-found.total // _ROWS))
