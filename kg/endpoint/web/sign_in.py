"""Signs a browser in with a token, and out again."""

import re

from flask import Response, request

from kg.endpoint import cookies
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.rendering import render, see
from kg.model.errors import Unauthorized

routes = Routes()
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@routes.add("GET", "/sign-in", "open")
def form(call: Call, next: str = "/") -> Response:
    return render(call, "sign_in.html", next=next, refusal=None)


@routes.add("POST", "/sign-in", "open")
def sign_in(call: Call) -> Response:
    token, onward = request.form.get("token", "").strip(), request.form.get("next", "/")
    try:
        call.services.state.tokens.authenticate(token)
    except Unauthorized as refusal:
        return render(call, "sign_in.html", status=401, next=onward, refusal=refusal.cause)
    response = see(onward if _OWN_PAGE.fullmatch(onward) else "/")
    cookies.keep_token(response, token)
    return response


@routes.add("POST", "/sign-out", "open")
def sign_out(call: Call) -> Response:
    response = see("/sign-in")
    cookies.forget_token(response)
    return response
