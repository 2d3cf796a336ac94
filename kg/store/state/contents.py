"""The value sketches, or the token hashes, of each current Object's columns."""

from collections.abc import Mapping
from typing import Literal

import msgspec
from pyoxigraph import NamedNode

from kg.store.state.database import Sidecar


class Sketches:
    """Keyed by Object, so sketches written ahead of a commit that then fails describe nothing and harm nothing."""

    def __init__(self, sidecar: Sidecar, table: Literal["sketches", "tokens"] = "sketches") -> None:
        self._table = table
        self._sidecar = sidecar
        sidecar.define(f"CREATE TABLE IF NOT EXISTS {table} (object TEXT PRIMARY KEY, columns BLOB NOT NULL)")

    def of(self, version: NamedNode) -> dict[str, bytes]:
        with self._sidecar.transaction() as sql:
            row = sql.execute(f"SELECT columns FROM {self._table} WHERE object = ?", (version.value,)).fetchone()
        return msgspec.msgpack.decode(row[0], type=dict[str, bytes]) if row else {}

    def keep(self, sketches: Mapping[NamedNode, dict[str, bytes]]) -> None:
        """Store the entries that have columns."""
        if rows := [(node.value, msgspec.msgpack.encode(columns)) for node, columns in sketches.items() if columns]:
            with self._sidecar.transaction() as sql:
                sql.executemany(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)", rows)

    def discard(self, sketches: Mapping[NamedNode, dict[str, bytes]]) -> None:
        """Drop the entries that have none."""
        if rows := [(node.value,) for node, columns in sketches.items() if not columns]:
            with self._sidecar.transaction() as sql:
                sql.executemany(f"DELETE FROM {self._table} WHERE object = ?", rows)
