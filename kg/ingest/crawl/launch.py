"""Starts the processes that read a crawl's files. It imports little, so that a command can start one first of all."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from kg.backend.process import WorkerLost, WorkerOutOfMemory, WorkerProcess, WorkerTimedOut
from kg.model.errors import KgError

START_TIMEOUT = 120
_HEAP = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}
"""Arrow and numpy share one heap, which keeps a block's memory for the next. Fresh pages would cost a sixth more."""


class Launch:
    """A worker that may still be starting, with a folder for the temporary files that it cannot remove if killed."""

    def __init__(self, threads: int) -> None:
        with ExitStack() as held:
            scratch = held.enter_context(tempfile.TemporaryDirectory(prefix="kg-crawl-", ignore_cleanup_errors=True))
            self._errors = held.enter_context(tempfile.TemporaryFile(dir=scratch))
            wished = {"OMP_NUM_THREADS": str(threads), "ARROW_IO_THREADS": "2", **_HEAP}
            environment = {**wished, **os.environ, "OPENBLAS_NUM_THREADS": "1", "TMPDIR": scratch}
            self._worker = WorkerProcess("kg.ingest.crawl.worker", environment, errors=self._errors)
            held.callback(self._worker.close)
            self.close = held.pop_all().close

    def is_alive(self) -> bool:
        return self._worker.is_alive()

    def ready(self, memory_mb: int, check: Callable[[], None]) -> WorkerProcess:
        """Wait until the worker takes orders. `check` is called meanwhile, and may raise to stop."""
        self._worker.resident_mb = memory_mb
        try:
            self._worker.receive(time.monotonic() + START_TIMEOUT, check)
        except WorkerLost as loss:
            self._errors.seek(0)
            said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"A worker could not start: {said or explain_loss(loss, START_TIMEOUT, memory_mb)}"
            remedy = f"Check that lake-kg is installed for {sys.executable}."
            raise KgError(cause, "" if isinstance(loss, WorkerOutOfMemory) else remedy) from loss
        return self._worker


_early: list[Launch] = []


@contextmanager
def early_launch() -> Iterator[None]:
    """Have a worker start on another core, while the caller opens the store and finds what is to be read."""
    _early.append(Launch(threads=1))
    try:
        yield
    finally:
        with suppress(IndexError):
            _early.pop().close()


def launch(threads: int) -> Launch:
    """Start a worker that computes on so many threads, or hand over the early one."""
    with suppress(IndexError):
        if (early := _early.pop()).is_alive() and threads == 1:
            return early
        early.close()
    return Launch(threads)


def explain_loss(loss: WorkerLost, seconds: float, memory_mb: int) -> str:
    if isinstance(loss, WorkerTimedOut):
        return f"reading timed out after {seconds:.3g} s; crawl.timeout in kg.toml sets the limit"
    if isinstance(loss, WorkerOutOfMemory):
        return f"reading took over {memory_mb} MB of memory; crawl.memory_mb in kg.toml sets the limit"
    return f"the reader crashed ({loss})"
