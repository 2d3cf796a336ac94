"""Sets and reads a browser's cookies, and checks that its forms come from our own pages."""

import hashlib
import hmac
import secrets

from flask import Response, g, request

from kg.model.errors import Forbidden

CSRF_FIELD, CSRF_HEADER = "csrf", "X-CSRF-Token"
SESSION = "session"


class StaleForm(Forbidden):
    """A form does not bring this browser's CSRF token."""


def read(kind: str) -> str | None:
    return request.cookies.get(_name(kind)) or None


def keep(response: Response, kind: str, value: str, seconds: int | None = None, path: str = "/") -> None:
    # Lax, so that a shared link opens signed in.
    response.set_cookie(_name(kind), value, seconds, path=path, httponly=True, samesite="Lax", secure=request.is_secure)


def forget(response: Response, kind: str, path: str = "/") -> None:
    response.delete_cookie(_name(kind), path)


def browser() -> str:
    """Identify the browser. That does not change at sign-in, so the forms in its other tabs stay good."""
    seed = read("csrf") or g.setdefault("csrf_seed", secrets.token_urlsafe(24))
    return hashlib.sha256(f"csrf\n{seed}".encode(errors="replace")).hexdigest()


def csrf_token() -> str:
    """Return a CSRF token. Its random end tells a form that is sent twice from one that was filled in twice."""
    return browser() + secrets.token_hex(8)


def keep_csrf_seed(response: Response) -> None:
    if "csrf_seed" in g:
        keep(response, "csrf", g.csrf_seed)


def require_own_page() -> None:
    """Refuse anything but a read that does not bring the page's CSRF token."""
    if request.method in ("GET", "HEAD"):
        return
    refuse_foreign_write()  # a site on another port can plant a cookie, but cannot choose its Origin
    given, own = request.headers.get(CSRF_HEADER) or request.form.get(CSRF_FIELD, ""), browser()
    if not hmac.compare_digest(given[: len(own)].encode(errors="replace"), own.encode()):
        raise StaleForm("this form is out of date, or comes from another site", "Open the page again.")


def refuse_foreign_write() -> None:
    if "Origin" in request.headers and not has_own_origin():
        cause = f"a page of {request.headers['Origin']!r} may not write to this server"
        raise Forbidden(cause, "Write from a script or with `kg`. Behind a proxy, set `public_url` in kg.toml.")


def has_own_origin() -> bool:
    return request.headers.get("Origin", "").partition("://")[2] == request.headers.get("Host")


def _name(kind: str) -> str:
    """Name a cookie after the port, since cookies ignore ports and one machine often serves two stores."""
    port = request.host.rpartition(":")[2]
    return f"kg-{kind}-{port}" if port.isdecimal() else f"kg-{kind}"
