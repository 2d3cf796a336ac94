"""Run inside a crawl worker: read the files of each order, and answer with their reports."""

import gc
import os
import sys

import msgspec

from kg.backend.process import Channel, frame
from kg.ingest.crawl.storage import open_storage
from kg.ingest.crawl.task import Order, Task, examine, failure
from kg.values.arrow_import import load_arrow

_NICENESS = 10


def main() -> None:
    channel = Channel(die_with_thread=True)
    # Commits are made one at a time and so set the pace. Reading takes what they leave of the cores.
    os.nice(_NICENESS)
    gc.set_threshold(50_000)  # modules and rows are many objects, and leave few cycles
    # Loaded now, so that it does not count against the time limit of the first file.
    load_arrow()
    gc.freeze()
    # The caller reads standard error only to say why a worker did not start.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    channel.send(frame(b"ready"))
    for order in channel.messages(Order):
        for task in order.tasks:
            channel.send(frame(_answer(task, order)))


def _answer(task: Task, order: Order) -> bytes:
    try:
        return msgspec.msgpack.encode(examine(task, open_storage(order.storage), order.domains))
    except Exception as error:  # noqa: BLE001 (a storage or a plugin may raise anything, and the cause is recorded)
        cause = f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()
        if task.fault:
            return msgspec.msgpack.encode(failure(task.file, task.fault))
        return _answer(msgspec.structs.replace(task, fault=cause), order)


if __name__ == "__main__":
    main()
