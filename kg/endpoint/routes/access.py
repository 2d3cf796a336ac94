"""Serves the routes that manage Catalogs, and the tokens that give access to them."""

from kg.api.access import Grant, Issued, Sessions, Tokens
from kg.api.catalogs import Catalog, CatalogChange, Catalogs
from kg.endpoint.routing import Call, Routes
from kg.explore.catalogs import find_catalog, list_catalogs
from kg.ingest import catalogs as defining

routes = Routes()


@routes.add("GET", "/api/catalogs", "read")
def catalogs(call: Call) -> Catalogs:
    """List the Catalogs that the caller may read, with their directories, requirements and Facets."""
    return Catalogs(list_catalogs(call.view))


@routes.add("POST", "/api/catalogs", "admin", 201)
def create_catalog(call: Call, name: str, body: CatalogChange) -> Catalog:
    """Create a Catalog, and move the metadata of its directories into it."""
    defining.create_catalog(call.services.writer, call.services.state.tokens, call.caller, name, body)
    return find_catalog(call.view, name)


@routes.add("PATCH", "/api/catalogs", "admin")
def change_catalog(call: Call, name: str, body: CatalogChange) -> Catalog:
    """Add and remove a Catalog's directories, requirements and Facets, or open it to the public."""
    defining.change_catalog(call.services.writer, call.services.state.tokens, call.caller, name, body)
    return find_catalog(call.view, name)


@routes.add("DELETE", "/api/catalogs", "admin")
def remove_catalog(call: Call, name: str, into: str | None = None) -> Catalogs:
    """Remove a Catalog, and list those that remain. Without `into`, it is refused if more people would see its data."""
    defining.remove_catalog(call.services.writer, call.services.state.tokens, call.caller, name, into)
    return catalogs(call)


@routes.add("POST", "/api/tokens", "account", 201)
def create_token(call: Call, body: Grant) -> Issued:
    """Issue a token with no more rights or life than the caller's. This is the only time that it is shown."""
    return call.services.state.tokens.issue(call.caller, body, frozenset(call.view.catalogs().definitions()))


@routes.add("GET", "/api/tokens", "account")
def list_tokens(call: Call) -> Tokens:
    """List the tokens that the caller holds or administers, without their secrets."""
    return Tokens(call.services.state.tokens.listed(call.caller))


@routes.add("DELETE", "/api/tokens", "account")
def revoke_token(call: Call, name: str, keep_issued: bool = False) -> Tokens:
    """Revoke a token by its id, or all of a user's, and those that they issued unless the caller takes these over."""
    revoked = call.services.state.tokens.revoke(call.caller, name, keep_issued)
    if keep_issued:
        call.dispatcher.deliveries.hand_over({token.id for token in revoked}, call.caller.token)
    return Tokens(revoked)


@routes.add("GET", "/api/sessions", "account")
def list_sessions(call: Call) -> Sessions:
    """List the browsers that are signed in as the caller, or as somebody whom the caller administers."""
    return Sessions(call.services.state.sessions.listed(call.caller))


@routes.add("DELETE", "/api/sessions", "account")
def end_session(call: Call, name: str) -> Sessions:
    """End a session by its id, or all of a user's."""
    return Sessions(call.services.state.sessions.end(call.caller, name))
