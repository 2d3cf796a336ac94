"""Runs the jobs under `[[schedule]]` in `kg.toml` when they are due, and remembers how each last went."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event

from msgspec import Struct

from kg.api.schedule import JobRun, ScheduledJob
from kg.events.clock import Clock
from kg.model.errors import BadInput, KgError, StoreError
from kg.model.settings import JobSettings, Settings
from kg.store.state.state import State

Perform = Callable[[JobSettings, JobRun, Event], None]
"""Does a job and notes the result in its run, or raises. The event is set when the server stops."""
CHECK_EVERY = 1.0
_RETRY = timedelta(minutes=10)
_log = logging.getLogger("kg.schedule")


class _History(Struct):
    subject: tuple[str, str, str]
    """The store, the kind of job and its target. Results count for no other, such as a restored store."""
    last: JobRun
    last_success: datetime | None


def next_due(job: JobSettings, last: JobRun | None, now: datetime) -> datetime:
    """A job that has never run is due now, and one that was missed is run once."""
    if last is None or last.started > now:  # the machine's clock was set back
        return now
    if job.at is None:
        due = last.started + timedelta(seconds=job.interval)
    else:
        day = last.started.astimezone().date()
        times = (datetime.combine(day + timedelta(days), job.time_of_day).astimezone(UTC) for days in range(3))
        due = next(each for each in times if each > last.started)
    return min(due, last.started + timedelta(seconds=last.seconds) + _RETRY) if last.failed else due


class Schedule:
    def __init__(self, settings: Callable[[], Settings], state: State, kinds: dict[str, Perform]) -> None:
        self._settings, self._state, self._kinds = settings, state, kinds
        self._stored = state.jobs(_History)
        self._jobs: tuple[JobSettings, ...] = ()
        self._histories: dict[str, _History] = {}
        """Those of this process, which a full disk may have kept from being stored."""
        self._running: set[str] = set()
        self._is_started = False

    def start(self, clock: Clock) -> None:
        """Run the jobs of one kind in turn, so that no crawl holds up a backup."""
        self._is_started = True
        for kind in self._kinds:
            clock.every(CHECK_EVERY, kind, partial(self._run_due, kind, clock.stopped))

    def listed(self) -> list[ScheduledJob]:
        return [self._status(job) for job in self._current()]

    def _current(self) -> tuple[JobSettings, ...]:
        with suppress(BadInput):  # a fault in kg.toml then shows as jobs that fail, and not as no jobs
            self._jobs = self._settings().schedule
        return self._jobs

    def _status(self, job: JobSettings) -> ScheduledJob:
        status = ScheduledJob(name=job.name, kind=job.kind, target=job.target, when=job.when)
        status.running = job.name in self._running
        history = self._histories.get(job.name) or self._stored.named(job.name)
        if history and history.subject == self._subject(job):
            status.last, status.last_success = history.last, history.last_success
        status.due = next_due(job, status.last, datetime.now(UTC)) if self._is_started else None
        return status

    def _subject(self, job: JobSettings) -> tuple[str, str, str]:
        return self._state.identity, job.kind, job.target

    def _run_due(self, kind: str, stopped: Event) -> None:
        """Run the job that has been due the longest, or the first of those that have never run."""
        jobs = [(job, self._status(job)) for job in self._current() if job.kind == kind]
        now = datetime.now(UTC)
        if due := [(job, status) for job, status in jobs if status.due and status.due <= now]:
            job, status = min(due, key=lambda each: (each[1].last is not None, each[1].due))
            self._running.add(job.name)
            try:
                self._run(job, status.last_success, stopped)
            finally:
                self._running.discard(job.name)

    def _run(self, job: JobSettings, last_success: datetime | None, stopped: Event) -> None:
        run, started = JobRun(started=datetime.now(UTC)), time.monotonic()
        try:
            self._kinds[job.kind](job, run, stopped)
        except Exception as error:  # noqa: BLE001 (it is the result of the job)
            if stopped.is_set():  # it stays due
                return
            run.failed, run.message = True, str(error) or type(error).__name__
            _log.error("the %s %s failed: %s", job.kind, job.name, error, exc_info=not isinstance(error, KgError))
        else:
            _log.info("the %s %s is done: %s", job.kind, job.name, run.message)
        run.seconds = time.monotonic() - started
        history = _History(self._subject(job), run, last_success if run.failed else run.started)
        try:
            self._stored.put(job.name, history)
        except StoreError as error:
            _log.error("the result of %s was not stored: %s", job.name, error.cause)
        self._histories[job.name] = history
