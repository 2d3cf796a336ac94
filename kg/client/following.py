"""Events, triggers and subscribers."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, TypeVar

import msgspec

from kg.api.events import Events, LoggedEvent, Subscriber, Trigger
from kg.api.tabular import Listing
from kg.client.connection import Connection, listed
from kg.client.link import Request, decode
from kg.model.errors import NotFound

Record = TypeVar("Record")
_PATIENCE = 25


class Following(Connection):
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
    ) -> Events:
        """The events after a cursor, by default from the oldest kept, waiting up to `wait` seconds for one."""
        wanted = {"type": listed(types), "catalog": catalog, "project": project, "path": path, "trigger": trigger}
        return self._link.get("/api/events", Events, after=after, limit=limit, wait=wait, **wanted)

    def follow(self, after: int | None = None, **filters: Any) -> Iterator[LoggedEvent]:
        """The events after a cursor, by default from now, without end. The filters are those of `events`."""
        return chain.from_iterable(self._pages(self._now().cursor if after is None else after, filters))

    def triggers(self) -> Listing[Trigger]:
        """Every trigger. One that is failing has an `error`."""
        return self._link.get("/api/triggers", Listing[Trigger])

    def add_trigger(
        self, name: str, query: str | None = None, *, search: str | None = None, existing: bool = False
    ) -> Trigger:
        """Fire once for each new row of a SPARQL query, or hit of a search; with `existing`, for present ones too."""
        body = {"name": name, "condition": {"query": query, "search": search}, "existing": existing}
        return self._submit("/api/triggers", body, Trigger)

    def test_trigger(
        self, name: str | None = None, *, query: str | None = None, search: str | None = None
    ) -> Listing[dict[str, str]]:
        """What a trigger, or a condition that is not yet one, matches now. Nothing fires."""
        condition: object = {"query": query, "search": search}
        if name is not None:
            condition = next((trigger.condition for trigger in self.triggers() if trigger.name == name), None)
            if condition is None:
                raise NotFound(f"there is no trigger called {name!r}", "`kg trigger list` shows them.")
        return self._submit("/api/triggers/test", condition, Listing[dict[str, str]], writes=False)

    def remove_trigger(self, name: str) -> None:
        self._link.send(Request("DELETE", "/api/triggers", {"name": name}, repeatable=False))

    def subscribers(self) -> Listing[Subscriber]:
        """Every subscriber. One that is failing has an `error`."""
        return self._link.get("/api/subscribers", Listing[Subscriber])

    def add_subscriber(self, name: str, url: str, *, after: int | None = None, **filters: Any) -> Subscriber:
        """Deliver events to a webhook or a NATS subject, by default from now. The filters are those of `events`."""
        wanted = filters | {"types": listed(filters.get("types", ()))}
        return self._submit(
            "/api/subscribers", {"name": name, "url": url, "filter": wanted, "after": after}, Subscriber
        )

    def remove_subscriber(self, name: str) -> None:
        self._link.send(Request("DELETE", "/api/subscribers", {"name": name}, repeatable=False))

    def _now(self) -> Events:
        return self._link.get("/api/events/cursor", Events)

    def _pages(self, cursor: int, filters: dict[str, Any]) -> Iterator[Events]:
        """The first comes at once, so that whoever keeps the cursor learns how far the log has got."""
        for wait in chain([0], repeat(_PATIENCE)):
            page = self.events(cursor, limit=1000, wait=wait, **filters)
            yield page
            cursor = page.cursor
            if wait and not page.results:  # a server with too many followers answers at once
                time.sleep(0.5)

    def _submit(self, path: str, body: object, returns: type[Record], writes: bool = True) -> Record:
        content, headers = msgspec.json.encode(body), {"Content-Type": "application/json"}
        request = Request("POST", path, content=content, headers=headers, writes=writes, repeatable=not writes)
        return decode(self._link.send(request), returns)
