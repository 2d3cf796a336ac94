"""Lists the web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import (
    access,
    account,
    dataset,
    editing,
    glossary,
    lineage,
    notes,
    personal,
    push,
    query,
    rendering,
    resource,
    search,
    sign_in,
    suggestions,
)

PAGES = (
    *rendering.routes,
    *sign_in.routes,
    *account.routes,
    *access.routes,
    *lineage.routes,
    *query.routes,
    *resource.routes,
    *push.routes,
    *search.routes,
    *dataset.routes,
    *editing.routes,
    *glossary.routes,
    *notes.routes,
    *suggestions.routes,
    *personal.routes,
)
