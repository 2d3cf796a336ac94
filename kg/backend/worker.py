"""The program of one query worker. It reads jobs from standard input and answers each in frames."""

import os
import resource
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from typing import IO, Any, get_type_hints

import msgspec

from kg.backend.reading import ScratchStore
from kg.model.errors import KgError

FRAME = struct.Struct("!BQ")
CHUNK, DONE, FAILED = range(3)
_CHUNK_SIZE = 1 << 16


class Job(msgspec.Struct):
    task: str
    request: msgspec.Raw
    checkpoint: bytes
    timeout: float
    memory_mb: int


class Output:
    """Where a task writes bytes. A small answer leaves in the same write as its closing frame."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._held = bytearray()

    def write(self, data: bytes) -> int:
        self._held += data
        if len(self._held) >= _CHUNK_SIZE:
            self._send(b"")
        return len(data)

    def flush(self) -> None:
        """Oxigraph calls this; `end` does the flushing."""

    def end(self, kind: int, result: object) -> None:
        payload = msgspec.msgpack.encode(result)
        self._send(FRAME.pack(kind, len(payload)) + payload)

    def _send(self, closing: bytes) -> None:
        self._pipe.write(FRAME.pack(CHUNK, len(self._held)) + self._held + closing)
        self._pipe.flush()
        self._held.clear()


@cache
def _task(name: str) -> tuple[Callable[..., object], msgspec.msgpack.Decoder[Any]]:
    module, _, function = name.partition(":")
    task = getattr(import_module(module), function)
    return task, msgspec.msgpack.Decoder(get_type_hints(task)["request"])


@lru_cache(maxsize=1)
def _database(checkpoint: bytes) -> ScratchStore:
    return ScratchStore.read_only(os.fsdecode(checkpoint))


def _perform(job: Job, output: Output) -> None:
    try:
        task, decoder = _task(job.task)
        database = _database(job.checkpoint) if job.checkpoint else ScratchStore()
        _limit_memory(job.memory_mb << 20)
        output.end(DONE, task(database, decoder.decode(job.request), output))
    except MemoryError:
        os.abort()
    except KgError as error:
        output.end(FAILED, (type(error).__name__, error.cause, error.remedy))
    except Exception as error:  # noqa: BLE001 (the owner reports it)
        output.end(FAILED, (KgError.__name__, f"the query failed: {type(error).__name__}: {error}", ""))
    _limit_memory(None)


def _limit_memory(size: int | None) -> None:
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (ceiling if size is None else size, ceiling))


def _die_with(owner: int) -> None:
    while os.getppid() == owner:
        time.sleep(0.25)
    os._exit(0)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    jobs, output = sys.stdin.buffer, Output(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    while header := jobs.read(FRAME.size):
        job = msgspec.msgpack.decode(jobs.read(FRAME.unpack(header)[1]), type=Job)
        # The alarm ends a query that holds the interpreter's lock after its owner has died.
        signal.setitimer(signal.ITIMER_REAL, min(job.timeout + 1, 1e8))
        _perform(job, output)
        signal.setitimer(signal.ITIMER_REAL, 0)
    os._exit(0)


if __name__ == "__main__":
    main()
