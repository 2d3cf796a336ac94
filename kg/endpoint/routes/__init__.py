"""Every route. Each parses, calls and renders."""

from kg.endpoint.routes import (
    crawl,
    datasets,
    elements,
    graph_store,
    inference,
    joins,
    openapi,
    openlineage,
    processes,
    push,
    regions,
    service,
    similar,
    sparql,
    terms,
    versions,
)

ROUTES = (
    *service.routes,
    *sparql.routes,
    *graph_store.routes,
    *elements.routes,
    *regions.routes,
    *terms.routes,
    *openapi.routes,
    *crawl.routes,
    *datasets.routes,
    *push.routes,
    *openlineage.routes,
    *joins.routes,
    *processes.routes,
    *similar.routes,
    *versions.routes,
    *inference.routes,
)
