"""Lists the web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import (
    admin,
    assets,
    dataset,
    editing,
    finding,
    lineage,
    model,
    processes,
    push,
    query,
    resource,
    runs,
    sign_in,
    why,
)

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
    *finding.routes,
    *dataset.routes,
    *editing.routes,
    *why.routes,
)
