"""The program of a worker process: `python -m kg.ingest.crawl.worker SOCKET CALLER`."""

import ctypes
import gc
import importlib
import os
import signal
import socket
import sys
import threading
import time

import msgspec

from kg.ingest.crawl.channel import LENGTH, Order, frame
from kg.ingest.crawl.storage import open_storage
from kg.ingest.crawl.task import Task, examine, failure

_PR_SET_PDEATHSIG = 1
_NICENESS = 5


def main(descriptor: int, caller: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with(caller)
    # Commits are made one at a time and so set the pace. Reading takes what they leave of the cores.
    os.nice(_NICENESS)
    os.set_inheritable(descriptor, False)
    channel = socket.socket(fileno=descriptor)
    # Loaded now, so that it does not count against the time limit of the first file.
    _load_arrow()
    gc.freeze()
    # The caller reads standard error only to say why a worker did not start.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    channel.sendall(frame("ready"))
    orders = channel.makefile("rb")
    while header := orders.read(LENGTH.size):
        order = msgspec.msgpack.decode(orders.read(LENGTH.unpack(header)[0]), type=Order)
        for task in order.tasks:
            channel.sendall(_answer(task, order))


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _load_arrow() -> None:
    """Arrow imports pandas, if it can, to see whether its first list is a Series. That would double the start-up."""
    sys.meta_path.insert(0, refusal := _NoPandas())
    try:
        importlib.import_module("pyarrow.compute").sum(importlib.import_module("pyarrow").array([0]))
    finally:
        sys.meta_path.remove(refusal)


def _answer(task: Task, order: Order) -> bytes:
    try:
        return frame(examine(task, open_storage(order.storage), order.domains))
    except Exception as error:  # noqa: BLE001 (a storage or a plugin may raise anything, and the cause is recorded)
        cause = f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()
        if task.fault:
            return frame(failure(task.file, task.fault))
        return _answer(msgspec.structs.replace(task, fault=cause), order)


def _die_with(caller: int) -> None:
    """Linux ends even a worker that is stuck in native code. Elsewhere a thread keeps watch."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == caller:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
