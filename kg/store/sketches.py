"""The value sketches of each current Object's columns."""

from collections.abc import Mapping

import msgspec
from pyoxigraph import NamedNode

from kg.store.sidecar import Sidecar


class Sketches:
    """Keyed by Object, so sketches written ahead of a commit that then fails describe nothing and harm nothing."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        sidecar.define("CREATE TABLE IF NOT EXISTS sketches (object TEXT PRIMARY KEY, columns BLOB NOT NULL)")

    def of(self, version: NamedNode) -> dict[str, bytes]:
        with self._sidecar.transaction() as sql:
            row = sql.execute("SELECT columns FROM sketches WHERE object = ?", (version.value,)).fetchone()
        return msgspec.msgpack.decode(row[0], type=dict[str, bytes]) if row else {}

    def keep(self, sketches: Mapping[NamedNode, dict[str, bytes]]) -> None:
        """Store the entries that have columns."""
        if rows := [(node.value, msgspec.msgpack.encode(columns)) for node, columns in sketches.items() if columns]:
            with self._sidecar.transaction() as sql:
                sql.executemany("INSERT OR REPLACE INTO sketches VALUES (?, ?)", rows)

    def discard(self, sketches: Mapping[NamedNode, dict[str, bytes]]) -> None:
        """Drop the entries that have none."""
        if rows := [(node.value,) for node, columns in sketches.items() if not columns]:
            with self._sidecar.transaction() as sql:
                sql.executemany("DELETE FROM sketches WHERE object = ?", rows)
