"""Checks triggers, delivers events and expires old ones, in the background of the process that owns the store."""

import logging
import threading
import time
from datetime import UTC, datetime, timedelta

from kg.backend.workers import Workers
from kg.events.delivery import Deliveries
from kg.events.triggers import Triggers
from kg.index.indexes import Indexes
from kg.model.errors import KgError
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import ReadableGraphsCache
from kg.store.state.state import State
from kg.writer import Writer

_logger = logging.getLogger(__name__)
_TICK = 30.0
"""Conditions may depend on the time, so they are checked this often even if nothing changes."""
_PAUSE = 0.2
_HOUR = 3600.0
_LONGEST_WAIT, _WAITING_SHARE = 2.0, 0.1
"""Writes wait for triggers for so many seconds in a row, and in the long run for this share of the time."""


class Dispatcher:
    def __init__(
        self,
        writer: Writer,
        views: ReadableGraphsCache,
        log: CommitLog,
        state: State,
        workers: Workers,
        indexes: Indexes,
    ) -> None:
        self._writer, self._log, self._workers = writer, log, workers
        self.triggers = Triggers(writer, log, state, workers, indexes)
        self.deliveries = Deliveries(log, views, state, writer.settings)
        self._checked = log.last
        self._stopped = threading.Event()
        self._hurried, self._progress = threading.Event(), threading.Condition()
        self._allowance, self._allowed_at = _LONGEST_WAIT, time.monotonic()
        self._thread = threading.Thread(target=self._run, name="kg-triggers", daemon=True)

    def start(self) -> None:
        self.deliveries.start()
        self._thread.start()
        self._writer.before_write = self._await_check

    def _await_check(self) -> None:
        """Hold a write until the triggers have seen what the last one left, since it may undo a match."""
        last = self._log.last
        if last <= self._checked or not self.triggers.any_working:
            return
        with self._progress:
            started = time.monotonic()
            allowance = min(_LONGEST_WAIT, self._allowance + _WAITING_SHARE * (started - self._allowed_at))
            if allowance < _PAUSE:
                return
            self._hurried.set()
            self._progress.wait_for(lambda: self._checked >= last or self._stopped.is_set(), allowance)
            self._allowed_at = time.monotonic()
            self._allowance = allowance - (self._allowed_at - started)

    def drain(self) -> None:
        """Fire the triggers that this process's writes have made true, before it closes the store."""
        if self._log.last > self._checked:
            self._attempt(failing_too=False)

    def stop(self) -> None:
        self._stopped.set()
        self._hurried.set()
        self.deliveries.stop()
        self._log.close()
        self._workers.interrupt()
        self._thread.join()

    def expire(self, before: datetime | None = None, dry_run: bool = False) -> int:
        """Drop and count the events from before a time, or the retention period, that every subscriber has had."""
        log, days = self._log, self._writer.settings().events.retention_days
        old = log.last_before(before or datetime.now(UTC) - timedelta(days=days))
        through = min([old, *(subscriber.cursor for subscriber in self.deliveries.listed())])
        count = max(0, through - log.expired)
        if not dry_run:
            self._writer.expire_events(through)
        return count

    def _run(self) -> None:
        log, seen, next_expiry, rest = self._log, -1, time.monotonic() + _TICK, _PAUSE
        while not self._stopped.is_set():
            self._hurried.wait(rest)
            log.wait(seen, _TICK)
            self._hurried.clear()
            if self._stopped.is_set():
                return
            started, seen = time.monotonic(), log.last
            self._attempt(expiring=started > next_expiry)
            next_expiry = started + _HOUR if started > next_expiry else next_expiry
            # Under a stream of writes, triggers take at most half of one core.
            rest = max(_PAUSE, min(time.monotonic() - started, 5))

    def _attempt(self, failing_too: bool = True, expiring: bool = False) -> None:
        last = self._log.last
        try:
            if self._writer.is_behind:  # a condition must not be tried on conclusions that are out of date
                return
            self.triggers.check(failing_too)
            with self._progress:
                self._checked = last
                self._progress.notify_all()
            if expiring:
                self.expire()
        except Exception as error:
            if not self._stopped.is_set():
                _logger.error("triggers could not be checked: %s", error, exc_info=not isinstance(error, KgError))
