"""Takes the verdicts that are given on the tab of suggested terms."""

from flask import Response

from kg.api.suggestions import Review, Verdict
from kg.endpoint.routes.suggestions import review
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import see
from kg.endpoint.web.search import Page
from kg.values.amounts import counted

routes = Routes()
_DONE = {"accept": "Accepted", "dismiss": "Dismissed", "restore": "Restored"}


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
    notice = f"{_DONE[verdict]} in {counted(len(done.changed), 'place')}."
    if namesakes and done.warnings:
        notice += " Namesakes that you may not write, or that have a verdict to the contrary, were left alone."
    return see(url("/dataset", iri=iri, tab="terms", page=page if page > 1 else None), notice)
