"""Notes where each write changes the graph, until every mirror has confirmed it. With no mirror there is no file.

An entry names subjects, properties and links, and never holds a literal: values are read from the graph when they are
sent. It is synced before its write, so a crash can leave an entry too many, which does no harm, and never one too few.
"""

import secrets
import shutil
import threading
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from pyoxigraph import Literal, Quad

from kg.api.mirrors import Mirror, MirrorPosition
from kg.model.errors import Conflict, NotFound, StoreError
from kg.model.graphs import SYSTEM
from kg.rdf.terms import Row, rows_of
from kg.store.state.database import Database

KEPT_SECONDS = 7 * 86400
MOST_MIRRORS = 20
"""For each user."""
ADDED, REMOVED = "+", "-"
LITERAL = '"'
"""Stands in an entry for any literal."""
_SEEN_EVERY = 30
_SCHEMA = """
CREATE TABLE IF NOT EXISTS writes (number INTEGER PRIMARY KEY, mark TEXT NOT NULL, time REAL NOT NULL, places BLOB);
CREATE TABLE IF NOT EXISTS mirrors (
    name TEXT, user TEXT, number INTEGER NOT NULL, seen REAL NOT NULL, copying_since REAL, PRIMARY KEY (name, user))"""


class ChangeLog:
    """A cursor is a write's number with its random mark, so that one from another copy of the store never fits."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._changed = threading.Condition()
        self._file = Database(folder / "log.sqlite", f"Stop the store and delete {folder}. Mirrors then copy anew.")
        self._is_open = False
        if folder.exists():
            self._open()

    def record(self, insert: Iterable[Row], delete: Collection[Quad]) -> None:
        """Note a write that is about to be made."""
        with self._changed:
            if self._is_open and (places := "\n".join(dict.fromkeys(_places(insert, delete)))):
                with self._file.transaction():
                    self._append(zlib.compress(places.encode(), 1))
                    recent = "SELECT number FROM writes WHERE time > ? ORDER BY number LIMIT 1"
                    self._forget(self._file.value(recent, time.time() - KEPT_SECONDS) - 1)

    def confirm(self, user: str, position: MirrorPosition) -> int | None:
        """Note what a mirror holds, and return that write's number; or `None` if the log does not lead on from it."""
        with self._changed:
            if not self._is_open:
                self._open()
            with self._file.transaction():
                number, _, mark = (position.cursor or "").partition("-")
                held = self._file.value("SELECT number FROM writes WHERE number = ? AND mark = ?", number, mark)
                copying = position.copying or held is None
                self._place(position.name, user, self.last if held is None else held, copying)
                self._forget(self._file.value("SELECT min(number) FROM mirrors"))
            self._changed.notify_all()
            return None if held is None else int(held)

    @property
    def last(self) -> int:
        return int(self._file.value("SELECT max(number) FROM writes"))

    def cursor(self, number: int) -> str:
        return f"{number}-{self._file.value('SELECT mark FROM writes WHERE number = ?', number)}"

    def places(self, number: int) -> list[str]:
        """Return the lines of one write's entry, each a sign, a graph, a subject, a property and a value."""
        packed = self._file.value("SELECT places FROM writes WHERE number = ?", number)
        return zlib.decompress(packed).decode().split("\n")

    def mirrors(self) -> list[Mirror]:
        with self._changed:
            rows = self._file.select("SELECT * FROM mirrors ORDER BY name, user") if self._is_open else []
            return [self._described(*row) for row in rows]

    def remove(self, name: str, user: str | None) -> None:
        """Stop keeping changes for one user's mirror, or with `None` for anyone's of that name."""
        with self._changed:
            if not any(each.name == name and user in (None, each.user) for each in self.mirrors()):
                raise NotFound(f"there is no mirror at {name!r}", "`kg mirror` lists them.")
            self._file.execute("DELETE FROM mirrors WHERE name = ? AND user = coalesce(?, user)", name, user)
            if not self.mirrors():
                self.close()
                shutil.rmtree(self._folder)

    def erase(self, seconds: float = 10) -> None:
        """Erase every entry from the disk. Running mirrors get some seconds to catch up; the rest will copy anew."""
        with self._changed:
            if not self._is_open:
                return
            last, lately = self.last, time.time() - 2 * _SEEN_EVERY
            behind = "SELECT 1 FROM mirrors WHERE number < ? AND seen > ?"
            self._changed.wait_for(lambda: not (self._is_open and self._file.value(behind, last, lately)), seconds)
            if self._is_open:
                self._forget(last)
                self._file.vacuum()

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._file.close()

    def _open(self) -> None:
        try:
            self._create()
        except StoreError:
            self._file.close()
            if not self._file.is_damaged:
                raise
            shutil.rmtree(self._folder)
            self._create()
        self._is_open = True

    def _create(self) -> None:
        self._folder.mkdir(exist_ok=True)
        self._file.open()
        self._file.execute_script(_SCHEMA)
        if not self._file.value("SELECT 1 FROM writes"):
            self._append(None)

    def _append(self, places: bytes | None) -> None:
        self._file.execute("INSERT INTO writes VALUES (NULL, ?, ?, ?)", secrets.token_hex(8), time.time(), places)

    def _forget(self, through: int) -> None:
        """Drop entries. The last keeps its mark, since a cursor that stands on it has missed nothing."""
        self._file.execute("DELETE FROM writes WHERE number < ?", through)
        self._file.execute("UPDATE writes SET places = NULL WHERE number = ? AND places IS NOT NULL", through)

    def _place(self, name: str, user: str, number: int, copying: bool) -> None:
        now, mine = time.time(), "SELECT name, number, seen, copying_since FROM mirrors WHERE user = ?"
        known = {row[0]: row[1:] for row in self._file.select(mine, user)}
        if name not in known and len(known) >= MOST_MIRRORS:
            raise Conflict(f"{user} has {MOST_MIRRORS} mirrors, the limit", "End one with `kg mirror URL --remove`.")
        before, seen, since = known.get(name, (None, 0, None))
        if (before, since is not None) != (number, copying) or now - seen > _SEEN_EVERY:
            row = (name, user, number, now, (since or now) if copying else None)
            self._file.execute("INSERT OR REPLACE INTO mirrors VALUES (?, ?, ?, ?, ?)", *row)

    def _described(self, name: str, user: str, number: int, seen: float, copying_since: float | None) -> Mirror:
        now, lag = time.time(), self.last - number
        waiting = self._file.value("SELECT time FROM writes WHERE number = ?", number + 1) or seen
        return Mirror(
            name=name,
            user=user,
            lag=lag,
            lag_seconds=round(now - min(waiting if lag else now, copying_since or now), 3),
            copying=copying_since is not None,
            seen=datetime.fromtimestamp(seen, UTC).isoformat(timespec="seconds"),
        )


def _places(insert: Iterable[Row], delete: Collection[Quad]) -> Iterator[str]:
    for sign, rows in ((ADDED, insert), (REMOVED, rows_of(delete))):
        for subject, predicate, value, graph in rows:
            if graph != SYSTEM:
                yield f"{sign} {graph} {subject} {predicate} {LITERAL if isinstance(value, Literal) else value}"
