"""A table of named records in the sidecar: the triggers, or the subscribers."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from kg.model.errors import Conflict, NotFound
from kg.store.state.database import Sidecar

Entry = TypeVar("Entry")


class Roster(Generic[Entry]):
    """An entry's number is never used again, so work for a removed one cannot land on a new one of its name."""

    def __init__(self, sidecar: Sidecar, noun: str, kind: type[Entry]) -> None:
        self._sidecar, self._noun, self._kind = sidecar, noun, kind
        columns = "number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE NOT NULL, entry BLOB NOT NULL"
        sidecar.define(f"CREATE TABLE IF NOT EXISTS {noun}s ({columns})")

    def all(self) -> dict[int, Entry]:
        with self._sidecar.transaction() as sql:
            rows = sql.execute(f"SELECT number, entry FROM {self._noun}s ORDER BY name").fetchall()
        return {number: msgspec.json.decode(entry, type=self._kind) for number, entry in rows}

    def number_of(self, name: str) -> int:
        with self._sidecar.transaction() as sql:
            row = sql.execute(f"SELECT number FROM {self._noun}s WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise NotFound(f"there is no {self._noun} called {name!r}", f"`kg {self._noun} list` shows them.")
        return int(row[0])

    def add(self, name: str, entry: Entry) -> int:
        with self._sidecar.transaction() as sql:
            insert = f"INSERT OR IGNORE INTO {self._noun}s (name, entry) VALUES (?, ?)"
            if not sql.execute(insert, (name, msgspec.json.encode(entry))).rowcount:
                raise Conflict(f"there is already a {self._noun} called {name!r}", "Remove it, or choose another name.")
        return self.number_of(name)

    def update(self, number: int, change: Callable[[Entry], None]) -> Entry | None:
        """Change an entry in place and return it, unless it has been removed."""
        with self._sidecar.transaction() as sql:
            row = sql.execute(f"SELECT entry FROM {self._noun}s WHERE number = ?", (number,)).fetchone()
            if row is None:
                return None
            change(entry := msgspec.json.decode(row[0], type=self._kind))
            if (encoded := msgspec.json.encode(entry)) != row[0]:
                sql.execute(f"UPDATE {self._noun}s SET entry = ? WHERE number = ?", (encoded, number))
            return entry

    def get(self, number: int) -> Entry | None:
        return self.update(number, lambda entry: None)

    def remove(self, number: int) -> None:
        with self._sidecar.transaction() as sql:
            sql.execute(f"DELETE FROM {self._noun}s WHERE number = ?", (number,))
