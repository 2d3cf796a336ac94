"""Where OpenLineage's HTTP transport posts by default."""

import zlib

from flask import Response, request
from msgspec import Struct, json

from kg.endpoint.routing import Call, Routes
from kg.ingest.openlineage.events import parse_events
from kg.ingest.openlineage.runs import commit_events
from kg.model.errors import BadInput, TooLarge, UnsupportedFormat

routes = Routes()
_LARGEST = 64 << 20


class Accepted(Struct):
    events: int
    warnings: list[str]


@routes.add("POST", "/api/v1/lineage", "write")
def post_lineage(call: Call) -> Response:
    """Take one OpenLineage event, or an array of them, as JSON that may be gzipped."""
    events = parse_events(_content())
    receipt = commit_events(call.services.writer, call.caller, events)
    return Response(json.encode(Accepted(len(events), receipt.warnings)), 201, mimetype="application/json")


def _content() -> bytes:
    content, encoding = request.get_data(), (request.content_encoding or "identity").lower()
    if encoding in ("gzip", "x-gzip"):
        try:
            content = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, _LARGEST + 1)
        except zlib.error as error:
            raise BadInput(f"the request's body is not gzip: {error}", "Check `Content-Encoding`.") from error
    elif encoding != "identity":
        raise UnsupportedFormat(f"this route does not take the encoding {encoding!r}", "Send it plain or as gzip.")
    if len(content) > _LARGEST:
        raise TooLarge(f"the events are larger than {_LARGEST >> 20} MiB", "Send fewer at a time.")
    return content
