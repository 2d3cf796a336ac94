"""Runs users' SPARQL in processes that can be killed, since Oxigraph can be neither timed out nor interrupted."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from kg.backend.checkpoints import Checkpoints
from kg.backend.worker import CHUNK, DONE, FRAME, Job
from kg.model.errors import BadInput, KgError, LimitExceeded, StoreClosing, error_named
from kg.model.settings import QuerySettings

_KEPT_IN_MEMORY = 8 << 20


@dataclass
class Outcome:
    """What a task returned, and the bytes that it wrote."""

    result: Any
    output: IO[bytes]
    size: int


class Workers:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._changed = threading.Condition()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    @contextmanager
    def checkpoint(self, between: AbstractContextManager[object]) -> Iterator[Path]:
        """A checkpoint for `run`, made while a lock is held."""
        with ExitStack() as leased:
            with between:
                path = leased.enter_context(self._checkpoints.lease())
            yield path

    def run(
        self,
        task: Callable[..., object],
        request: object,
        limits: QuerySettings,
        on: Path | None = None,
        *,
        reads: bool = True,
    ) -> Outcome:
        """Call `task(database, request, output)` in a worker, on a checkpoint with every transaction so far.

        The task is a module's function; its request, of the type it annotates, and its result travel as MessagePack.
        One that `reads` nothing is given an empty database, which saves the checkpoint.
        """
        deadline = time.monotonic() + limits.timeout
        worker = self._take(limits, deadline)
        try:
            with self._checkpoints.lease() if reads and not on else nullcontext(on or "") as checkpoint:
                name, encoded = f"{task.__module__}:{task.__name__}", msgspec.Raw(msgspec.msgpack.encode(request))
                job = Job(name, encoded, os.fsencode(checkpoint), limits.timeout, limits.memory_mb)
                return worker.perform(job, deadline)
        except KgError:
            if self._closed:
                raise StoreClosing from None
            raise
        finally:
            self._give_back(worker)

    def interrupt(self) -> None:
        """End the work in progress, and any that follows, with `StoreClosing`."""
        with self._changed:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()
            self._changed.notify_all()

    def close(self) -> None:
        self.interrupt()
        with self._changed:
            while self._idle:
                self._idle.pop().stop()
            self._changed.wait_for(lambda: not self._busy)
        self._checkpoints.clear()

    def _take(self, limits: QuerySettings, deadline: float) -> "_Worker":
        with self._changed:
            patience = deadline - time.monotonic()
            if not self._changed.wait_for(lambda: self._closed or len(self._busy) < limits.workers, patience):
                cause = f"all {limits.workers} query workers were busy for {limits.timeout:g} s"
                raise LimitExceeded(cause, "Try again, or raise `workers` under [query] in kg.toml.")
            if self._closed:
                raise StoreClosing
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().stop()
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: "_Worker") -> None:
        with self._changed:
            self._busy.remove(worker)
            if worker.ready and not self._closed:
                self._idle.append(worker)
            else:
                worker.stop()
            self._changed.notify_all()


class _Worker:
    def __init__(self) -> None:
        # Its own session keeps Ctrl-C for the owner. A crash is reported from the exit status, so stderr is not needed.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kg.backend.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "MALLOC_ARENA_MAX": "2"},
        )
        self.ready = True
        self._jobs, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)

    def perform(self, job: Job, deadline: float) -> Outcome:
        self.ready = False
        message = msgspec.msgpack.encode(job)
        with suppress(BrokenPipeError):
            self._jobs.write(FRAME.pack(DONE, len(message)) + message)
            self._jobs.flush()
        output, size = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY), 0  # noqa: SIM115 (the caller closes it)
        try:
            while True:
                kind, length = FRAME.unpack(self._read(FRAME.size, job, deadline))
                payload = self._read(length, job, deadline)
                if kind != CHUNK:
                    break
                size += output.write(payload)
                if size > job.memory_mb << 20:
                    raise _out_of_memory(job)
            self.ready = True
            if kind != DONE:
                raise error_named(*msgspec.msgpack.decode(payload))
        except BaseException:
            output.close()
            raise
        output.seek(0)
        return Outcome(msgspec.msgpack.decode(payload), output, size)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._replies.close()
        with suppress(BrokenPipeError):
            self._jobs.close()

    def _read(self, length: int, job: Job, deadline: float) -> bytes:
        pieces = []
        while length:
            patience = deadline - time.monotonic()
            if patience <= 0 or not self._poll.poll(min(patience, 1e6) * 1000):
                raise _out_of_time(job)
            if not (piece := os.read(self._replies.fileno(), length)):
                raise self._cause_of_death(job)
            pieces.append(piece)
            length -= len(piece)
        return b"".join(pieces)

    def _cause_of_death(self, job: Job) -> KgError:
        status = self.process.wait()
        if -status in (signal.SIGSEGV, signal.SIGBUS):
            cause = "the query is nested too deeply, or has too many parts, to be parsed"
            return BadInput(cause, "Flatten it; VALUES can stand for a long run of UNIONs.")
        if -status == signal.SIGALRM:
            return _out_of_time(job)
        if -status in (signal.SIGABRT, signal.SIGKILL):
            return _out_of_memory(job)
        return KgError(f"the query's worker ended unexpectedly, with status {status}")


def _out_of_time(job: Job) -> LimitExceeded:
    remedy = "Narrow it, or raise `timeout` under [query] in kg.toml (or `kg serve --query-timeout`)."
    return LimitExceeded(f"the query was stopped at its time limit of {job.timeout:g} s", remedy)


def _out_of_memory(job: Job) -> LimitExceeded:
    remedy = "Narrow it or add a LIMIT, or raise `memory_mb` under [query] in kg.toml."
    return LimitExceeded(f"the query was stopped at its memory limit of {job.memory_mb} MB", remedy)
