"""The web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import admin, assets, lineage, model, processes, push, query, resource, runs, sign_in

PAGES = (
    *assets.routes,
    *sign_in.routes,
    *lineage.routes,
    *processes.routes,
    *runs.routes,
    *query.routes,
    *resource.routes,
    *push.routes,
    *model.routes,
    *admin.routes,
)
