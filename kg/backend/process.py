"""Start, limit and kill worker processes. Queries and crawls both run in them.

The owner holds a `WorkerProcess`, and the worker a `Channel`. They exchange frames over a socket: a kind, a length
and a payload.
"""

import ctypes
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

TICK = 0.05
"""Seconds between checks on a worker."""

_FRAME = struct.Struct("!BQ")
_BUFFER_BYTES = 1 << 20
_SEND_TIMEOUT = 120
_PR_SET_PDEATHSIG = 1

_Message = TypeVar("_Message")


class WorkerLost(Exception):
    """The worker gave no answer. If it died, `status` is its exit status, or minus the number of its signal."""

    def __init__(self, status: int = 0) -> None:
        super().__init__(signal.strsignal(-status) if status < 0 else f"exit status {status}")
        self.status = status


class WorkerTimedOut(WorkerLost):
    """The worker did not answer by its deadline."""


class WorkerOutOfMemory(WorkerLost):
    """The worker was killed for holding too much memory."""


class WorkerProcess:
    """Runs a module in a fresh interpreter: a fork would copy the owner's store, and `spawn` would run its script.

    `resident_mb` limits the memory in use, for a worker whose libraries reserve far more than they touch, as Arrow
    does. Other workers call `limit_memory`, which acts at once.
    """

    def __init__(
        self, module: str, environment: dict[str, str], resident_mb: int | None = None, errors: IO[bytes] | None = None
    ) -> None:
        self.resident_mb = resident_mb
        self._received = bytearray()
        self._next_memory_check = 0.0
        self._out_of_memory = False
        # A worker finds the modules that its owner finds. The working folder, which may be a lake, comes last.
        path = sorted((str(entry) or "." for entry in sys.path), key=lambda entry: entry == ".")
        self._socket, theirs = socket.socketpair()
        with theirs:
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors or subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment, "PYTHONPATH": os.pathsep.join(path)},
                process_group=0,  # Ctrl-C reaches only the owner
            )
        self._socket.settimeout(_SEND_TIMEOUT)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def has_more(self) -> bool:
        """Tell whether some of the next frame came with the last."""
        return bool(self._received)

    def send(self, message: object) -> None:
        with suppress(OSError):  # if the worker has ended, `receive` says how
            self._socket.sendall(frame(msgspec.msgpack.encode(message)))

    def receive(self, deadline: float, check: Callable[[], None] = lambda: None) -> tuple[int, bytes]:
        """Wait for a frame, and return its kind and payload. `check` is called meanwhile, and may raise to stop."""
        while (found := self._take_frame()) is None:
            check()
            self.enforce_memory_limit()
            if self._poll.poll(TICK * 1000):
                size = len(self._received)
                with suppress(ConnectionError):
                    self._received += self._socket.recv(_BUFFER_BYTES)
                if len(self._received) == size:
                    self.close()
                    raise WorkerOutOfMemory if self._out_of_memory else WorkerLost(self._process.returncode or 0)
            elif time.monotonic() > deadline:
                raise WorkerTimedOut
        return found

    def enforce_memory_limit(self) -> None:
        if self.resident_mb and time.monotonic() >= self._next_memory_check and self._process.returncode is None:
            self._next_memory_check = time.monotonic() + TICK
            if _resident_bytes(self._process.pid) > self.resident_mb << 20:
                self._out_of_memory = True
                self.kill()

    def kill(self) -> None:
        """Kill the worker and whatever it started. Any thread may call this."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):  # a process that waits on a dead network mount cannot be killed
            self._process.wait(5)

    def _take_frame(self) -> tuple[int, bytes] | None:
        if len(self._received) < _FRAME.size:
            return None
        kind, length = _FRAME.unpack_from(self._received)
        if len(self._received) < (end := _FRAME.size + length):
            return None
        payload = bytes(self._received[_FRAME.size : end])
        del self._received[:end]
        return kind, payload


class Channel:
    """Connects a worker to its owner, and ends the worker when the owner dies.

    With `die_with_thread`, Linux ends even a worker that is stuck in native code, but does so as soon as the thread
    that started it ends.
    """

    def __init__(self, die_with_thread: bool = False) -> None:
        descriptor, owner = map(int, sys.argv[1:])
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if die_with_thread and sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        threading.Thread(target=_exit_after, args=(owner,), daemon=True).start()
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)

    def messages(self, kind: type[_Message]) -> Iterator[_Message]:
        stream, decode = self._socket.makefile("rb"), msgspec.msgpack.Decoder(kind).decode
        while header := stream.read(_FRAME.size):
            yield decode(stream.read(_FRAME.unpack(header)[1]))

    def send(self, frames: bytes) -> None:
        self._socket.sendall(frames)


def frame(payload: bytes | bytearray, kind: int = 0) -> bytes:
    return _FRAME.pack(kind, len(payload)) + payload


def limit_memory(size: int | None) -> None:
    """Limit the bytes that this process may allocate, or lift the limit."""
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (ceiling if size is None else size, ceiling))


def _exit_after(owner: int) -> None:
    while os.getppid() == owner:
        time.sleep(0.25)
    os._exit(1)


def _resident_bytes(pid: int) -> int:
    """Measure the memory of a process. On Linux, mapped files do not count."""
    try:
        if sys.platform == "linux":
            _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
            return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")
        return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=False).stdout) << 10
    except (OSError, ValueError):
        return 0
