"""One worker process, as its caller sees it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from kg.ingest.crawl.channel import Order, frame, unframe
from kg.model.errors import KgError

TICK = 0.05
"""Seconds between checks on a worker."""

_START_SECONDS = 120
_BUFFER_BYTES = 1 << 20


class WorkerLost(Exception):
    """The worker has ended. The message says how."""


class WorkerTimedOut(WorkerLost):
    """The worker gave no answer in time."""


class WorkerProcess:
    """A fresh interpreter, since a fork would copy the caller's threads and store, and `spawn` would run its script.

    On Linux the process ends with the thread that made it.
    """

    def __init__(self, memory_mb: int, threads: int, scratch: str, check: Callable[[], None]) -> None:
        self.answers = 0
        self._memory_mb = memory_mb
        self._check = check
        self._received = bytearray()
        self._next_weighing = 0.0
        self._too_large = False
        self._channel, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile(dir=scratch) as errors:
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kg.ingest.crawl.worker", str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[theirs.fileno()],
                env=_environment(threads, scratch),
                process_group=0,
            )
            theirs.close()
            try:
                self._receive(_START_SECONDS)
            except BaseException as error:
                self.close()
                if not isinstance(error, WorkerLost):
                    raise
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                remedy = "" if self._too_large else f"Check that lake-kg is installed for {sys.executable}."
                raise KgError(f"A worker could not start: {said or error}", remedy) from error

    def send(self, order: Order) -> None:
        self._channel.settimeout(_START_SECONDS)
        # If the worker has ended, waiting for its answer tells how.
        with contextlib.suppress(OSError):
            self._channel.sendall(frame(order))

    def answer(self, seconds: float) -> bytes:
        body = self._receive(seconds)
        self.answers += 1
        return body

    def weigh(self) -> None:
        """Kill the worker if it holds too much memory. An rlimit would count what Arrow only reserves."""
        if time.monotonic() >= self._next_weighing and self._process.returncode is None:
            self._next_weighing = time.monotonic() + TICK
            if _resident_bytes(self._process.pid) > self._memory_mb << 20:
                self._too_large = True
                self._kill()

    def close(self) -> None:
        self._kill()
        self._channel.close()
        # A process that waits on a dead network mount cannot be killed.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def _receive(self, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        while (body := unframe(self._received)) is None:
            self._check()
            self.weigh()
            if self._channel.gettimeout() != TICK:
                self._channel.settimeout(TICK)
            try:
                data = self._channel.recv(_BUFFER_BYTES)
            except TimeoutError:
                if time.monotonic() > deadline:
                    cause = f"reading timed out after {seconds:.3g} s; crawl.timeout in kg.toml sets the limit"
                    raise WorkerTimedOut(cause) from None
                continue
            except ConnectionError:
                data = b""
            if not data:
                raise WorkerLost(self._ending())
            self._received += data
        return body

    def _ending(self) -> str:
        if self._too_large:
            return f"reading took over {self._memory_mb} MB of memory; crawl.memory_mb in kg.toml sets the limit"
        self.close()
        status = self._process.returncode or 0
        return f"the reader crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"

    def _kill(self) -> None:
        """End the worker and whatever its readers started."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


def _environment(threads: int, scratch: str) -> dict[str, str]:
    # Workers find the modules and plugins that the caller finds. The working folder, which may be a lake, comes last.
    here = ("", ".")
    path = sorted(map(str, sys.path), key=lambda entry: entry in here)
    defaults = {"OMP_NUM_THREADS": str(threads), "ARROW_IO_THREADS": "2"}
    # A killed reader cannot remove its temporary files, so they go where the caller can.
    fixed = {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(e or "." for e in path)}
    return defaults | dict(os.environ) | fixed


def _resident_bytes(pid: int) -> int:
    """The memory of a process. On Linux, mapped files do not count."""
    try:
        if sys.platform == "linux":
            _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
            return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")
        return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=False).stdout) << 10
    except (OSError, ValueError):
        return 0
