"""Lists the web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import admin, dataset, editing, lineage, push, query, rendering, resource, search, sign_in

PAGES = (
    *rendering.routes,
    *sign_in.routes,
    *lineage.routes,
    *query.routes,
    *resource.routes,
    *push.routes,
    *admin.routes,
    *search.routes,
    *dataset.routes,
    *editing.routes,
)
