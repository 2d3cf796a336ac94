"""Reads the event log, and manages the triggers and subscribers that follow it."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from kg.api import events as api
from kg.api.events import LoggedEvent, Subscriber, SubscriberList, Trigger, TriggerList, TriggerMatches
from kg.client.connection import Connection, listed
from kg.client.transport import Request
from kg.model.errors import NotFound

_TIMEOUT = 25
"""How many seconds a follower lets the server wait for an event."""


class Events(Connection):
    def events(
        self,
        after: int | None = None,
        *,
        limit: int = 100,
        wait: float = 0,
        types: Sequence[str] = (),
        catalog: str | None = None,
        project: str | None = None,
        path: str | None = None,
        trigger: str | None = None,
        owner: str | None = None,
    ) -> api.Events:
        """List the events after a cursor, by default from the oldest kept, waiting up to `wait` seconds for one."""
        wanted = {"type": listed(types), "catalog": catalog, "project": project, "path": path, "trigger": trigger}
        wanted["owner"] = owner
        return self._transport.get("/api/events", api.Events, after=after, limit=limit, wait=wait, **wanted)

    def follow(self, after: int | None = None, **filters: Any) -> Iterator[LoggedEvent]:
        """Yield the events after a cursor, by default from now, without end. The filters are those of `events`."""
        return chain.from_iterable(self._pages(self._now().cursor if after is None else after, filters))

    def triggers(self) -> TriggerList:
        """List the triggers. One that is failing has an `error`."""
        return self._transport.get("/api/triggers", TriggerList)

    def add_trigger(
        self, name: str, query: str | None = None, *, search: str | None = None, existing: bool = False
    ) -> Trigger:
        """Fire once for each new row of a SPARQL query, or hit of a search; with `existing`, for present ones too."""
        body = {"name": name, "condition": {"query": query, "search": search}, "existing": existing}
        request = Request("POST", "/api/triggers", json=body, writes=True, repeatable=False)
        return self._transport.call(request, Trigger)

    def test_trigger(
        self, name: str | None = None, *, query: str | None = None, search: str | None = None
    ) -> TriggerMatches:
        """List what a trigger, or a condition that is not yet one, matches now. Nothing fires."""
        condition: object = {"query": query, "search": search}
        if name is not None:
            condition = next((trigger.condition for trigger in self.triggers() if trigger.name == name), None)
            if condition is None:
                raise NotFound(f"there is no trigger called {name!r}", "`kg trigger list` shows them.")
        return self._transport.call(Request("POST", "/api/triggers/test", json=condition), TriggerMatches)

    def remove_trigger(self, name: str) -> None:
        self._transport.send(Request("DELETE", "/api/triggers", {"name": name}, repeatable=False))

    def subscribers(self) -> SubscriberList:
        """List the subscribers. One that is failing has an `error`."""
        return self._transport.get("/api/subscribers", SubscriberList)

    def add_subscriber(
        self, name: str, url: str, *, after: int | None = None, format: str | None = None, **filters: Any
    ) -> Subscriber:
        """Deliver events to a webhook, a NATS subject or a `mailto:` address, by default from now.

        The `format` `slack` or `teams` makes messages for a chat's webhook. The filters are those of `events`.
        """
        wanted = filters | {"types": listed(filters.get("types", ()))}
        body = {"name": name, "url": url, "filter": wanted, "after": after, "format": format}
        request = Request("POST", "/api/subscribers", json=body, writes=True, repeatable=False)
        return self._transport.call(request, Subscriber)

    def remove_subscriber(self, name: str) -> None:
        self._transport.send(Request("DELETE", "/api/subscribers", {"name": name}, repeatable=False))

    def _now(self) -> api.Events:
        return self._transport.get("/api/events/cursor", api.Events)

    def _pages(self, cursor: int, filters: dict[str, Any]) -> Iterator[api.Events]:
        """Long-poll for pages of events. The first comes at once, so that the caller learns where the log ends."""
        for wait in chain([0], repeat(_TIMEOUT)):
            page = self.events(cursor, limit=1000, wait=wait, **filters)
            yield page
            cursor = page.cursor
            if wait and not page.results:  # a server with too many followers answers at once
                time.sleep(0.5)
