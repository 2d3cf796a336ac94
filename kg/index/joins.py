"""Finds the few tables worth comparing with a given one for joins.

A table posts tokens for its keys, and probes with tokens of its columns. A token stands for a name, a folder, or the
hash of a value.
"""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import msgspec
from pyoxigraph import NamedNode

from kg.index.index import TableIndex

MAX_POSTINGS = 64
"""A token that the keys of more tables have singles none of them out, and is ignored."""
_EACH = "(SELECT value FROM json_each(?))"
_SELECTIVE = """SELECT value FROM json_each(?1)
    WHERE NOT EXISTS (SELECT 1 FROM key_postings WHERE token = value LIMIT 1 OFFSET ?2)"""
_SIDES = {"key_postings": "key_tokens", "probe_postings": "probe_tokens"}


class JoinRow(NamedTuple):
    dataset: str
    folder: str
    record: bytes
    key_tokens: str
    """A JSON array, as is `probe_tokens`."""
    probe_tokens: str


class JoinUpdate(NamedTuple):
    affected: set[str]
    """The other tables whose best keys may have changed."""
    only_added: bool


class JoinIndex(TableIndex[JoinRow]):
    """It holds every Catalog's tables, so a reader must check what it returns."""

    NAME, TABLE = "joins", "join_tables"
    SCHEMA = """CREATE TABLE join_tables (
        entity TEXT UNIQUE, folder TEXT, record BLOB, key_tokens TEXT, probe_tokens TEXT, id INTEGER PRIMARY KEY);
    CREATE INDEX join_folders ON join_tables (folder);
    CREATE TABLE key_postings (token INTEGER, id INTEGER, PRIMARY KEY (token, id)) WITHOUT ROWID;
    CREATE TABLE probe_postings (token INTEGER, id INTEGER, PRIMARY KEY (token, id)) WITHOUT ROWID"""

    def replace(self, nodes: Collection[NamedNode], rows: list[JoinRow]) -> JoinUpdate:
        database = self._database
        with database.transaction():
            query = f"SELECT id, key_tokens, probe_tokens FROM join_tables WHERE entity IN {_EACH}"
            old = database.select(query, _array(node.value for node in nodes))
            arrays = (*(row[1] for row in old), *(row.key_tokens for row in rows))
            probed = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM probe_postings WHERE token = value)"
            at_stake = _array(
                row[0] for row in database.select(probed, _array(t for a in arrays for t in json.loads(a)))
            )
            selective = database.select(_SELECTIVE, at_stake, MAX_POSTINGS)
            for side, table in enumerate(_SIDES, 1):
                delete = f"DELETE FROM {table} WHERE token IN {_EACH} AND id = ?"
                database.execute_many(delete, [(row[side], row[0]) for row in old])
            database.execute_many("DELETE FROM join_tables WHERE id = ?", [row[:1] for row in old])
            numbers = [database.execute("INSERT INTO join_tables VALUES (?, ?, ?, ?, ?, NULL)", *row) for row in rows]
            for table, tokens in _SIDES.items():  # in order, so that each page is visited once
                postings = f"SELECT value, t.id FROM join_tables AS t, json_each(t.{tokens}) WHERE t.id IN {_EACH}"
                database.execute(f"INSERT INTO {table} {postings} ORDER BY 1, 2", _array(numbers))
            selective += database.select(_SELECTIVE, at_stake, MAX_POSTINGS)
            query = f"SELECT DISTINCT entity FROM probe_postings JOIN join_tables USING (id) WHERE token IN {_EACH}"
            affected = {row[0] for row in database.select(query, _array(row[0] for row in selective))}
        return JoinUpdate(affected, bool(rows) and not old)

    def row(self, dataset: str) -> JoinRow | None:
        return next(map(JoinRow._make, self._stored(dataset)), None)

    def key_holders(self, tokens: Iterable[int]) -> list[tuple[int, str]]:
        """List each token that few tables' keys have, with each of those tables."""
        query = f"SELECT token, entity FROM key_postings JOIN join_tables USING (id) WHERE token IN ({_SELECTIVE})"
        return self._database.select(query, _array(tokens), MAX_POSTINGS)

    def probing(self, token: int, limit: int) -> list[str]:
        query = "SELECT entity FROM probe_postings JOIN join_tables USING (id) WHERE token = ? LIMIT ?"
        return [row[0] for row in self._database.select(query, token, limit)]

    def in_folder(self, folder: str, limit: int) -> list[str]:
        query = "SELECT entity FROM join_tables WHERE folder = ? LIMIT ?"
        return [row[0] for row in self._database.select(query, folder, limit)]

    def _stored(self, entity: str) -> list[tuple[Any, ...]]:
        return [row[:-1] for row in super()._stored(entity)]

    def _clear(self) -> None:
        for table in (self.TABLE, *_SIDES):
            self._database.execute(f"DELETE FROM {table}")


def _array(values: Iterable[int] | Iterable[str]) -> str:
    return msgspec.json.encode(sorted(set(values))).decode()
