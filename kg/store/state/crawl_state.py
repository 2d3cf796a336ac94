"""The crawler's memory: the roots it was given, and the stamp of each file as last read."""

import threading
from collections.abc import Callable, Iterable, Iterator

import msgspec

from kg.api.crawling import FileReport
from kg.model.errors import Conflict
from kg.rdf.locations import decoded, holds
from kg.store.state.database import Sidecar

_SCHEMA = """
CREATE TABLE IF NOT EXISTS roots (location TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS stamps (location TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS parts (location TEXT PRIMARY KEY, stamp TEXT NOT NULL, report BLOB NOT NULL);
"""
# "0" is the character after "/", so this is a range scan over a folder.
_UNDER = "(location >= ?1 || '/' AND location < ?1 || '0')"


class Ledger:
    """A stamp is blank from before its commit until after it, so a crash at worst has a file read twice."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        self.lock = threading.Lock()
        """Held from `expect` to `confirm`, so that two crawls cannot leave one's stamp on the other's reading."""
        sidecar.define(_SCHEMA)

    def base_of(self, root: str) -> str:
        """The outermost known root that holds this one, or itself."""
        with self._sidecar.transaction() as sql:
            known = [location for (location,) in sql.execute("SELECT location FROM roots")]
        return min((location for location in known if holds(location, root)), key=len, default=root)

    def stamps(self, root: str) -> dict[str, str]:
        """Of the Datasets at, under and above a root."""
        segments = root.split("/")
        above = [("/".join(segments[:count]),) for count in range(3, len(segments) + 1)]
        with self._sidecar.transaction() as sql:
            found = dict(sql.execute(f"SELECT * FROM stamps WHERE {_UNDER}", (root.removesuffix("/"),)))
            for location in above:
                found.update(sql.execute("SELECT * FROM stamps WHERE location = ?", location))
        return found

    def part_stamps(self, folder: str) -> dict[str, str]:
        with self._sidecar.transaction() as sql:
            return dict(sql.execute(f"SELECT location, stamp FROM parts WHERE {_UNDER}", (folder.removesuffix("/"),)))

    def parts(self, locations: Iterable[str]) -> Iterator[FileReport]:
        """One at a time, since a folder may have very many."""
        for location in locations:
            with self._sidecar.transaction() as sql:
                row = sql.execute("SELECT report FROM parts WHERE location = ?", (location,)).fetchone()
            if row is None:
                raise Conflict(f"another crawl has just dropped {decoded(location)}", "Crawl again.")
            yield msgspec.msgpack.decode(row[0], type=FileReport)

    def amend_parts(self, folder: str, amend: Callable[[FileReport], None]) -> None:
        """Alter the kept reading of each part file of a folder."""
        for part in self.parts(self.part_stamps(folder)):
            amend(part)
            with self._sidecar.transaction() as sql:
                report = msgspec.msgpack.encode(part)
                sql.execute("UPDATE parts SET report = ? WHERE location = ?", (report, part.location))

    def expect(self, root: str | None, datasets: Iterable[str], parts: Iterable[FileReport]) -> None:
        """Before a commit: note the Datasets that it will touch, and keep the readings of part files."""
        reports = [(part.location, part.stamp, msgspec.msgpack.encode(part)) for part in parts]
        with self._sidecar.transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO roots VALUES (?)", [(root,)] if root else [])
            sql.executemany("INSERT OR REPLACE INTO stamps VALUES (?, '')", [(location,) for location in datasets])
            sql.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", reports)

    def confirm(self, stamps: dict[str, str], gone: Iterable[str], dropped_parts: Iterable[str]) -> None:
        """After a commit."""
        with self._sidecar.transaction() as sql:
            sql.executemany("DELETE FROM stamps WHERE location = ?", [(location,) for location in gone])
            sql.executemany("DELETE FROM parts WHERE location = ?", [(location,) for location in dropped_parts])
            sql.executemany("INSERT OR REPLACE INTO stamps VALUES (?, ?)", stamps.items())
