"""Counts in a process of its own, under the crawl's limits, so that no file or pattern can harm the caller."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing

import msgspec

from kg.api.contracts import CountTask, CountTasks, Tallies, Tally
from kg.backend.process import Channel, WorkerLost, WorkerProcess, frame
from kg.ingest.crawl.launch import START_TIMEOUT, explain_loss
from kg.ingest.crawl.pool import time_limit
from kg.values.arrow_import import load_arrow

_MODULE = "kg.ingest.contracts.worker"


def run_counts(work: CountTasks) -> Iterator[Tallies]:
    """Yield each Dataset's counts. A task that ends its worker gets the cause, and the next one a new worker."""
    waiting, limits = work.tasks[::-1], work.limits
    while waiting:
        with tempfile.TemporaryDirectory(prefix="kg-count-", ignore_cleanup_errors=True) as scratch:
            environment, seconds = {"TMPDIR": scratch, "OPENBLAS_NUM_THREADS": "1"}, float(START_TIMEOUT)
            with closing(WorkerProcess(_MODULE, environment, limits.memory_mb)) as worker:
                try:
                    worker.receive(time.monotonic() + seconds)
                    while waiting:
                        tables = filter(None, (waiting[-1].rows, *waiting[-1].referenced.values()))
                        seconds = sum(time_limit(limits, each.size, is_packed=True) for each in tables) or seconds
                        worker.send((waiting[-1], limits.memory_mb))
                        _, body = worker.receive(time.monotonic() + seconds)
                        yield Tallies(waiting.pop().iri, msgspec.msgpack.decode(body, type=list[Tally]))
                except WorkerLost as loss:
                    task, cause = waiting.pop(), explain_loss(loss, seconds, limits.memory_mb)
                    yield Tallies(task.iri, [Tally(key, basis, fault=cause) for key, basis in task.bases.items()])


def main() -> None:
    channel = Channel(die_with_thread=True)
    os.nice(5)
    load_arrow()
    from kg.ingest.contracts.counting import count_rows

    channel.send(frame(b"ready"))
    for task, memory_mb in channel.messages(tuple[CountTask, int]):
        channel.send(frame(msgspec.msgpack.encode(count_rows(task, memory_mb))))


if __name__ == "__main__":
    main()
