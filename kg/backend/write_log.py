"""RocksDB's write-ahead log: the `*.log` files in the graph's folder, which hold what is not yet in its tables.

Oxigraph hands each transaction to these files but never syncs them. Its `flush()` writes a table for every index, which
takes tens of milliseconds and leaves small tables to be merged. Syncing the log is as safe, and takes one or two.
"""

from contextlib import suppress
from pathlib import Path

from kg.backend.files import sync

SHORT_LOG, _LONGEST_LOG = 100_000, 500_000
"""In quads, each of which takes about 700 bytes of memory while it is in the log, and is read again after a crash."""
_TABLE_BYTES_PER_LOGGED_QUAD = 4000


def sync_log(graph: Path) -> None:
    """Make every transaction so far survive a power cut."""
    for path in graph.glob("*.log"):
        # RocksDB deletes or renames a file only once the tables that replace it are synced.
        with suppress(FileNotFoundError):
            sync(path)
    sync(graph)


def is_long(graph: Path, quads: int) -> bool:
    """Whether a log of so many quads should go into tables.

    New tables are merged with most of the old ones, so a large store waits until it has a fourteenth of itself to add.
    """
    if quads < SHORT_LOG:
        return False
    return quads > min(bytes_in(graph, "*.sst") // _TABLE_BYTES_PER_LOGGED_QUAD, _LONGEST_LOG)


def bytes_in(graph: Path, pattern: str) -> int:
    size = 0
    for path in graph.glob(pattern):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size
