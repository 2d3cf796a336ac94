"""Numbers the commits and their events, and lets readers wait for new events. The log itself lies in the graph."""

import threading
from datetime import datetime
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource
from kg.model.change import Edit
from kg.model.graphs import SYSTEM
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.records import read_record, record_text

Touched = dict[NamedNode, bool]
"""The entities that commits changed, each with whether its parts inherit the change."""


class CommitLog:
    def __init__(self, source: QuadSource, identity: str) -> None:
        self.source = identity
        """Tells this store's events from another's."""
        self.closed = False
        self._graph = source
        self._grown = threading.Condition()
        self.reload()
        self.last = self.last_event
        """The last event that is safely on disk. Readers are shown none later."""

    def reload(self) -> None:
        self.last_commit, self.last_event = counter(self._graph, KG.lastCommit), counter(self._graph, KG.lastEvent)
        self.forgotten = self.last_commit
        """The last commit of which the log no longer says what it touched."""
        while record_text(self._graph, touched_key(self.forgotten)):
            self.forgotten -= 1

    def touched(self, after: int, through: int) -> Touched | None:
        """Return what some commits changed, or `None` if the log no longer says."""
        touched: Touched = {}
        for number in range(after + 1, through + 1):
            if (record := read_record(self._graph, touched_key(number), dict[str, bool])) is None:
                return None
            for name, inherited in record.items():
                node = NamedNode(name)
                touched[node] = touched.get(node, False) or inherited
        return touched

    def publish(self, last: int) -> None:
        with self._grown:
            if last > self.last:
                self.last = last
                self._grown.notify_all()

    def wait(self, after: int, seconds: float) -> bool:
        """Wait for an event later than this one, and tell whether one came in time."""
        with self._grown:
            self._grown.wait_for(lambda: self.closed or self.last > after, seconds)
            return self.last > after

    def close(self) -> None:
        with self._grown:
            self.closed = True
            self._grown.notify_all()

    @property
    def expired(self) -> int:
        """The last event that is no longer kept."""
        return counter(self._graph, KG.lastExpiredEvent)

    def last_before(self, moment: datetime) -> int:
        """Find the last event that is older than a time."""
        low, high = self.expired, self.last
        while low < high:
            middle = (low + high + 1) // 2
            commits = [quad.object for quad in self._graph.match(iris.named("event", middle), KG.commit)]
            times = [cast(Literal, q.object).value for each in commits for q in self._graph.match(each, DCT.created)]
            low, high = (middle, high) if all(datetime.fromisoformat(t) < moment for t in times) else (low, middle - 1)
        return low

    def expiry(self, through: int) -> Edit:
        """Return the Edit that drops the events up to this one, and the nodes of commits that then have none."""
        graph, start = self._graph, self.expired
        events = {iris.named("event", number) for number in range(start + 1, through + 1)}
        spent = [quad for event in events for quad in graph.match(event)]
        for commit in {quad.object for quad in spent if quad.predicate == KG.commit}:
            if all(quad.subject in events for quad in graph.match(None, KG.commit, commit)):
                spent += graph.match(commit)
        marks = [counter_quad(KG.lastExpiredEvent, number) for number in (max(start, through), start)]
        return Edit(marks[:1], [*spent, marks[1]])


def counter(source: QuadSource, name: NamedNode) -> int:
    return max((int(cast(Literal, q.object).value) for q in source.match(iris.STORE, name, None, SYSTEM)), default=0)


def counter_quad(name: NamedNode, number: int) -> Quad:
    return Quad(iris.STORE, name, Literal(number), SYSTEM)


def touched_key(commit: int) -> NamedNode:
    return iris.named("system", "touched", commit)
