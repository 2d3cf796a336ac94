"""How far the event log reaches, and waiting for it to grow. The events themselves are in the graph."""

import threading
import uuid
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG
from kg.store.catalogs.resolver import SYSTEM

if TYPE_CHECKING:
    from kg.services import Store

_EXPIRED_AT_ONCE = 2000


class EventLog:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._grown = threading.Condition()
        self.closed = False
        self.last = store.journal.last_event
        """The last event that is on disk with all that follows from it. Readers are shown none later."""

    @cached_property
    def source(self) -> str:
        """Tells this store's events from another's."""
        with self._store.sidecar.transaction() as sql:
            sql.execute("CREATE TABLE IF NOT EXISTS identity (uuid TEXT NOT NULL)")
            sql.execute("INSERT INTO identity SELECT ? WHERE NOT EXISTS (SELECT 1 FROM identity)", (str(uuid.uuid4()),))
            return f"urn:uuid:{sql.execute('SELECT uuid FROM identity').fetchone()[0]}"

    @property
    def expired(self) -> int:
        """The last event that is no longer kept."""
        return max((int(cast(Literal, quad.object).value) for quad in self._expiry_marks()), default=0)

    def publish(self, last: int) -> None:
        with self._grown:
            if last > self.last:
                self.last = last
                self._grown.notify_all()

    def wait(self, after: int, seconds: float) -> bool:
        """Whether there is a later event within the time."""
        with self._grown:
            self._grown.wait_for(lambda: self.closed or self.last > after, seconds)
            return self.last > after

    def close(self) -> None:
        with self._grown:
            self.closed = True
            self._grown.notify_all()

    def last_before(self, moment: datetime) -> int:
        """The last event that is older than a time."""
        low, high = self.expired, self.last
        while low < high:
            middle = (low + high + 1) // 2
            commits = self._objects(iris.named("event", middle), KG.commit)
            times = [time for commit in commits for time in self._objects(NamedNode(commit), DCT.created)]
            low, high = (middle, high) if all(datetime.fromisoformat(t) < moment for t in times) else (low, middle - 1)
        return low

    def expire(self, through: int) -> None:
        """Drop the events up to this one, and the records of commits that then have none."""
        store = self._store
        while not self.closed and (start := self.expired) < through:
            with store.lock:
                end = min(through, start + _EXPIRED_AT_ONCE)
                events = {iris.named("event", number) for number in range(start + 1, end + 1)}
                spent = [quad for event in events for quad in store.database.quads_for_pattern(event, None, None)]
                for commit in {cast(NamedNode, quad.object) for quad in spent if quad.predicate == KG.commit}:
                    if all(
                        quad.subject in events for quad in store.database.quads_for_pattern(None, KG.commit, commit)
                    ):
                        spent += store.database.quads_for_pattern(commit, None, None)
                store.write([Quad(iris.STORE, KG.lastExpiredEvent, Literal(end), SYSTEM)], spent + self._expiry_marks())
        store.flush()

    def _expiry_marks(self) -> list[Quad]:
        return list(self._store.database.quads_for_pattern(iris.STORE, KG.lastExpiredEvent, None, SYSTEM))

    def _objects(self, node: NamedNode, predicate: NamedNode) -> list[str]:
        return [
            cast(Literal, quad.object).value for quad in self._store.database.quads_for_pattern(node, predicate, None)
        ]
