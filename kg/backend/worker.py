"""Run inside a query worker: perform each job that the owner sends, and answer it in frames."""

import os
import signal
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, get_type_hints

import msgspec

from kg.backend.process import Channel, frame, limit_memory
from kg.backend.reading import ScratchStore
from kg.model.errors import KgError

CHUNK, DONE, FAILED = range(3)
_CHUNK_SIZE = 1 << 16


class Job(msgspec.Struct):
    task: str
    request: msgspec.Raw
    checkpoint: bytes
    timeout: float
    memory_mb: int


class Output:
    """Sends the bytes that a task writes. A small answer leaves in the same write as its closing frame."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._held = bytearray()

    def write(self, data: bytes) -> int:
        self._held += data
        if len(self._held) >= _CHUNK_SIZE:
            self._send(b"")
        return len(data)

    def flush(self) -> None:
        """Oxigraph calls this; `end` does the flushing."""

    def end(self, kind: int, result: object) -> None:
        self._send(frame(msgspec.msgpack.encode(result), kind))

    def _send(self, closing: bytes) -> None:
        self._channel.send(frame(self._held, CHUNK) + closing)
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
        limit_memory(job.memory_mb << 20)
        output.end(DONE, task(database, decoder.decode(job.request), output))
    except MemoryError:
        os.abort()
    except KgError as error:
        output.end(FAILED, (type(error).__name__, error.cause, error.remedy))
    except Exception as error:  # noqa: BLE001 (the owner reports it)
        output.end(FAILED, (KgError.__name__, f"the query failed: {type(error).__name__}: {error}", ""))
    limit_memory(None)


def main() -> None:
    channel = Channel()
    output = Output(channel)
    for job in channel.messages(Job):
        # The alarm ends a query that holds the interpreter's lock after its owner has died.
        signal.setitimer(signal.ITIMER_REAL, min(job.timeout + 1, 1e8))
        _perform(job, output)
        signal.setitimer(signal.ITIMER_REAL, 0)
    os._exit(0)


if __name__ == "__main__":
    main()
