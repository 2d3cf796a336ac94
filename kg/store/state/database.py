"""A SQLite file that many threads use. One writes at a time, and the others read what was last committed."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kg.model.errors import DISK_REMEDY, Conflict, StoreError

_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = FAST; PRAGMA cache_size = -65536"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """`remedy` tells what to do if the file is damaged. Without `durable`, a power cut may undo the last commits."""

    def __init__(self, path: Path, remedy: str, *, durable: bool = True) -> None:
        self.path = path
        self.is_damaged = False
        self._remedy = remedy
        self._pragmas = f"{_PRAGMAS}; PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}"
        self._write_lock, self._read_lock = threading.RLock(), threading.Lock()
        self._writing_thread: int | None = None
        self._connections: list[sqlite3.Connection] = []

    def open(self) -> None:
        with self._write_lock, self._read_lock, self._reported():
            self.is_damaged = False
            for _ in range(2):
                self._connections.append(sqlite3.connect(self.path, isolation_level=None, check_same_thread=False))
                self._connections[-1].executescript(self._pragmas)

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            while self._connections:
                self._connections.pop().close()

    def select(self, query: str, *values: object) -> list[Any]:
        """Read rows. The thread that has a transaction open sees what it wrote."""
        try:
            if self._writing_thread == threading.get_ident():
                return self._connections[0].execute(query, values).fetchall()
            with self._read_lock:
                return self._connection(1).execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._error(error) from error

    def value(self, query: str, *values: object) -> Any:
        """Read the first value of the first row, or `None`."""
        return rows[0][0] if (rows := self.select(query, *values)) else None

    def execute(self, statement: str, *values: object) -> int:
        """Write, and return the id of the last row inserted."""
        with self.transaction():
            return self._connections[0].execute(statement, values).lastrowid or 0

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connections[0].executemany(statement, rows)

    def execute_script(self, script: str) -> None:
        """Run statements in one transaction of their own."""
        with self._write_lock, self._reported():
            try:
                self._connection(0).executescript(f"BEGIN; {script}; COMMIT")
            finally:
                self._connection(0).rollback()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing. Inside another transaction of this thread's, it is part of that."""
        if self._writing_thread == threading.get_ident():
            with self._reported():
                yield
        else:
            with self.pending():
                yield
                self.commit()

    @contextmanager
    def pending(self) -> Iterator[None]:
        """Open a transaction that is rolled back unless `commit` is called."""
        with self._write_lock, self._reported():
            self._connection(0).execute("BEGIN")
            self._writing_thread = threading.get_ident()
            try:
                yield
            finally:
                self._writing_thread = None
                self._connections[0].rollback()

    def commit(self) -> None:
        with self._reported():
            self._connections[0].commit()

    def vacuum(self) -> None:
        """Rewrite the file and empty its log, so that neither holds a row that was deleted."""
        with self._write_lock, self._reported():
            self._connection(0).execute("VACUUM")
            with self._read_lock:
                is_busy = self._connection(0).execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise Conflict(f"{self.path} is being read, so its log is kept", "Prune again once any backup has ended.")

    @contextmanager
    def snapshot(self) -> Iterator[Callable[[Path], None]]:
        """Hold the file's present state, which can be copied later while others write."""
        with self._reported(), closing(sqlite3.connect(self.path, isolation_level=None)) as held:
            held.execute("BEGIN")
            held.execute("SELECT count(*) FROM sqlite_schema").fetchall()

            def copy_to(target: Path) -> None:
                with closing(sqlite3.connect(target)) as copy:
                    held.backup(copy)
                    copy.execute("VACUUM")  # pages are copied whole, with what was deleted from them

            yield copy_to

    def _connection(self, number: int) -> sqlite3.Connection:
        if len(self._connections) <= number:
            raise StoreError(f"{self.path} is closed")
        return self._connections[number]

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._error(error) from error

    def _error(self, error: sqlite3.DatabaseError) -> StoreError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE or "no such table" in str(error):
            self.is_damaged = True
            return StoreError(f"{self.path} is damaged: {error}", self._remedy)
        return StoreError(f"cannot use {self.path}: {error}", DISK_REMEDY)
