"""Every route. Each parses, calls and renders."""

from kg.endpoint.routes import crawl, datasets, service, sparql

ROUTES = (
    *service.routes,
    *sparql.routes,
    *crawl.routes,
    *datasets.routes,
)
