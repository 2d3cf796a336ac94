"""Chooses the format of a response from `Accept`, and reports errors as `application/problem+json` (RFC 9457)."""

import json
import logging
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import IO

import msgspec
from flask import Response, request
from pyoxigraph import Quad, RdfFormat, Triple, parse, serialize
from werkzeug.datastructures import MIMEAccept
from werkzeug.exceptions import HTTPException
from werkzeug.http import parse_accept_header
from werkzeug.wsgi import wrap_file

from kg.model.errors import EditConflict, Invalid, KgError, NotAcceptable, StoreError, TooManyRequests
from kg.rdf.vocabulary import PREFIXES

TABLE_TYPES = (
    "application/sparql-results+json",
    "application/sparql-results+xml",
    "text/csv",
    "text/tab-separated-values",
)
GRAPH_TYPES = (
    "text/turtle",
    "application/n-triples",
    "application/ld+json",
    "application/rdf+xml",
    "application/n-quads",
    "application/trig",
    "text/n3",
)
_ALSO_KNOWN_AS = {
    "application/sparql-results+json": ("application/json",),
    "application/sparql-results+xml": ("application/xml", "text/xml"),
    "text/turtle": ("application/turtle", "application/x-turtle"),
    "application/n-triples": ("text/plain",),
    "application/ld+json": ("application/json",),
    "application/rdf+xml": ("application/xml", "text/xml"),
}
_log = logging.getLogger(__name__)


def preferred(offered: tuple[str, ...]) -> str | None:
    """Return the offered media type that `Accept` ranks highest, or the first if there is no such header."""
    return _best_match(request.headers.get("Accept"), offered)


@lru_cache(64)
def _best_match(header: str | None, offered: tuple[str, ...]) -> str | None:
    if not (asked := parse_accept_header(header, MIMEAccept)):
        return offered[0]
    # Werkzeug would let a parameter such as `charset` or `profile` spoil a match.
    accept = MIMEAccept([(value.partition(";")[0], quality) for value, quality in asked])
    meant = {media: media for media in offered}
    meant |= {alias: media for media in offered for alias in _ALSO_KNOWN_AS.get(media, ())}
    return meant.get(accept.best_match(meant) or "")


def rdf_response(triples: Iterable[Triple] | Iterable[Quad], status: int = 200) -> Response:
    media = preferred(GRAPH_TYPES)
    if media is None:
        raise NotAcceptable("this is RDF, and `Accept` names no RDF format", f"Accept one of {', '.join(GRAPH_TYPES)}.")
    content = serialize(triples, format=RdfFormat.from_media_type(media), prefixes=PREFIXES)
    return Response(content, status, {"Vary": "Accept"}, mimetype=media)


def csv_download(content: bytes, filename: str) -> Response:
    response = Response(content, mimetype="text/csv")
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


def spooled_response(write: Callable[[IO[bytes]], object], folder: Path, media_type: str, failure: str) -> Response:
    """Write an answer to a temporary file before sending it, so that a failure is an error and never a short file."""
    with ExitStack() as opened:
        output = opened.enter_context(tempfile.TemporaryFile(dir=folder))
        try:
            write(output)
            headers = {"Content-Length": str(output.tell())}
            output.seek(0)
        except OSError as error:
            raise StoreError(f"{failure}: {error}", "It needs room on the store's disk.") from error
        opened.pop_all()  # the response closes it
    stream = wrap_file(request.environ, output, 1 << 20)
    return Response(stream, headers=headers, mimetype=media_type, direct_passthrough=True)


def problem(error: KgError, status: int | None = None) -> Response:
    status = status or error.status
    body: dict[str, object] = {
        "type": f"urn:kg:error:{type(error).__name__}",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": error.cause,
        "remedy": error.remedy,
    }
    if isinstance(error, EditConflict):
        body["conflicts"] = msgspec.to_builtins(error.conflicts)
    if isinstance(error, Invalid):
        if _prefers_rdf():
            return rdf_response(parse(error.report, RdfFormat.TURTLE), status)
        body |= {"violations": msgspec.to_builtins(error.violations), "report": error.report}
    headers = {"Retry-After": "1"} if isinstance(error, TooManyRequests) else {}
    return Response(json.dumps(body), status, headers, mimetype="application/problem+json")


def _prefers_rdf() -> bool:
    """Tell whether `Accept` prefers an RDF format by name. `*/*` and `application/json` get the problem."""
    liked = {value.partition(";")[0]: quality for value, quality in request.accept_mimetypes}
    as_json = max(liked.get(media, 0) for media in ("application/problem+json", "application/json"))
    return any(liked.get(media, 0) > as_json for media in GRAPH_TYPES)


def error_response(error: Exception) -> Response:
    if isinstance(error, KgError):
        return problem(error)
    if isinstance(error, HTTPException):
        cause = f"{request.method} {request.path}: {error.description}"
        response = problem(KgError(cause, "docs/reference.md lists the routes."), error.code)
        response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
        return response
    _log.error("%s %s failed", request.method, request.path, exc_info=error)
    return problem(KgError(f"lake-kg failed: {type(error).__name__}", "This is a bug; the server's log has more."))
