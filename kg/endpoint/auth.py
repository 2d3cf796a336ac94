"""Authenticates the caller, and refuses writes from web pages of other sites."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response, request

from kg.endpoint import cookies
from kg.endpoint.routing import Access
from kg.model.caller import ANONYMOUS, Caller, local_user
from kg.model.errors import BadInput, Forbidden, KgError, Unauthorized
from kg.model.hosts import is_loopback
from kg.services import Services
from kg.store.state.tokens import SECRET_PREFIX

LOCAL = "kg.local"
"""Set in the WSGI environment of a request from the owner's own process or its owner-only socket."""
_PAUSE = 1800.0
_last_seen: WeakKeyDictionary[Services, dict[str, float]] = WeakKeyDictionary()


def admit(services: Services, access: Access) -> Caller:
    """Return the caller, if they may use a route of this kind. `commit` decides which Catalogs a write may change."""
    return replace(_identified(services, access), publishes=request.args.get("publish", "").lower() in ("true", "1"))


def _identified(services: Services, access: Access) -> Caller:
    if request.environ.get(LOCAL):
        return Caller(local_user(), admin=True)
    if not services.state.tokens.requires_auth:
        return _admit_to_open_server(access)
    public = services.views.public_catalogs()
    is_public = access == "open" or (access == "read" and bool(public))
    try:
        caller = _authenticated(services)
    except KgError:
        # A browser goes on sending a lapsed cookie, which must not shut it out of what is public.
        if access == "open" or (is_public and request.authorization is None):
            return Caller(ANONYMOUS, reads=public)
        raise
    if request.authorization is None:
        cookies.require_own_page()
    _note_sign_in(services, caller)
    _require(caller, access)
    return replace(caller, reads=caller.reads | public) if public else caller


def _authenticated(services: Services) -> Caller:
    """Return whoever the request's token, or else its session, stands for."""
    given, state = request.authorization, services.state
    if given is None:
        if session := cookies.read(cookies.SESSION):
            return state.sessions.authenticate(session)
        services.settings()  # a fault in kg.toml may be all that guards the store, so it is named
        raise Unauthorized("this needs a token", "Send one as `Authorization: Bearer TOKEN`, or set KG_TOKEN.")
    secret = ((given.token if given.type == "bearer" else given.password) or "").strip()
    if not secret.startswith(SECRET_PREFIX) and (sso := services.settings().sso):
        from kg.endpoint import oidc

        return state.tokens.accept_bearer(oidc.verify(sso, secret))
    return state.tokens.authenticate(secret)


def has_bearer() -> bool:
    return request.authorization is not None and request.authorization.type == "bearer"


def _note_sign_in(services: Services, caller: Caller) -> None:
    """Record a sign-in at the first request after a pause, since every request brings its token."""
    seen, now = _last_seen.setdefault(services, {}), time.monotonic()
    if now - seen.get(caller.name, -math.inf) > _PAUSE:
        services.state.usage.record(caller, "sign-in")
    seen[caller.name] = now


def _require(caller: Caller, access: Access) -> None:
    if access in ("open", "read"):
        return
    # A browser adds a remembered password to any page's request, but never a Bearer token.
    if not has_bearer():
        cookies.refuse_foreign_write()
    if not caller.admin and access == "admin":
        raise Forbidden("this is for administrators of the store", "Use an administrator's token.")
    if access == "write" and not (caller.admin or caller.writes):
        raise Forbidden(f"{caller.name} may only read", "Ask an administrator for write rights.")


def _admit_to_open_server(access: Access) -> Caller:
    if not is_loopback(request.remote_addr or "localhost"):
        cause = "a store with no tokens answers its own machine only"
        raise Forbidden(cause, "Run `kg token create` there.", page_remedy="Issue the first token there, under Admin.")
    # A page whose own name has been pointed at 127.0.0.1 would count as the same origin, but it cannot change Host.
    # Browsers ask no DNS for a name under `.localhost`, though other programs may.
    if not (is_loopback(name := _hostname(request.headers.get("Host", "localhost"))) or name.endswith(".localhost")):
        cause = f"this server does not answer to the name {request.headers.get('Host')!r}"
        raise Forbidden(cause, "Address it as localhost or 127.0.0.1; or guard it with `kg token create`.")
    if access not in ("open", "read"):
        cookies.refuse_foreign_write()
    return Caller(ANONYMOUS, admin=True)


def behind_proxy(services: Services, app: WSGIApplication) -> WSGIApplication:
    """Take the scheme and host from the settings, since anyone can send `X-Forwarded-*`."""

    def addressed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with suppress(BadInput):  # a fault in kg.toml is for the routes to report
            # An open server's only defence is the Host that it was really given.
            if services.state.tokens.requires_auth and (url := services.settings().network.public_url):
                environ["wsgi.url_scheme"], environ["HTTP_HOST"] = urlsplit(url)[:2]
        return app(environ, start_response)

    return addressed


def allow_origin(response: Response, origins: tuple[str, ...]) -> Response:
    """Add the CORS headers, if the request comes from an origin that the settings name."""
    origin = request.headers.get("Origin")
    if origins:
        response.vary.add("Origin")
    if origin and ("*" in origins or origin in (allowed.rstrip("/") for allowed in origins)):
        response.headers["Access-Control-Allow-Origin"] = origin
        if request.method == "OPTIONS":
            response.headers["Access-Control-Allow-Methods"] = response.headers.get("Allow", "GET, POST")
            response.headers["Access-Control-Allow-Headers"] = "Accept, Authorization, Content-Type"
            response.headers["Access-Control-Max-Age"] = "600"
    return response


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
