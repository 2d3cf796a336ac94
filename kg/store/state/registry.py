"""Stores named records: subscribers, results of scheduled jobs, and triggers with the matches that they fired for."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from kg.model.errors import Conflict, NotFound
from kg.store.state.database import Database

Record = TypeVar("Record")


class Registry(Generic[Record]):
    """A record's number is never used again, so work for a removed one cannot land on a new one of its name."""

    def __init__(self, database: Database, noun: str, kind: type[Record]) -> None:
        self._database, self._noun, self._kind = database, noun, kind

    def all(self) -> dict[int, Record]:
        rows = self._database.select(f"SELECT number, entry FROM {self._noun}s ORDER BY name")
        return {number: msgspec.json.decode(entry, type=self._kind) for number, entry in rows}

    def get(self, number: int) -> Record | None:
        entry = self._database.value(f"SELECT entry FROM {self._noun}s WHERE number = ?", number)
        return None if entry is None else msgspec.json.decode(entry, type=self._kind)

    def named(self, name: str) -> Record | None:
        return None if (number := self._number(name)) is None else self.get(number)

    def put(self, name: str, record: Record) -> None:
        insert = f"INSERT OR REPLACE INTO {self._noun}s (name, entry) VALUES (?, ?)"
        self._database.execute(insert, name, msgspec.json.encode(record))

    def number_of(self, name: str) -> int:
        if (number := self._number(name)) is None:
            raise NotFound(f"there is no {self._noun} called {name!r}", f"`kg {self._noun} list` shows them.")
        return number

    def add(self, name: str, record: Record) -> int:
        with self._database.transaction():
            if self._number(name) is not None:
                raise Conflict(f"there is already a {self._noun} called {name!r}", "Remove it, or choose another name.")
            insert = f"INSERT INTO {self._noun}s (name, entry) VALUES (?, ?)"
            return self._database.execute(insert, name, msgspec.json.encode(record))

    def update(self, number: int, change: Callable[[Record], None]) -> Record | None:
        """Change a record in place and return it, unless it has been removed."""
        with self._database.transaction():
            if (record := self.get(number)) is not None:
                change(record)
                update = f"UPDATE {self._noun}s SET entry = ?1 WHERE number = ?2 AND entry != ?1"
                self._database.execute(update, msgspec.json.encode(record), number)
            return record

    def remove(self, number: int) -> None:
        self._database.execute(f"DELETE FROM {self._noun}s WHERE number = ?", number)

    def _number(self, name: str) -> int | None:
        rows = self._database.select(f"SELECT number FROM {self._noun}s WHERE name = ?", name)
        return rows[0][0] if rows else None


class TriggerRegistry(Registry[Record]):
    def matches(self, number: int) -> set[bytes]:
        return {key for (key,) in self._database.select("SELECT key FROM matches WHERE trigger = ?", number)}

    def add_matches(self, number: int, keys: list[bytes], change: Callable[[Record], None]) -> None:
        """Remember matches and change their trigger's record, both or neither."""
        with self._database.transaction():
            self._database.execute_many("INSERT OR IGNORE INTO matches VALUES (?, ?)", [(number, key) for key in keys])
            self.update(number, change)

    def remove(self, number: int) -> None:
        with self._database.transaction():
            super().remove(number)
            self._database.execute("DELETE FROM matches WHERE trigger = ?", number)
