"""Read files in worker processes, and replace a worker that crashes or exceeds a limit."""

import contextlib
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Self

import msgspec

from kg.api.crawling import FileReport
from kg.backend.process import TICK, WorkerLost, WorkerProcess, WorkerTimedOut
from kg.ingest.crawl.launch import explain_loss, launch
from kg.ingest.crawl.task import Order, Task, failure
from kg.model.domains import Domain
from kg.model.settings import CrawlSettings

_ORDER_FILES = 32
_ORDER_BYTES = 2 << 20
_BACKLOG_BYTES = 32 << 20
_BYTES_PER_TIMEOUT = 30_000_000
"""A file gets the time limit once, and once more for each of these."""
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".parquet", ".orc", ".avro", ".xlsx", ".ods")
_EXPANSION = 10

_decode_report = msgspec.msgpack.Decoder(FileReport).decode


class _Stopped(Exception):
    """The pool is closing."""


class WorkerPool:
    """Runs each worker from a thread, so that reading goes on while the caller posts, until the backlog is full."""

    def __init__(
        self, storage: str, tasks: list[Task], limits: CrawlSettings, jobs: int | None, domains: Sequence[Domain] = ()
    ) -> None:
        self._domains = msgspec.msgpack.encode(domains)
        self._storage = storage
        self._limits = limits
        self._total = len(tasks)
        # Large files go first, so that no core is left alone with one at the end.
        self._waiting = deque(sorted(tasks, key=lambda task: -(task.file.size // _ORDER_BYTES)))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        worth_starting = 1 + len(tasks) // _ORDER_FILES + sum(task.file.size for task in tasks) // _ORDER_BYTES
        count = min(jobs or min(cores, worth_starting), len(tasks))
        self._threads = [threading.Thread(target=self._supervise, name="kg-crawl", daemon=True) for _ in range(count)]
        self._threads_each = max(1, cores // count) if count and worth_starting > 1 else 1
        self._answers: queue.SimpleQueue[tuple[Task, bytes] | Exception] = queue.SimpleQueue()
        self._backlog = 0
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def reports(self) -> Iterator[tuple[FileReport, int] | None]:
        """Yield each file's report and its size in bytes as they arrive, and `None` whenever none is waiting."""
        left = self._total
        while left:
            if self._answers.empty():
                yield None
            try:
                answer = self._answers.get(timeout=TICK * 4)
            except queue.Empty:
                continue
            if isinstance(answer, Exception):
                raise answer
            task, body = answer
            with self._lock:
                self._backlog -= len(body)
            left -= 1
            try:
                report = _decode_report(body)
            except msgspec.DecodeError as error:
                report = failure(task.file, f"its wrapper returned a malformed reading: {error}")
            yield report, len(body)

    def _supervise(self) -> None:
        try:
            held = self._take()
            while held:
                with contextlib.closing(launch(self._threads_each)) as launched:
                    self._feed(launched.ready(self._limits.memory_mb, self._check), held)
                held = held or self._take()
        except Exception as error:  # noqa: BLE001 (raised again in the caller's thread)
            self._answers.put(error)

    def _feed(self, worker: WorkerProcess, held: deque[Task]) -> None:
        """Keep a worker busy until the tasks run out or it is lost. What it did not finish stays in `held`."""
        is_fresh, seconds_each = True, 0.0
        try:
            while held:
                worker.send(Order(self._storage, list(held), self._domains))
                sent, count = time.monotonic(), len(held)
                while held:
                    # Each waking takes Python's lock from the commit, so small files' reports are left to gather.
                    if not worker.has_more() and len(held) > 2:
                        self._stopping.wait(min(TICK, seconds_each * len(held) / 2))
                    _, body = worker.receive(time.monotonic() + self._time_limit(held[0]), self._check)
                    self._deliver(held.popleft(), body, worker)
                    is_fresh = False
                seconds_each = (time.monotonic() - sent) / count
                held += self._take()
        except WorkerLost as loss:
            task = held[0]
            if task.fault:
                self._deliver(held.popleft(), msgspec.msgpack.encode(failure(task.file, task.fault)), worker)
            elif isinstance(loss, WorkerTimedOut) or is_fresh:
                task.fault = explain_loss(loss, self._time_limit(task), self._limits.memory_mb)
            # Otherwise an earlier file may have done the damage, so this one gets a fresh worker before it is blamed.

    def _take(self) -> deque[Task]:
        """Take several small files at once, to save round trips, and fewer towards the end."""
        taken: deque[Task] = deque()
        size = 0
        with self._lock:
            count = min(_ORDER_FILES, 1 + len(self._waiting) // (4 * len(self._threads)))
            while self._waiting and len(taken) < count and size < _ORDER_BYTES:
                taken.append(self._waiting.popleft())
                size += taken[-1].file.size
        return taken

    def _deliver(self, task: Task, body: bytes, worker: WorkerProcess) -> None:
        with self._lock:
            self._backlog += len(body)
        self._answers.put((task, body))
        while self._backlog > _BACKLOG_BYTES:
            self._check()
            worker.enforce_memory_limit()
            self._stopping.wait(TICK)

    def _time_limit(self, task: Task) -> float:
        packed = task.file.is_table or task.file.name.lower().endswith(_COMPRESSED)
        return time_limit(self._limits, task.file.size, is_packed=packed)

    def _check(self) -> None:
        if self._stopping.is_set():
            raise _Stopped


def time_limit(limits: CrawlSettings, size: int, *, is_packed: bool) -> float:
    return limits.timeout * (1 + size * (_EXPANSION if is_packed else 1) / _BYTES_PER_TIMEOUT)
