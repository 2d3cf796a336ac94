"""Reports errors as `application/problem+json` (RFC 9457)."""

import json
import logging
from http import HTTPStatus

import msgspec
from flask import Response, request
from pyoxigraph import RdfFormat, parse
from werkzeug.exceptions import HTTPException

from kg.endpoint.negotiation import GRAPH_TYPES, rdf_response
from kg.model.errors import Invalid, KgError

_log = logging.getLogger(__name__)


def problem(error: KgError, status: int | None = None) -> Response:
    status = status or error.status
    body: dict[str, object] = {
        "type": f"urn:kg:error:{type(error).__name__}",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": error.cause,
        "remedy": error.remedy,
    }
    if isinstance(error, Invalid):
        if _prefers_rdf():
            return rdf_response(parse(error.report, RdfFormat.TURTLE), status)
        body |= {"violations": msgspec.to_builtins(error.violations), "report": error.report}
    return Response(json.dumps(body), status, mimetype="application/problem+json")


def _prefers_rdf() -> bool:
    """Tell whether `Accept` prefers an RDF format by name. `*/*` and `application/json` get the problem."""
    liked = {value.partition(";")[0]: quality for value, quality in request.accept_mimetypes}
    as_json = max(liked.get(media, 0) for media in ("application/problem+json", "application/json"))
    return any(liked.get(media, 0) > as_json for media in GRAPH_TYPES)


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
