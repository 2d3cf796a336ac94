"""Errors as `application/problem+json` (RFC 9457)."""

import json
import logging
from http import HTTPStatus

from flask import Response, request
from werkzeug.exceptions import HTTPException

from kg.model.errors import KgError

_log = logging.getLogger(__name__)


def problem(error: KgError, status: int | None = None) -> Response:
    status = status or error.status
    body = {
        "type": f"urn:kg:error:{type(error).__name__}",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": error.cause,
        "remedy": error.remedy,
    }
    return Response(json.dumps(body), status, mimetype="application/problem+json")


def report(error: Exception) -> Response:
    if isinstance(error, KgError):
        return problem(error)
    if isinstance(error, HTTPException):
        cause = f"{request.method} {request.path}: {error.description}"
        response = problem(KgError(cause, "docs/http.md lists the routes."), error.code)
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response
    _log.error("%s %s failed", request.method, request.path, exc_info=error)
    return problem(KgError(f"lake-kg failed: {type(error).__name__}", "This is a bug; the server's log has more."))
