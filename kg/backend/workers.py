"""Run users' SPARQL in processes that can be killed, since Oxigraph can be neither timed out nor interrupted."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec

from kg.backend.process import WorkerLost, WorkerProcess, WorkerTimedOut
from kg.backend.quad_store import QuadStore
from kg.backend.worker import CHUNK, DONE, Job
from kg.model.errors import BadInput, KgError, LimitExceeded, StoreClosing, StoreError, TooManyRequests, error_named
from kg.model.settings import QuerySettings

_KEPT_IN_MEMORY = 8 << 20
MOST_WAITING = 32
"""Of one caller. Each waiting query holds one of the server's threads."""


class Checkpoints:
    """Makes hard-linked copies of the graph for workers, but only when a query finds the last one out of date."""

    def __init__(self, store: QuadStore, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._lock = threading.Condition()
        self._newest = -1
        self._readers: Counter[int] = Counter()
        self.clear()

    @contextmanager
    def lease(self) -> Iterator[Path]:
        """A checkpoint that holds every transaction so far. Callers that wait together share one."""
        needed = self._store.generation
        with self._lock:
            if self._newest < needed:
                self._renew()
            generation = self._newest
            self._readers[generation] += 1
        try:
            yield self._folder / str(generation)
        finally:
            with self._lock:
                self._readers[generation] -= 1
                self._drop_if_unused(generation)
                self._lock.notify_all()

    def drop_outdated(self) -> None:
        """Remove every checkpoint that lacks a write so far, waiting for those that are being read."""
        needed = self._store.generation
        with self._lock:
            if self._newest < needed:
                previous, self._newest = self._newest, -1
                self._drop_if_unused(previous)
            self._lock.wait_for(lambda: all(each >= needed for each in +self._readers))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _renew(self) -> None:
        previous, generation = self._newest, self._store.generation
        try:
            self._store.snapshot(self._folder / str(generation))
        except StoreError:
            for remains in (str(generation), f"{generation}.tmp"):
                shutil.rmtree(self._folder / remains, ignore_errors=True)
            raise
        self._newest = generation
        self._drop_if_unused(previous)

    def _drop_if_unused(self, generation: int) -> None:
        if generation != self._newest and not self._readers[generation]:
            self._readers.pop(generation, None)
            shutil.rmtree(self._folder / str(generation), ignore_errors=True)


@dataclass
class TaskResult:
    """What a task returned, and the bytes that it wrote."""

    result: Any
    output: IO[bytes]
    size: int


class Workers:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._changed = threading.Condition()
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._running: Counter[str] = Counter()
        self._waiting: Counter[str] = Counter()
        self._closed = False

    def checkpoint(self) -> AbstractContextManager[Path]:
        """Lease a checkpoint of the graph, which later writes do not change."""
        return self._checkpoints.lease()

    def drop_outdated(self) -> None:
        """Remove old checkpoints, and end the idle workers, which keep the files of their last one open."""
        self._checkpoints.drop_outdated()
        with self._changed:
            while self._idle:
                self._idle.pop().close()

    def run(
        self,
        task: Callable[..., object],
        request: object,
        limits: QuerySettings,
        *,
        reads: bool = True,
        caller: str | None = None,
    ) -> TaskResult:
        """Call `task(database, request, output)` in a worker, on a checkpoint with every transaction so far.

        The task is a module's function; its request, of the type it annotates, and its result travel as MessagePack.
        One that `reads` nothing is given an empty database, which saves the checkpoint.
        A named `caller` gets only their share of the workers.
        """
        deadline = time.monotonic() + limits.timeout
        with nullcontext() if caller is None else self._turn(caller, limits):
            return self._run(task, request, limits, reads, deadline)

    @contextmanager
    def _turn(self, caller: str, limits: QuerySettings) -> Iterator[None]:
        """Wait until fewer of a caller's queries run than their limit allows."""
        most = limits.caller_limit
        remedy = "Send fewer at once, or raise `per_caller` under [query] in kg.toml."
        with self._changed:
            if self._waiting[caller] >= MOST_WAITING:
                raise TooManyRequests(f"{caller} has {MOST_WAITING} queries waiting already", remedy)
            self._waiting[caller] += 1
            has_turn = self._changed.wait_for(lambda: self._closed or self._running[caller] < most, limits.timeout)
            self._waiting -= Counter([caller])
            if not has_turn:
                cause = f"the query waited {limits.timeout:g} s behind others of {caller}, who may run {most} at once"
                raise TooManyRequests(cause, remedy)
            self._running[caller] += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= Counter([caller])
                self._changed.notify_all()

    def _run(
        self, task: Callable[..., object], request: object, limits: QuerySettings, reads: bool, deadline: float
    ) -> TaskResult:
        worker, result = self._take(limits, deadline), None
        try:
            with self._checkpoints.lease() if reads else nullcontext("") as checkpoint:
                name, encoded = f"{task.__module__}:{task.__name__}", msgspec.Raw(msgspec.msgpack.encode(request))
                job = Job(name, encoded, os.fsencode(checkpoint), limits.timeout, limits.memory_mb)
                result = _perform(worker, job, deadline)
            if isinstance(result, KgError):
                raise result
            return result
        except KgError:
            if self._closed:
                raise StoreClosing from None
            raise
        finally:
            self._give_back(worker, reusable=result is not None)

    def interrupt(self) -> None:
        """End the work in progress, and any that follows, with `StoreClosing`."""
        with self._changed:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            self._changed.notify_all()

    def close(self) -> None:
        self.interrupt()
        with self._changed:
            while self._idle:
                self._idle.pop().close()
            self._changed.wait_for(lambda: not self._busy)
        self._checkpoints.clear()

    def _take(self, limits: QuerySettings, deadline: float) -> WorkerProcess:
        with self._changed:
            timeout = deadline - time.monotonic()
            if not self._changed.wait_for(lambda: self._closed or len(self._busy) < limits.workers, timeout):
                cause = f"all {limits.workers} query workers were busy for {limits.timeout:g} s"
                raise LimitExceeded(cause, "Try again, or raise `workers` under [query] in kg.toml.")
            if self._closed:
                raise StoreClosing
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else WorkerProcess("kg.backend.worker", {"MALLOC_ARENA_MAX": "2"})
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: WorkerProcess, reusable: bool) -> None:
        with self._changed:
            self._busy.remove(worker)
            if reusable and not self._closed:
                self._idle.append(worker)
            else:
                worker.close()
            self._changed.notify_all()


