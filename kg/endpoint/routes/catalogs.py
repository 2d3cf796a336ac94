"""Catalogs."""

from kg.api.catalogs import Catalog, CatalogChange, Catalogs
from kg.endpoint.routing import Call, Routes
from kg.explore.catalogs import find_catalog, list_catalogs
from kg.ingest import catalogs as defining

routes = Routes()


@routes.add("GET", "/api/catalogs", "read")
def catalogs(call: Call) -> Catalogs:
    """The Catalogs that the caller may read, with their directories, requirements and Facets."""
    return Catalogs(list_catalogs(call.view))


@routes.add("POST", "/api/catalogs", "admin", 201)
def create_catalog(call: Call, name: str, body: CatalogChange) -> Catalog:
    """Create a Catalog, and move the metadata of its directories into it."""
    defining.create_catalog(call.services.writer, call.services.state.tokens, call.caller, name, body)
    return find_catalog(call.view, name)


@routes.add("PATCH", "/api/catalogs", "admin")
def change_catalog(call: Call, name: str, body: CatalogChange) -> Catalog:
    """Add and remove a Catalog's directories, requirements and Facets, or open it to the public."""
    defining.change_catalog(call.services.writer, call.caller, name, body)
    return find_catalog(call.view, name)


@routes.add("DELETE", "/api/catalogs", "admin")
def remove_catalog(call: Call, name: str) -> Catalogs:
    """Remove a Catalog, whose metadata goes to the Catalog around it. Lists those that remain."""
    defining.remove_catalog(call.services.writer, call.caller, name)
    return catalogs(call)
