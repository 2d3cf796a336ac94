"""Lists the routes of the API. Each parses, calls and renders."""

from kg.endpoint.routes import (
    access,
    datasets,
    dbt,
    discovery,
    documents,
    events,
    graph_store,
    inference,
    lineage,
    maintenance,
    processes,
    push,
    records,
    registry,
    service,
    sparql,
)

ROUTES = (
    *service.routes,
    *sparql.routes,
    *graph_store.routes,
    *records.routes,
    *access.routes,
    *registry.routes,
    *datasets.routes,
    *push.routes,
    *documents.routes,
    *dbt.routes,
    *events.routes,
    *maintenance.routes,
    *lineage.routes,
    *processes.routes,
    *discovery.routes,
    *inference.routes,
)
