"""Errors as pages, for browsers. Any other client gets the problem."""

import json
from contextlib import suppress

from flask import Response, request
from werkzeug.exceptions import NotFound

from kg.endpoint import auth, cookies, problems
from kg.endpoint.web.rendering import render_for
from kg.model.caller import Caller
from kg.model.errors import KgError, Unauthorized
from kg.services import Services


def report(error: Exception, services: Services, caller: Caller | None) -> Response:
    reply = problems.report(error)
    if "text/html" not in request.accept_mimetypes.values() or reply.mimetype != "application/problem+json":
        return reply
    if isinstance(error, Unauthorized):
        back = request.full_path.removesuffix("?") if request.method == "GET" else "/"
        cause = error.cause if cookies.signed_in_token() else None
        return render_for(services, None, "sign_in.html", reply.status_code, {}, {"next": back, "refusal": cause})
    problem = json.loads(reply.get_data())
    if isinstance(error, NotFound):
        problem |= {"detail": f"no page has the address {request.path}", "remedy": ""}
    with suppress(KgError):
        caller = caller or auth.admit(services, "open")
    return render_for(services, caller, "error.html", reply.status_code, {}, {"problem": problem})
