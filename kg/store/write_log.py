"""RocksDB's write-ahead log: the `*.log` files in the graph's folder, which hold what is not yet in its tables.

Oxigraph hands each transaction to these files but never syncs them. Its `flush()` writes a table for every index, which
takes tens of milliseconds and leaves small tables to be merged. Syncing the log is as safe, and takes one or two.
"""

import os
from contextlib import suppress
from pathlib import Path


def sync_log(graph: Path) -> int:
    """Make every transaction so far survive a power cut, and return the log's size in bytes."""
    size = 0
    for path in _files(graph):
        # RocksDB deletes a file only once the tables that replace it are synced.
        with suppress(FileNotFoundError):
            size += _sync(path)
    _sync(graph)
    return size


def log_size(graph: Path) -> int:
    return sum(path.stat().st_size for path in _files(graph))


def _files(graph: Path) -> list[Path]:
    return [graph / name for name in os.listdir(graph) if name.endswith(".log")]  # noqa: PTH208 (of thousands, one or two)


def _sync(path: Path) -> int:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        return os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)
