"""Signs a browser in, with a token or through the provider, and out again. Both ways start a session."""

import base64
import re

import msgspec
from flask import Response, request

from kg.endpoint import cookies
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web import forms
from kg.endpoint.web.rendering import render, see, sign_in_page
from kg.model.caller import ANONYMOUS, Caller
from kg.model.errors import Forbidden, NotFound, Unauthorized, Unavailable
from kg.model.settings import SsoSettings

routes = Routes()
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_CALLBACK = "/sign-in/callback"
_REFUSED = "the provider did not sign you in"
_ATTEMPT_SECONDS = 900
_LONGEST_NEXT = 2000
"""It must fit in a cookie."""


@routes.add("GET", "/sign-in", "open")
def sign_in_form(call: Call, next: str = "/") -> Response:
    if call.caller.name != ANONYMOUS and "next" in request.args:  # another tab has signed in meanwhile
        return see(_own_page(next))
    return sign_in_page(call.services, call.caller, next)


@routes.add("POST", "/sign-in", "open")
def sign_in(call: Call) -> Response:
    token, onward = request.form.get("token", "").strip(), request.form.get("next", "/")
    try:
        caller = call.services.state.tokens.authenticate(token)
    except Unauthorized as refusal:
        return sign_in_page(call.services, call.caller, onward, refusal)
    return with_session(call, caller, see(_own_page(onward)))


@routes.add("GET", "/sign-in/sso", "open")
def go_to_provider(call: Call, next: str = "/") -> Response:
    sso = _sso(call)
    from kg.endpoint import oidc

    try:
        onward = next if len(next) <= _LONGEST_NEXT else "/"
        address, attempt = oidc.begin(sso, request.host_url.removesuffix("/") + _CALLBACK, _own_page(onward))
    except (Forbidden, Unavailable) as refusal:
        return sign_in_page(call.services, call.caller, next, refusal)
    response = Response(status=303, headers={"Location": address, "Cache-Control": "no-store"})
    # A cookie for each attempt, so that two tabs can sign in at once.
    packed = base64.urlsafe_b64encode(msgspec.json.encode(attempt)).decode()
    cookies.keep(response, f"sso-{attempt.state}", packed, _ATTEMPT_SECONDS, _CALLBACK)
    return response


@routes.add("GET", _CALLBACK, "open")
def return_from_provider(call: Call, state: str = "", code: str = "", error: str = "") -> Response:
    sso = _sso(call)
    from kg.endpoint import oidc

    try:
        attempt = msgspec.json.decode(base64.urlsafe_b64decode(cookies.read(f"sso-{state}") or ""), type=oidc.Attempt)
    except (ValueError, msgspec.DecodeError):
        if call.caller.name != ANONYMOUS:  # as after Back
            return see("/")
        # Some providers refuse with no state. Anybody can write such an address, so its words are not shown.
        cause = _REFUSED if error else "this sign-in took too long, or did not start in this browser"
        return sign_in_page(call.services, call.caller, "/", Unauthorized(cause, "Sign in again."))
    try:
        if error or not code:
            told = request.args.get("error_description") or error or "it sent no code"
            raise Unauthorized(f"{_REFUSED}: {told[:300].rstrip('.')}")
        caller = call.services.state.tokens.sign_on(oidc.finish(sso, attempt, code))
        response = with_session(call, caller, see(_own_page(attempt.next)))
    except (Forbidden, Unavailable) as refusal:
        response = sign_in_page(call.services, call.caller, attempt.next, refusal)
    cookies.forget(response, f"sso-{attempt.state}", _CALLBACK)
    return response


@routes.add("POST", "/sign-out", "open")
def sign_out(call: Call) -> Response:
    call.services.state.sessions.sign_out(cookies.read(cookies.SESSION) or "")
    response = see("/sign-in", "You are signed out.")
    cookies.forget(response, cookies.SESSION)
    return response


@routes.add("GET", "/resume", "account")
def resume(call: Call, form: str = "") -> Response:
    """Offer to send a form that came while its browser was signed out."""
    return render(call, "resume.html", held=forms.held(form), key=form)


def with_session(call: Call, caller: Caller, response: Response) -> Response:
    """Sign the browser in, in place of any session that it had."""
    sessions = call.services.state.sessions
    sessions.sign_out(cookies.read(cookies.SESSION) or "")
    cookies.keep(response, cookies.SESSION, sessions.start(caller.name, caller.token or ""))
    return response


def _own_page(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) and not address.startswith("/sign-") else "/"


def _sso(call: Call) -> SsoSettings:
    if (sso := call.services.settings().sso) is None:
        raise NotFound("this store has no single sign-on", "Sign in with a token, or add [sso] to kg.toml.")
    return sso
