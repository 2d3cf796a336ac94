"""Every route. Each parses, calls and renders."""

from kg.endpoint.routes import crawl, datasets, push, service, sparql

ROUTES = (
    *service.routes,
    *sparql.routes,
    *crawl.routes,
    *datasets.routes,
    *push.routes,
)
