"""Keeps a browser's token in a cookie, and checks the CSRF token of its forms."""

import hashlib
import hmac
import secrets

from flask import Response, g, request

from kg.model.errors import Forbidden

CSRF_FIELD, CSRF_HEADER = "csrf", "X-CSRF-Token"


def signed_in_token() -> str | None:
    return request.cookies.get(_name("token")) or None


def keep_token(response: Response, token: str) -> None:
    _set(response, "token", token)


def forget_token(response: Response) -> None:
    response.delete_cookie(_name("token"))


def csrf_token() -> str:
    """Derive the CSRF token from a seed and the sign-in, so that a site that plants a cookie still cannot know it."""
    seed = request.cookies.get(_name("csrf")) or g.setdefault("csrf_seed", secrets.token_urlsafe(24))
    return hashlib.sha256(f"csrf\n{seed}\n{signed_in_token() or ''}".encode(errors="replace")).hexdigest()


def keep_csrf_seed(response: Response) -> None:
    if "csrf_seed" in g:
        _set(response, "csrf", g.csrf_seed)


def require_own_page() -> None:
    """Refuse anything but a read that does not bring the page's CSRF token."""
    if request.method in ("GET", "HEAD"):
        return
    given = request.headers.get(CSRF_HEADER) or request.form.get(CSRF_FIELD, "")
    if not hmac.compare_digest(given.encode(errors="replace"), csrf_token().encode()):
        raise Forbidden("this form is out of date, or comes from another site", "Reload the page and try again.")


def _name(kind: str) -> str:
    """Name a cookie after the port, since cookies ignore ports and one machine often serves two stores."""
    port = request.host.rpartition(":")[2]
    return f"kg-{kind}-{port}" if port.isdecimal() else f"kg-{kind}"


def _set(response: Response, kind: str, value: str) -> None:
    # Lax, so that a shared link opens signed in.
    response.set_cookie(_name(kind), value, httponly=True, samesite="Lax", secure=request.is_secure)
