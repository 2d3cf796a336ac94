"""Serves the event log by cursor, as Server-Sent Events and as an Atom feed, and manages triggers and subscribers."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

import msgspec
from flask import Response, request, stream_with_context
from msgspec import Meta
from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.events import Condition, EventFilter, Events, NewSubscriber, NewTrigger, Subscriber, Trigger, TriggerMatches
from kg.api.tabular import Listing
from kg.endpoint import auth
from kg.endpoint.routing import Call, Routes
from kg.events.reading import events_at, read_events
from kg.model.errors import BadInput, KgError, LimitExceeded, StoreClosing
from kg.model.settings import Count
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView

routes = Routes()
MOST_FOLLOWERS = 100
"""Each holds one of the listener's threads, and the rest must stay free for queries."""
_followers = threading.BoundedSemaphore(MOST_FOLLOWERS)
_FILTERS = ("type", "catalog", "project", "path", "owner", "trigger")
_STREAM = "text/event-stream"
_HEARTBEAT = 5.0
ATOM = "application/atom+xml"
_FEED_TITLES = {"dataset.created": "New", "dataset.updated": "Updated", "data.available": "Available"}
_ENTRIES = 50
_SEARCHED = 20_000
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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


# Triggers and subscribers see every Catalog, so they are for administrators.
@routes.add("GET", "/api/triggers", "admin")
def list_triggers(call: Call) -> Listing[Trigger]:
    """List every trigger, with how often it has fired and why it is failing, if it is."""
    return Listing([_with_notice(call, each) for each in call.dispatcher.triggers.listed()])


@routes.add("POST", "/api/triggers", "admin", 201)
def add_trigger(call: Call, body: NewTrigger) -> Trigger:
    """Add a named condition, which fires once for each new match."""
    return _with_notice(call, call.dispatcher.triggers.add(body))


def _with_notice(call: Call, trigger: Trigger) -> Trigger:
    return replace(trigger, notice=call.dispatcher.triggers.notice(trigger.condition))


@routes.add("POST", "/api/triggers/test", "admin")
def test_trigger(call: Call, body: Condition) -> TriggerMatches:
    """List what a condition matches now. Nothing fires."""
    triggers = call.dispatcher.triggers
    return TriggerMatches([match.values for match in triggers.matches(body)], triggers.notice(body))


@routes.add("DELETE", "/api/triggers", "admin", 204)
def remove_trigger(call: Call, name: str) -> Response:
    """Remove a trigger, and forget what it has matched."""
    call.dispatcher.triggers.remove(name)
    return Response(status=204)


@routes.add("GET", "/api/subscribers", "admin")
def list_subscribers(call: Call) -> Listing[Subscriber]:
    """List every subscriber, with its cursor and why it is failing, if it is."""
    return Listing(call.dispatcher.deliveries.listed())


@routes.add("POST", "/api/subscribers", "admin", 201)
def add_subscriber(call: Call, body: NewSubscriber) -> Subscriber:
    """Deliver events to a webhook, NATS, a chat or e-mail. Only this reply holds a webhook's signing key."""
    triggers = [trigger.name for trigger in call.dispatcher.triggers.listed()]
    return call.dispatcher.deliveries.add(body, triggers, call.caller.token)


@routes.add("DELETE", "/api/subscribers", "admin", 204)
def remove_subscriber(call: Call, name: str) -> Response:
    """Stop delivering to a subscriber."""
    call.dispatcher.deliveries.remove(name)
    return Response(status=204)


def atom_feed(view: GraphView, log: CommitLog, wanted: EventFilter, url: str, root: str) -> bytes:
    recent = range(log.last, max(log.expired, log.last - _SEARCHED), -1)
    events = list(islice(events_at(view, recent, replace(wanted, types=tuple(_FEED_TITLES))), _ENTRIES))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = events[0].time if events else datetime.fromtimestamp(0, UTC).isoformat()
    _fill(feed, id=log.source, title="New data in the lake", updated=updated)
    _fill(SubElement(feed, "author"), name="lake-kg")
    SubElement(feed, "link", rel="self", href=url)
    for event in events:
        entry, name = SubElement(feed, "entry"), event.path or view.label(NamedNode(event.subject))
        title = f"{_FEED_TITLES[event.type]}: {name}"
        _fill(entry, id=f"{log.source}#{event.seq}", title=title, updated=event.time, summary=event.subject)
        SubElement(entry, "link", href=f"{root}dataset?{urlencode({'iri': event.subject})}")
        SubElement(entry, "category", term=event.type)
    return bytes(tostring(feed, encoding="utf-8", xml_declaration=True))


def _fill(parent: Element, **children: str) -> None:
    for name, text in children.items():
        SubElement(parent, name).text = _NOT_XML.sub("\ufffd", text)
