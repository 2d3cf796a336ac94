"""The index of similarity: each Dataset's hashed features, and the Datasets that have each feature.

It is derived from the graph and the token hashes, and is never served. The postings lie in SQLite's FTS5, which appends
where a B-tree would touch a page for every feature.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple
from zlib import crc32

from kg.store.state.database import Sidecar

_SCHEMA = """
CREATE TABLE IF NOT EXISTS signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lot INTEGER NOT NULL,
    dataset TEXT NOT NULL UNIQUE, version TEXT, checksum TEXT, features BLOB NOT NULL, terms BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS signatures_by_checksum ON signatures (checksum);
CREATE INDEX IF NOT EXISTS signatures_by_lot ON signatures (lot);
CREATE VIRTUAL TABLE IF NOT EXISTS signature_terms USING fts5(
    terms, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE TABLE IF NOT EXISTS signature_method (method INTEGER NOT NULL);
"""
_SELECT = "SELECT id, dataset, version, checksum, features, terms FROM signatures"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Signature(NamedTuple):
    dataset: str
    version: str | None
    checksum: str | None
    features: bytes
    """Little-endian 32-bit numbers, as are the terms."""
    terms: bytes
    """The features by which the Dataset can be found."""


class Signatures:
    """Each has a number, which is greater for those written later."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        self.changes = 0
        """Counts the signatures written or dropped, so that what is derived from them knows its age."""
        sidecar.define(_SCHEMA)

    @property
    def method(self) -> int | None:
        """The version of the method that made all the signatures, or `None` while they are incomplete."""
        with self._sidecar.transaction() as sql:
            return next((int(row[0]) for row in sql.execute("SELECT method FROM signature_method").fetchall()), None)

    def clear(self) -> None:
        with self._sidecar.transaction() as sql:
            sql.execute("DELETE FROM signature_method")
            sql.execute("DELETE FROM signatures")
            sql.execute("INSERT INTO signature_terms (signature_terms) VALUES ('delete-all')")
            self.changes += 1

    def complete(self, method: int) -> None:
        with self._sidecar.transaction() as sql:
            sql.execute("INSERT INTO signature_method VALUES (?)", (method,))

    def replace(self, datasets: Collection[str], signatures: list[Signature]) -> None:
        """Make these the only signatures of the Datasets, in one transaction."""
        with self._sidecar.transaction() as sql:
            stored, wanted = _select(sql, f"dataset {_AMONG}", json.dumps(list(datasets))), set(signatures)
            stale = sorted((number, old) for number, old in stored.items() if old not in wanted)
            sql.executemany("DELETE FROM signatures WHERE id = ?", [(number,) for number, _ in stale])
            sql.executemany(
                "INSERT INTO signature_terms (signature_terms, rowid, terms) VALUES ('delete', ?, ?)",
                [(number, old.terms.hex(" ", 4)) for number, old in stale],
            )
            insert = "INSERT INTO signatures VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            postings = [
                (sql.execute(insert, (crc32(new.dataset.encode()), *new)).lastrowid, new.terms.hex(" ", 4))
                for new in sorted(wanted.difference(stored.values()), key=lambda new: new.dataset)
            ]
            sql.executemany("INSERT INTO signature_terms (rowid, terms) VALUES (?, ?)", postings)
            self.changes += len(stale) + len(postings)

    def versions(self) -> dict[str, str | None]:
        with self._sidecar.transaction() as sql:
            return dict(sql.execute("SELECT dataset, version FROM signatures"))

    def named(self, datasets: Iterable[str]) -> dict[int, Signature]:
        with self._sidecar.transaction() as sql:
            return _select(sql, f"dataset {_AMONG}", json.dumps(list(datasets)))

    def numbered(self, numbers: Iterable[int]) -> dict[int, Signature]:
        with self._sidecar.transaction() as sql:
            return _select(sql, f"id {_AMONG}", json.dumps(list(numbers)))

    def twins(self, number: int, checksum: str, limit: int) -> list[int]:
        """Others with a checksum, the nearest in number first: the earlier, then the later. -1 is no limit."""
        query = """SELECT * FROM (SELECT id FROM signatures WHERE checksum = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3)
            UNION ALL SELECT * FROM (SELECT id FROM signatures WHERE checksum = ?1 AND id > ?2 ORDER BY id LIMIT ?3)"""
        with self._sidecar.transaction() as sql:
            return [row[0] for row in sql.execute(query, (checksum, number, limit))]

    def holders(self, term: int, limit: int) -> list[int]:
        """The newest signatures with a term. -1 is no limit."""
        query = "SELECT rowid FROM signature_terms WHERE signature_terms MATCH ? ORDER BY rowid DESC LIMIT ?"
        with self._sidecar.transaction() as sql:
            return [row[0] for row in sql.execute(query, (term.to_bytes(4, "little").hex(), limit))]

    def sample(self, size: int) -> list[bytes]:
        """The features of some Datasets, drawn by a hash of their names."""
        query = "SELECT features FROM signatures WHERE length(features) ORDER BY lot LIMIT ?"
        with self._sidecar.transaction() as sql:
            return [row[0] for row in sql.execute(query, (size,))]


def _select(sql: sqlite3.Connection, condition: str, value: str) -> dict[int, Signature]:
    return {row[0]: Signature(*row[1:]) for row in sql.execute(f"{_SELECT} WHERE {condition}", (value,))}
