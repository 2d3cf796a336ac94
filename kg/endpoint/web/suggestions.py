"""Takes the verdicts that are given on the tab of suggested terms."""

from flask import Response

from kg.api.suggestions import Review, Verdict
from kg.endpoint.routes.suggestions import review
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import see
from kg.endpoint.web.search import Page

routes = Routes()


@routes.add("POST", "/suggestions", "write")
def review_term(
    call: Call,
    iri: str,
    term: str,
    verdict: Verdict,
    column: str | None = None,
    namesakes: bool = False,
    page: Page = 1,
) -> Response:
    done = review(call, Review(dataset=iri, column=column, term=term, verdict=verdict, namesakes=namesakes))
    shown = {
        "reviewed": verdict,
        "changed": len(done.changed),
        "partly": "true" if namesakes and done.warnings else None,
    }
    return see(url("/dataset", iri=iri, tab="terms", page=page if page > 1 else None, **shown))
