"""Renders pages and error pages, with the headers that keep users' text as text, and serves their static files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import Response, g, request, send_from_directory
from jinja2 import Environment, PackageLoader, StrictUndefined
from werkzeug.exceptions import NotFound

from kg.api.blocks import Histogram
from kg.display.discovery import percent
from kg.display.names import distinct_names
from kg.endpoint import auth, cookies
from kg.endpoint.responses import error_response
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web import formatting, forms, messages
from kg.explore.node_names import name_of
from kg.model.caller import ANONYMOUS, Caller
from kg.model.errors import KgError, Unauthorized, WouldPublish
from kg.rdf.terms import short
from kg.services import Services
from kg.values.amounts import counted, in_bytes, rounded

_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
routes = Routes()
_STATIC = Path(__file__).parent / "static"
_YEAR = 365 * 24 * 3600


def render(
    call: Call, template: str, /, *, status: int = 200, allow: Mapping[str, str] | None = None, **values: Any
) -> Response:
    """Render a page. `allow` adds sources to the content security policy: `{"style-src": "'unsafe-inline'"}`."""
    return render_for(call.services, call.caller, template, status, allow or {}, values)


def render_for(
    services: Services,
    caller: Caller | None,
    template: str,
    status: int,
    allow: Mapping[str, str],
    values: dict[str, Any],
) -> Response:
    caller = caller or Caller(ANONYMOUS)
    frame = {"caller": caller, "guarded": services.state.tokens.requires_auth, "signed_in": caller.name != ANONYMOUS}
    frame |= {"notices": g.get("notices", ()), "here": _here()}
    frame |= {"command": partial(messages.command, services.folder, caller)}
    response = Response(_templates().get_template(template).render(frame | values), status, mimetype="text/html")
    policy = _POLICY | {name: f"{_POLICY.get(name, '')} {sources}".strip() for name, sources in allow.items()}
    response.headers["Content-Security-Policy"] = "; ".join(f"{name} {sources}" for name, sources in policy.items())
    response.headers["Referrer-Policy"] = "same-origin"
    # Back shows a stored page without asking, even after Sign out.
    is_kept = not (frame["signed_in"] or frame["notices"])
    response.headers["Cache-Control"] = "private, no-cache" if is_kept else "no-store"
    cookies.keep_csrf_seed(response)
    return response


def see(address: str, *notices: str | forms.Notice) -> Response:
    """Redirect to a page of this server, in reply to a form. The page shows the notices once."""
    forms.tell(*notices)
    forms.release(request.form.get("resumed", ""))
    return Response(status=303, headers={"Location": address})


def sign_in_page(services: Services, caller: Caller | None, onward: str, refusal: KgError | None = None) -> Response:
    has_sso = False
    with suppress(KgError):  # a token works whatever kg.toml says
        has_sso = services.settings().sso is not None
    values = {"next": onward, "refusal": refusal, "has_sso": has_sso, "is_held": onward.startswith("/resume?")}
    return render_for(services, caller, "sign_in.html", refusal.status if refusal else 200, {}, values)


def _here() -> str:
    """Return the page to come back to after signing in: this one, or the one whose form was sent."""
    if request.method == "GET":
        return request.full_path.removesuffix("?")
    with suppress(ValueError):
        return urlsplit(request.referrer or "/")._replace(scheme="", netloc="").geturl()
    return "/"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("kg.endpoint.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(url=formatting.url, static=static, csrf_token=cookies.csrf_token, request=request)
    words = (
        formatting.ago,
        formatting.moment,
        name_of,
        formatting.number,
        percent,
        messages.remedy,
        messages.sentence,
        counted,
        in_bytes,
        short,
    )
    templates.globals.update(Histogram=Histogram, distinct_names=distinct_names)
    templates.filters.update(
        {
            word.__name__: word
            for word in (
                *words,
                formatting.corners,
                formatting.extremes,
                formatting.within_range,
                formatting.filter_by,
                rounded,
            )
        }
    )
    return templates


def error_page(error: Exception, services: Services, caller: Caller | None) -> Response:
    """Report an error as a page to a browser, and as a problem to any other client."""
    reply = error_response(error)
    if "text/html" not in request.accept_mimetypes.values() or reply.mimetype != "application/problem+json":
        return reply
    key = forms.hold() if isinstance(error, Unauthorized | cookies.StaleForm) else None
    if isinstance(error, Unauthorized):
        onward = formatting.url("/resume", form=key) if key else _here()
        page = sign_in_page(services, None, onward, error if cookies.read(cookies.SESSION) else None)
        page.status_code = reply.status_code
        return page
    if key:
        page = see(formatting.url("/resume", form=key))
        cookies.keep_csrf_seed(page)
        return page
    if isinstance(error, WouldPublish):
        action = f"{request.path}?{urlencode([*request.args.items(multi=True), ('publish', 'true')])}"
        about = request.args.get("iri") or request.args.get("on") or request.args.get("subject", "").strip("<>")
        back = formatting.url("/resource", iri=about) if about else "/"
        values = {"cause": error.cause, "action": action, "back": back}
        return render_for(services, caller, "confirm.html", reply.status_code, {}, values)
    problem = json.loads(reply.get_data())
    if isinstance(error, NotFound):
        problem |= {"detail": f"no page has the address {request.path}", "remedy": ""}
    elif isinstance(error, KgError):
        problem["remedy"] = messages.remedy(error)
    with suppress(KgError):
        caller = caller or auth.admit(services, "open")
    return render_for(services, caller, "error.html", reply.status_code, {}, {"problem": problem})


def static(name: str) -> str:
    """Return a static file's URL, which changes with the file so that browsers may cache it."""
    return f"/static/{name}?v={(_STATIC / name).stat().st_mtime_ns // 1_000_000:x}"


@routes.add("GET", "/static/<path:name>", "open")
def asset(call: Call, name: str) -> Response:
    return send_from_directory(_STATIC, name, max_age=_YEAR if "v" in request.args else 0)
