"""Shows the report of personal columns."""

from flask import Response

from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.paging import paged
from kg.endpoint.web.rendering import render
from kg.endpoint.web.search import Page
from kg.explore.personal import by_catalog, explained

routes = Routes()
_ROWS = 100


@routes.add("GET", "/personal", "read")
def report(call: Call, catalog: str | None = None, page: Page = 1) -> Response:
    every = by_catalog(call.view, catalog)
    rows = paged([column for columns in every.values() for column in columns], page, _ROWS)
    shown = explained(call.view, call.services.explainer, rows.shown).by_catalog()
    return render(call, "personal.html", catalogs=shown, every=every, rows=rows, catalog=catalog)
