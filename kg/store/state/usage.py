"""Logs who used what. The log lies beside the graph, so that a view is no write and leaves query checkpoints fresh."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from pyoxigraph import NamedNode

from kg.api.access import Action
from kg.model.caller import Caller
from kg.model.change import Event
from kg.model.delta import Delta
from kg.model.errors import BadInput, StoreError
from kg.model.settings import Settings
from kg.rdf.vocabulary import DCAT, KG, RDF
from kg.store.state.database import Database

DAY = 86_400
_ENTITIES = (KG.Dataset, DCAT.Dataset, KG.Operation, KG.OperationType, KG.Source)
_DELAY = 2.0
_LONGEST_TEXT = 500
_TOTALS = """
SELECT what, sum(action = 'view') AS views, sum(action != 'view') AS changes, count(DISTINCT user), max(time) AS last
FROM usage WHERE time >= ? AND action IN ('view', 'create', 'change')
GROUP BY what ORDER BY views DESC, changes DESC, last DESC, what"""
_VIEWS = """
SELECT what, count(*) AS views FROM usage WHERE time >= ? AND action = 'view'
GROUP BY what ORDER BY views DESC LIMIT ?"""
_MOST_VIEWED, _RECENT_DAYS, _RECOUNT_AFTER = 1000, 90, 3600.0
_HISTORY = """
SELECT time, rowid, action, what FROM usage WHERE user = ? AND time >= ? AND (time, rowid) < (?, ?)
ORDER BY time DESC, rowid DESC LIMIT 1000"""


class Usage:
    """Entries wait in memory for a moment, so no request waits for the disk, and a crash loses the last few."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._database = database
        self._settings = settings
        self._waiting: list[tuple[float, str, Action, str]] = []
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._writing = threading.Lock()
        self._views = Counter[str]()
        self._recount_at = 0.0

    def record(self, caller: Caller, action: Action, subject_or_text: NamedNode | str = "") -> None:
        """Note a sign-in, the words of a search, or what was done to an entity."""
        if isinstance(subject_or_text, NamedNode):
            self._hold(caller, [(action, subject_or_text.value)])
        else:
            self._hold(caller, [(action, subject_or_text[:_LONGEST_TEXT].encode(errors="replace").decode())])

    def record_events(self, caller: Caller, events: Iterable[Event], delta: Delta) -> None:
        """Note one creation or change for each entity that a commit touched."""
        born = {subject for subject, _, kind in delta.added_with(RDF.type) if kind in _ENTITIES}
        actions: dict[str, Action] = {}
        for kind, subject, *_ in events:
            if kind == "dataset.created" or subject.value not in actions:
                actions[subject.value] = "create" if kind == "dataset.created" or subject in born else "change"
        self._hold(caller, [(action, iri) for iri, action in actions.items()])

    def totals(self, days: float | None) -> list[tuple[str, int, int, int, float]]:
        """List each entity's IRI, views, changes, users and last use, with the most viewed first."""
        self._write()
        return self._database.select(_TOTALS, _since(days))

    def recent_views(self) -> Mapping[str, int]:
        """Count the views of the most viewed entities. Every search asks, so the log is read only now and then."""
        if time.time() >= self._recount_at:
            self._recount_at = time.time() + _RECOUNT_AFTER
            with suppress(StoreError):
                self._write()
                self._views = Counter(dict(self._database.select(_VIEWS, _since(_RECENT_DAYS), _MOST_VIEWED)))
        with self._lock:
            return dict(self._views.most_common(_MOST_VIEWED))

    def history(self, user: str, days: float | None) -> Iterator[tuple[float, Action, str]]:
        """Yield the time, action and subject of all that a user did, with the latest first."""
        self._write()
        before = (float("inf"), 0)
        while rows := self._database.select(_HISTORY, user, _since(days), *before):
            before = rows[-1][:2]
            yield from ((when, action, what) for when, _, action, what in rows)

    def forget_searches(self, before: float) -> None:
        """Forget the searches before a time, whose words may quote what has since been withdrawn."""
        self._write()
        self._database.execute("DELETE FROM usage WHERE action = 'search' AND time < ?", before)

    def flush(self) -> None:
        """Write what waits. Trouble with the log is no reason to fail anything else."""
        try:
            self._write()
        except StoreError as error:
            logging.getLogger(__name__).warning("usage was not recorded: %s", error)

    def _hold(self, caller: Caller, entries: list[tuple[Action, str]]) -> None:
        try:
            if not (entries and self._settings().usage.track):
                return
        except BadInput:  # a faulty kg.toml may be the one that turns tracking off
            return
        now = time.time()
        with self._lock:
            self._waiting += [(now, caller.name, *entry) for entry in entries]
            self._views.update(what for action, what in entries if action == "view")
            if self._timer is None:
                self._timer = threading.Timer(_DELAY, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def _write(self) -> None:
        with self._writing:
            with self._lock:
                entries, self._waiting = self._waiting, []
                if self._timer:
                    self._timer.cancel()
                self._timer = None
            with self._database.transaction():
                self._database.execute_many("INSERT INTO usage VALUES (?, ?, ?, ?)", entries)
                self._database.execute("DELETE FROM usage WHERE time < ?", self._oldest_kept())

    def _oldest_kept(self) -> float:
        try:
            return time.time() - self._settings().usage.retention_days * DAY
        except BadInput:
            return 0


def _since(days: float | None) -> float:
    return time.time() - days * DAY if days else 0
