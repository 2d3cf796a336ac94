"""The SQLite file beside the graph. It holds what is never served: sketches, and the crawler's memory."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kg.model.errors import StoreError

DISK_REMEDY = "Check that its disk has room and may be written to, then try again."
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST; PRAGMA cache_size = -65536"


class Sidecar:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._reported():
            self._connection = sqlite3.connect(path, check_same_thread=False)
            self._connection.executescript(_PRAGMAS)

    def define(self, schema: str) -> None:
        """Make the tables of one user of the file, by `CREATE ... IF NOT EXISTS` statements."""
        with self._lock, self._reported():
            self._connection.executescript(schema)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise self._fault(error) from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._fault(error) from error

    def _fault(self, error: sqlite3.DatabaseError) -> StoreError:
        return StoreError(f"cannot use {self._path}: {error}", DISK_REMEDY)
