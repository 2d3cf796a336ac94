"""Holds each Dataset's hashed features, and finds the Datasets that have a feature.

The postings lie in SQLite's FTS5, which appends where a B-tree would touch a page for every feature.
"""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from zlib import crc32

from pyoxigraph import NamedNode

from kg.index.index import TableIndex

_AMONG = "IN (SELECT value FROM json_each(?))"


class Signature(NamedTuple):
    dataset: str
    version: str | None
    checksum: str | None
    features: bytes
    """Little-endian 32-bit numbers, as are the terms."""
    terms: bytes
    """The features by which the Dataset can be found."""


class SimilarityIndex(TableIndex[Signature]):
    """Each signature has a number, which is greater for those written later."""

    NAME, TABLE = "similarity", "signatures"
    SCHEMA = """CREATE TABLE signatures (entity TEXT NOT NULL UNIQUE, version TEXT, checksum TEXT,
        lot INTEGER NOT NULL, features BLOB NOT NULL, terms BLOB NOT NULL, id INTEGER PRIMARY KEY AUTOINCREMENT);
    CREATE INDEX signatures_by_checksum ON signatures (checksum);
    CREATE INDEX signatures_by_lot ON signatures (lot);
    CREATE VIRTUAL TABLE signature_terms USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)"""

    changes = 0
    """Counts the signatures written or dropped, so that what is derived from them knows its age."""

    def replace(self, nodes: Collection[NamedNode], rows: list[Signature]) -> None:
        database, wanted = self._database, set(rows)
        with database.transaction():
            stored = self.named(node.value for node in nodes)
            stale = sorted((number, old) for number, old in stored.items() if old not in wanted)
            database.execute_many("DELETE FROM signatures WHERE id = ?", [(number,) for number, _ in stale])
            database.execute_many(
                "INSERT INTO signature_terms (signature_terms, rowid, terms) VALUES ('delete', ?, ?)",
                [(number, old.terms.hex(" ", 4)) for number, old in stale],
            )
            insert = "INSERT INTO signatures VALUES (?, ?, ?, ?, ?, ?, NULL)"
            postings = [
                (database.execute(insert, *new[:3], crc32(new.dataset.encode()), *new[3:]), new.terms.hex(" ", 4))
                for new in sorted(wanted.difference(stored.values()), key=lambda new: new.dataset)
            ]
            database.execute_many("INSERT INTO signature_terms (rowid, terms) VALUES (?, ?)", postings)
            self.changes += len(stale) + len(postings)

    def named(self, datasets: Iterable[str]) -> dict[int, Signature]:
        return self._select(f"entity {_AMONG}", json.dumps(list(datasets)))

    def numbered(self, numbers: Iterable[int]) -> dict[int, Signature]:
        return self._select(f"id {_AMONG}", json.dumps(list(numbers)))

    def duplicates(self, number: int, checksum: str, limit: int) -> list[int]:
        """Find others with a checksum, the nearest in number first: the earlier, then the later. -1 is no limit."""
        query = """SELECT * FROM (SELECT id FROM signatures WHERE checksum = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3)
            UNION ALL SELECT * FROM (SELECT id FROM signatures WHERE checksum = ?1 AND id > ?2 ORDER BY id LIMIT ?3)"""
        return [row[0] for row in self._database.select(query, checksum, number, limit)]

    def holders(self, term: int, limit: int) -> list[int]:
        """Find the newest signatures with a term. -1 is no limit."""
        query = "SELECT rowid FROM signature_terms WHERE signature_terms MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [row[0] for row in self._database.select(query, term.to_bytes(4, "little").hex(), limit)]

    def sample(self, size: int) -> dict[str, bytes]:
        """Return the features of some Datasets, drawn by a hash of their names."""
        query = "SELECT entity, features FROM signatures WHERE length(features) ORDER BY lot LIMIT ?"
        return dict(self._database.select(query, size))

    def _select(self, condition: str, value: str) -> dict[int, Signature]:
        query = f"SELECT id, entity, version, checksum, features, terms FROM signatures WHERE {condition}"
        return {row[0]: Signature(*row[1:]) for row in self._database.select(query, value)}

    def _stored(self, entity: str) -> list[tuple[Any, ...]]:
        return list(self.named([entity]).values())

    def _clear(self) -> None:
        super()._clear()
        self._database.execute("INSERT INTO signature_terms (signature_terms) VALUES ('delete-all')")
        self.changes += 1
