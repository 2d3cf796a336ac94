"""Decides who is calling, and keeps web pages of other sites away from an open server."""

import getpass
import ipaddress
import os
from functools import cache
from urllib.parse import urlsplit

from flask import Response, request

from kg.endpoint.routing import Access
from kg.model.caller import Caller
from kg.model.errors import Forbidden
from kg.store.store import Store

LOCAL = "kg.local"
"""Set in the WSGI environment of a request from the owner's own process or its owner-only socket."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def admit(store: Store, access: Access) -> Caller:
    if request.environ.get(LOCAL):
        return Caller(_local_user(), admin=True)
    # A page whose own name has been pointed at 127.0.0.1 would count as the same origin, but it cannot change Host.
    if not is_loopback(_hostname(request.headers.get("Host", "localhost"))):
        cause = f"this server does not answer to the name {request.headers.get('Host')!r}"
        raise Forbidden(cause, "Address it as localhost or 127.0.0.1.")
    if access in ("write", "admin"):
        refuse_foreign_write()
    return Caller("anonymous", admin=True)


def refuse_foreign_write() -> None:
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("Host"):
        raise Forbidden(f"a page of {origin!r} may not write to this server", "Write from a script or with `kg`.")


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


@cache
def _local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
