"""Keeps what a crawl read of each current Object beside the graph: sketches, term hashes and a document's text.

They are never served, since hashes of values could be used to test guesses.
"""

from collections.abc import Mapping

import msgspec
from pyoxigraph import NamedNode

from kg.model.change import Contents
from kg.model.reading import LONGEST_TEXT
from kg.store.state.database import Database

_TABLES = ("sketches", "term_hashes", "texts")


class ContentStore:
    """Entries are saved before their commit and discarded after it, so the graph never has an Object without them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def sketches(self, version: NamedNode) -> dict[str, bytes]:
        return self._columns("sketches", version)

    def term_hashes(self, version: NamedNode) -> dict[str, bytes]:
        return self._columns("term_hashes", version)

    def text(self, version: NamedNode) -> str:
        return self._database.value("SELECT text FROM texts WHERE object = ?", version.value) or ""

    def is_unread(self, version: NamedNode) -> bool:
        """Tell whether an Object came from an export, which holds no contents, and no crawl has read it since."""
        return bool(self._database.select("SELECT 1 FROM unread WHERE object = ?", version.value))

    def has_unread(self) -> bool:
        return bool(self._database.select("SELECT 1 FROM unread LIMIT 1"))

    def mark_unread(self, versions: list[NamedNode]) -> None:
        self._database.execute_many("INSERT OR IGNORE INTO unread VALUES (?)", [(each.value,) for each in versions])

    def versions_at(self, location: str) -> set[NamedNode]:
        """List the Objects of a file, and of the tables and members in it, that have any contents."""
        query = "SELECT object FROM {} WHERE object > ?1 || '#' AND object < ?1 || '$'"
        return {NamedNode(row[0]) for table in _TABLES for row in self._database.select(query.format(table), location)}

    def would_change(self, contents: Contents, version: NamedNode) -> bool:
        new = contents.sketches[version], contents.term_hashes[version], contents.texts[version][:LONGEST_TEXT]
        return new != (self.sketches(version), self.term_hashes(version), self.text(version))

    def save(self, contents: Contents) -> None:
        """Store the entries that are not empty."""
        for table, entries in (("sketches", contents.sketches), ("term_hashes", contents.term_hashes)):
            if rows := [(node.value, msgspec.msgpack.encode(columns)) for node, columns in entries.items() if columns]:
                self._database.execute_many(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)
        if texts := [(node.value, text[:LONGEST_TEXT]) for node, text in contents.texts.items() if text]:
            self._database.execute_many("INSERT OR REPLACE INTO texts VALUES (?, ?)", texts)
        if contents.sketches and self.has_unread():
            self._database.execute_many("DELETE FROM unread WHERE object = ?", [(n.value,) for n in contents.sketches])

    def discard(self, contents: Contents) -> None:
        """Drop what is stored for the entries that are empty."""
        kinds: tuple[Mapping[NamedNode, object], ...] = (contents.sketches, contents.term_hashes, contents.texts)
        for table, entries in zip(_TABLES, kinds, strict=True):
            if rows := [(node.value,) for node, entry in entries.items() if not entry]:
                self._database.execute_many(f"DELETE FROM {table} WHERE object = ?", rows)

    def _columns(self, table: str, version: NamedNode) -> dict[str, bytes]:
        packed = self._database.value(f"SELECT columns FROM {table} WHERE object = ?", version.value)
        return msgspec.msgpack.decode(packed, type=dict[str, bytes]) if packed else {}
