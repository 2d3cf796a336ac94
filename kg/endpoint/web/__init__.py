"""Lists the web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import (
    access,
    dataset,
    editing,
    glossary,
    lineage,
    personal,
    push,
    query,
    rendering,
    resource,
    search,
    suggestions,
)

PAGES = (
    *rendering.routes,
    *access.routes,
    *lineage.routes,
    *query.routes,
    *resource.routes,
    *push.routes,
    *search.routes,
    *dataset.routes,
    *editing.routes,
    *glossary.routes,
    *suggestions.routes,
    *personal.routes,
)
