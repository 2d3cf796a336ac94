"""From a template to a page, with the headers that keep users' text as text."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from flask import Response, request
from jinja2 import Environment, PackageLoader, StrictUndefined

from kg.endpoint import cookies
from kg.endpoint.routing import Call
from kg.endpoint.web import wording
from kg.endpoint.web.assets import static
from kg.model.caller import ANONYMOUS, Caller
from kg.rdf.terms import short
from kg.services import Services
from kg.values.amounts import counted, in_bytes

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
    response = Response(_templates().get_template(template).render(frame | values), status, mimetype="text/html")
    policy = _POLICY | {name: f"{_POLICY.get(name, '')} {sources}".strip() for name, sources in allow.items()}
    response.headers["Content-Security-Policy"] = "; ".join(f"{name} {sources}" for name, sources in policy.items())
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cache-Control"] = "private, no-cache"
    cookies.keep_csrf_seed(response)
    return response


def see(address: str) -> Response:
    """Redirect to a page of this server, in reply to a form."""
    return Response(status=303, headers={"Location": address})


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("kg.endpoint.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(url=wording.url, static=static, csrf_token=cookies.csrf_token, request=request)
    words = (wording.ago, wording.moment, wording.name_of, wording.number, wording.percent, counted, in_bytes, short)
    templates.filters.update(
        {word.__name__: word for word in (*words, wording.corners, wording.extreme, wording.filter_by)}
    )
    return templates
