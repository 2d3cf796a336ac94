"""Issuing and revoking tokens. The keyring decides who may, since a Catalog's administrator may too."""

from kg.api.access import Grant, Issued, Tokens
from kg.endpoint.routing import Call, Routes
from kg.model.errors import Forbidden
from kg.store.state.tokens import TokenStore

routes = Routes()


@routes.add("POST", "/api/tokens", "write", 201)
def create_token(call: Call, body: Grant) -> Issued:
    """Issue a token. This is the only time that it is shown."""
    return _tokens(call).issue(call.caller, body, frozenset(call.view.catalogs().definitions()))


@routes.add("GET", "/api/tokens", "write")
def list_tokens(call: Call) -> Tokens:
    """List the tokens that the caller administers, without their secrets."""
    return Tokens(_tokens(call).listed(call.caller))


@routes.add("DELETE", "/api/tokens", "write")
def revoke_token(call: Call, name: str) -> Tokens:
    """Revoke one token by its id, or all of a user's by name."""
    return Tokens(_tokens(call).revoke(call.caller, name))


def _tokens(call: Call) -> TokenStore:
    if not (call.caller.admin or call.caller.administers):
        raise Forbidden("tokens are for administrators to manage", "Ask an administrator.")
    return call.services.state.tokens
