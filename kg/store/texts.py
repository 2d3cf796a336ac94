"""The text of each current Object that is a document. Search is built from it, so it outlives the index."""

from collections.abc import Mapping

from pyoxigraph import NamedNode

from kg.model.reading import LONGEST_TEXT
from kg.store.state.database import Sidecar


class Texts:
    """Keyed by Object, like sketches, and written and dropped at the same moments."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        sidecar.define("CREATE TABLE IF NOT EXISTS texts (object TEXT PRIMARY KEY, text TEXT NOT NULL)")

    def of(self, version: NamedNode) -> str:
        with self._sidecar.transaction() as sql:
            row = sql.execute("SELECT text FROM texts WHERE object = ?", (version.value,)).fetchone()
        return str(row[0]) if row else ""

    def keep(self, texts: Mapping[NamedNode, str]) -> None:
        """Store the entries that have text."""
        if rows := [(node.value, text[:LONGEST_TEXT]) for node, text in texts.items() if text]:
            with self._sidecar.transaction() as sql:
                sql.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", rows)

    def discard(self, texts: Mapping[NamedNode, str]) -> None:
        """Drop the entries that have none."""
        if rows := [(node.value,) for node, text in texts.items() if not text]:
            with self._sidecar.transaction() as sql:
                sql.executemany("DELETE FROM texts WHERE object = ?", rows)