def _perform(worker: WorkerProcess, job: Job, deadline: float) -> TaskResult | KgError:
    """Return the task's result or its own error. If this raises instead, the worker is of no further use."""
    worker.send(job)
    with ExitStack() as on_failure:
        output, size = on_failure.enter_context(tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)), 0
        try:
            kind, payload = worker.receive(deadline)
            while kind == CHUNK:
                size += output.write(payload)
                if size > job.memory_mb << 20:
                    raise _out_of_memory(job)
                if time.monotonic() > deadline:
                    raise _out_of_time(job)
                kind, payload = worker.receive(deadline)
        except WorkerLost as loss:
            raise _explain(loss, job) from None
        if kind != DONE:
            return error_named(*msgspec.msgpack.decode(payload))
        on_failure.pop_all()
    output.seek(0)
    return TaskResult(msgspec.msgpack.decode(payload), output, size)


def _explain(loss: WorkerLost, job: Job) -> KgError:
    if isinstance(loss, WorkerTimedOut) or -loss.status == signal.SIGALRM:
        return _out_of_time(job)
    if -loss.status in (signal.SIGSEGV, signal.SIGBUS):
        cause = "the query is nested too deeply, or has too many parts, to be parsed"
        return BadInput(cause, "Flatten it; VALUES can stand for a long run of UNIONs.")
    if -loss.status in (signal.SIGABRT, signal.SIGKILL):
        return _out_of_memory(job)
    return KgError(f"the query's worker ended unexpectedly, with status {loss.status}")


def _out_of_time(job: Job) -> LimitExceeded:
    remedy = "Narrow it, or raise `timeout` under [query] in kg.toml (or `kg serve --query-timeout`)."
    return LimitExceeded(f"the query was stopped at its time limit of {job.timeout:g} s", remedy)


def _out_of_memory(job: Job) -> LimitExceeded:
    remedy = "Narrow it or add a LIMIT, or raise `memory_mb` under [query] in kg.toml."
    return LimitExceeded(f"the query was stopped at its memory limit of {job.memory_mb} MB", remedy)
