"""Reading the event log: by cursor, as Server-Sent Events, and as an Atom feed."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import msgspec
from flask import Response, request, stream_with_context
from msgspec import Meta

from kg.api.events import EventFilter, Events
from kg.endpoint import auth
from kg.endpoint.feed import ATOM, atom_feed
from kg.endpoint.routing import Call, Routes
from kg.events.reading import read_events
from kg.model.errors import BadInput, KgError, LimitExceeded, StoreClosing
from kg.model.settings import Count

routes = Routes()
MOST_FOLLOWERS = 100
"""Each holds one of the listener's threads, and the rest must stay free for queries."""
_followers = threading.BoundedSemaphore(MOST_FOLLOWERS)
_FILTERS = ("type", "catalog", "project", "path", "trigger")
_STREAM = "text/event-stream"
_HEARTBEAT = 5.0


@routes.add("GET", "/api/events", "read", gives=(_STREAM,), reads=_FILTERS)
def events(
    call: Call,
    after: Count | None = None,
    limit: Annotated[int, Meta(gt=0, le=10_000)] = 100,
    wait: Annotated[float, Meta(ge=0, le=60)] = 0,
) -> Events | Response:
    """List the events after a cursor, waiting up to `wait` seconds for one; or stream them, if `Accept` asks."""
    if _STREAM in request.accept_mimetypes.values():
        return _stream(call, after)
    page, deadline = read_events(call.view, call.services.log, after, limit, _filter()), time.monotonic() + wait
    if wait and not page.results and _followers.acquire(blocking=False):
        try:
            while not page.results and call.services.log.wait(page.cursor, max(0, deadline - time.monotonic())):
                page = _next_page(call, page.cursor, limit)
        finally:
            _followers.release()
        if call.services.log.closed and not page.results:
            raise StoreClosing
    return page


@routes.add("GET", "/api/events/cursor", "read")
def cursor(call: Call) -> Events:
    """Return the cursor of the end of the log, with no events."""
    return Events([], call.services.log.last, call.services.log.source)


@routes.add("GET", "/feed.atom", "read", gives=(ATOM,), reads=_FILTERS[1:-1])
def feed(call: Call) -> Response:
    """Return an Atom feed of the data that most recently became available."""
    return Response(atom_feed(call.view, call.services.log, _filter(), request.url, request.url_root), mimetype=ATOM)


def _filter() -> EventFilter:
    types = tuple(kind for given in request.args.getlist("type") for kind in given.split(",") if kind)
    return EventFilter(types=types, **{name: request.args.get(name) or None for name in _FILTERS[1:]})


def _next_page(call: Call, after: int, limit: int) -> Events:
    """Read the next page, and authenticate again, since a token may be revoked while its user waits."""
    return read_events(
        call.services.view(auth.admit(call.services, "read")), call.services.log, after, limit, _filter()
    )


def _stream(call: Call, after: int | None) -> Response:
    if resumed := request.headers.get("Last-Event-ID", "").strip():
        if not (resumed.isascii() and resumed.isdigit() and len(resumed) < 19):
            raise BadInput(f"Last-Event-ID cannot be {resumed!r}", "Send the `id` of the last event received.")
        after = int(resumed)
    start = call.services.log.last if after is None else after
    first = _next_page(call, start, 500)
    if not _followers.acquire(blocking=False):
        raise LimitExceeded(f"the log already has {MOST_FOLLOWERS} followers", "Poll /api/events, or use a webhook.")
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    response = Response(stream_with_context(_messages(call, start, first)), headers=headers, mimetype=_STREAM)
    response.call_on_close(_followers.release)
    return response


def _messages(call: Call, start: int, page: Events) -> Iterator[bytes]:
    """Yield Server-Sent Events. They have no `event` name, so that a browser's `onmessage` gets them all."""
    yield b"retry: 1000\nid: %d\n\n" % start
    with suppress(KgError):  # the client reconnects, and is then told why
        while not call.services.log.closed:
            sent = (b"id: %d\ndata: %s\n\n" % (event.seq, msgspec.json.encode(event)) for event in page)
            # Writing is also the only way to learn that a follower has gone.
            yield b"".join(sent) or b"id: %d\n\n" % page.cursor
            call.services.log.wait(page.cursor, _HEARTBEAT)
            page = _next_page(call, page.cursor, 500)
