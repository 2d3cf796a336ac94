"""Finds the few tables worth comparing with a given one. It lies in the sidecar, and is derived from the graph.

Keys offer tokens and columns want them. A token stands for a name, a folder, or the hash of a value.
"""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import lru_cache

import msgspec
from pyoxigraph import NamedNode

from kg.infer.measures.joins.tables import Column, Table, TableRecord, read_table
from kg.infer.switches import Switches
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.values.sketch import SPACE

CROWD = 64
"""A token that more tables offer singles none of them out, and is ignored."""
_SAMPLED = SPACE // 8
"""A key offers all of its hashes below this, so the least hash of a small column within it is most likely one."""
_FEWEST_OFFERED, _WANTED = 12, 2
_PROBES = 4096
_SCHEMA = (
    "CREATE TABLE join_tables (id INTEGER PRIMARY KEY, dataset TEXT UNIQUE, folder TEXT, record BLOB, tokens BLOB)",
    "CREATE INDEX join_folders ON join_tables (folder)",
    "CREATE TABLE join_offers (token INTEGER, id INTEGER, PRIMARY KEY (token, id)) WITHOUT ROWID",
    "CREATE TABLE join_wants (token INTEGER, id INTEGER, PRIMARY KEY (token, id)) WITHOUT ROWID",
    "CREATE TABLE join_stale (dataset TEXT PRIMARY KEY, since INTEGER) WITHOUT ROWID",
)
_Tokens = tuple[set[int], set[int]]
"""Those offered and those wanted."""


class JoinIndex:
    """For one commit or one request. It holds every Catalog's tables, so a reader must check what it returns."""

    def __init__(self, view: GraphView, coming: Collection[NamedNode] = ()) -> None:
        """A missing index is rebuilt, but for the Datasets that are `coming` in an update."""
        self._view = view
        self._sidecar = view.store.sidecar
        self._tables: dict[str, Table | None] = {}
        self._tokens: dict[str, _Tokens] = {}
        self._offering: dict[int, list[str]] = {}
        self.only_added = False
        """Whether the last update replaced and removed nothing."""
        if not self._exists():
            with view.store.lock:
                if not self._exists():
                    self.rebuild(coming)

    def faults(self) -> list[str]:
        """The Datasets that the index lacks, should not hold, or holds at another version."""
        with self._sidecar.transaction() as sql:
            rows = sql.execute("SELECT dataset, record FROM join_tables")
            held = {dataset: msgspec.msgpack.decode(record, type=TableRecord).version for dataset, record in rows}
        wanted = {table.record.dataset: table.record.version for table in self._in_graph(())}
        return sorted(dataset for dataset in held.keys() | wanted if held.get(dataset) != wanted.get(dataset))

    def _in_graph(self, but: Collection[NamedNode]) -> Iterator[Table]:
        view = self._view.store.view()
        datasets = {quad.subject for quad in view.quads(None, KG.current) if isinstance(quad.subject, NamedNode)}
        switches = Switches(view)
        tables = (read_table(view, each, {}) for each in datasets.difference(but) if switches.is_on("joins", each))
        return filter(None, tables)

    def rebuild(self, coming: Collection[NamedNode] = ()) -> None:
        """Make the index anew from the graph and the sketches, in one transaction."""
        entries = [_entry(table, _tokens_of(table)) for table in self._in_graph(coming)]
        with self._sidecar.transaction() as sql:
            sql.execute("BEGIN")
            for name in ("tables", "offers", "wants", "stale"):
                sql.execute(f"DROP TABLE IF EXISTS join_{name}")
            for statement in _SCHEMA:
                sql.execute(statement)
            for entry in entries:
                _insert(sql, [entry])

    def update(self, tables: Mapping[str, Table | None]) -> list[str]:
        """Record these Datasets as they now are, and return all whose best keys may have changed in this commit.

        That list is stored with the update, since after a crash the old tokens are no longer there to give it.
        """
        number = self._view.store.journal.last_commit
        self._tables |= tables
        self._tokens |= {dataset: _tokens_of(table) for dataset, table in tables.items() if table}
        entries = [_entry(table, self._tokens[dataset]) for dataset, table in tables.items() if table]
        with self._sidecar.transaction() as sql:
            old = sql.execute(f"SELECT id, tokens FROM join_tables WHERE dataset IN {_EACH}", _list(tables)).fetchall()
            gone = [(row, msgspec.msgpack.decode(tokens, type=_Tokens)) for row, tokens in old]
            self.only_added = not gone and bool(entries) and not sql.execute(_RESUMED, (number,)).fetchone()
            offered = set().union(*(tokens[0] for _, tokens in gone), *(self._tokens[entry[0]][0] for entry in entries))
            wanted = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM join_wants WHERE token = value)"
            at_stake = [token for (token,) in sql.execute(wanted, _list(offered))]
            telling = _uncrowded(sql, at_stake)
            for side, name in enumerate(("offers", "wants")):
                postings = [(token, row) for row, tokens in gone for token in tokens[side]]
                sql.executemany(f"DELETE FROM join_{name} WHERE token = ? AND id = ?", postings)
            sql.executemany("DELETE FROM join_tables WHERE id = ?", [(row,) for row, _ in gone])
            _insert(sql, entries)
            stale = {*tables, *_holders(sql, "wants", telling | _uncrowded(sql, at_stake))}
            sql.execute("DELETE FROM join_stale WHERE since != ?", (number,))
            sql.executemany("INSERT OR IGNORE INTO join_stale VALUES (?, ?)", [(each, number) for each in stale])
            return [dataset for (dataset,) in sql.execute("SELECT dataset FROM join_stale")]

    def table(self, dataset: str) -> Table | None:
        if dataset not in self._tables:
            with self._sidecar.transaction() as sql:
                row = sql.execute("SELECT record, tokens FROM join_tables WHERE dataset = ?", (dataset,)).fetchone()
            self._tables[dataset] = row and Table(self._view, msgspec.msgpack.decode(row[0], type=TableRecord))
            if row:
                self._tokens[dataset] = msgspec.msgpack.decode(row[1], type=_Tokens)
        return self._tables[dataset]

    def key_holders(self, table: Table, among: Set[str] | None = None) -> list[Table]:
        """The table itself, and those with a key that it may refer to; or just those of them `among` some."""
        wanted = self._tokens[table.record.dataset][1]
        if unknown := [token for token in wanted if token not in self._offering]:
            self._offering |= {token: [] for token in unknown}
            query = f"SELECT token, dataset FROM join_offers JOIN join_tables USING (id) WHERE token IN {_UNCROWDED}"
            with self._sidecar.transaction() as sql:
                for token, dataset in sql.execute(query, _list(unknown)):
                    self._offering[token].append(dataset)
        holders = {table.record.dataset}.union(*(self._offering[token] for token in wanted))
        return self._loaded(holders if among is None else {each for each in holders if each in among})

    def neighbours(self, table: Table, most: int) -> list[Table]:
        """Tables that may share values with this one in any way, rare tokens first, and then those of its folder."""
        offered, wanted = self._tokens[table.record.dataset]
        held = {value for column in table.columns for value in column.sketch.hashes[:_PROBES].tolist()}
        query = "SELECT dataset FROM join_wants JOIN join_tables USING (id) WHERE token = ? LIMIT ?"
        votes: dict[str, float] = {}
        with self._sidecar.transaction() as sql:
            for token in offered | wanted | held:
                for (dataset,) in (rows := sql.execute(query, (token, most)).fetchall()):
                    votes[dataset] = votes.get(dataset, 0) + 1 / len(rows) ** 2
            beside = sql.execute("SELECT dataset FROM join_tables WHERE folder = ? LIMIT ?", (table.folder, most))
            found = {*sorted(votes, key=lambda each: (-votes[each], each))[:most], *(each for (each,) in beside)}
        return self._loaded(found)

    def _loaded(self, datasets: set[str]) -> list[Table]:
        return [table for dataset in sorted(datasets) if (table := self.table(dataset))]

    def _exists(self) -> bool:
        with self._sidecar.transaction() as sql:
            return sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'join_stale'").fetchone() is not None


_EACH = "(SELECT value FROM json_each(?))"
_RESUMED = "SELECT 1 FROM join_stale WHERE since = ?"
_UNCROWDED = f"""(SELECT value FROM json_each(?)
    WHERE NOT EXISTS (SELECT 1 FROM join_offers WHERE token = value LIMIT 1 OFFSET {CROWD}))"""
_Entry = tuple[str, str, bytes, bytes]


def _list(values: Iterable[int] | Iterable[str]) -> tuple[str]:
    return (json.dumps(sorted(values)),)


def _uncrowded(sql: sqlite3.Connection, tokens: Collection[int]) -> set[int]:
    return {token for (token,) in sql.execute(_UNCROWDED[1:-1], _list(tokens))}


def _holders(sql: sqlite3.Connection, side: str, tokens: Collection[int]) -> list[str]:
    query = f"SELECT DISTINCT dataset FROM join_{side} JOIN join_tables USING (id) WHERE token IN {_EACH}"
    return [dataset for (dataset,) in sql.execute(query, _list(tokens))]


def _entry(table: Table, tokens: _Tokens) -> _Entry:
    return table.record.dataset, table.folder, msgspec.msgpack.encode(table.record), msgspec.msgpack.encode(tokens)


def _insert(sql: sqlite3.Connection, entries: list[_Entry]) -> None:
    for entry in entries:
        row = sql.execute("INSERT INTO join_tables VALUES (NULL, ?, ?, ?, ?)", entry).lastrowid
        for name, tokens in zip(("offers", "wants"), msgspec.msgpack.decode(entry[3]), strict=True):
            sql.execute(
                f"INSERT INTO join_{name} SELECT value, ? FROM json_each(?)",
                (row, msgspec.json.encode(tokens).decode()),
            )


def _tokens_of(table: Table) -> _Tokens:
    offered: set[int] = set()
    wanted: set[int] = set()
    for column in table.columns:
        name = column.name
        wanted.update(column.sketch.hashes[:_WANTED].tolist())
        if column.facts.unique and not column.facts.serial:
            offered.update(_sample(column))
        # Distinctive values find their key unaided, unless they are few.
        if column.standing < 1 and (column.facts.dense or name.marked or column.facts.distinct < 40):
            wanted |= _name_tokens(table, name.words)
            if name.marked or name.is_role:
                wanted.add(_token(table.folder))
            if not column.facts.dense:
                wanted.add(_token(f"{table.folder}\ncodes"))
        if column.is_primary and not column.facts.dense:
            offered.add(_token(f"{table.folder}\ncodes"))
        if column.is_primary or (column.facts.unique and name.marked):
            offered |= {_token(table.folder), *_name_tokens(table, name.words), *_name_tokens(table, table.name.words)}
    return offered, wanted


def _sample(key: Column) -> list[int]:
    hashes = key.sketch.hashes
    size = _WANTED * 2 if key.facts.dense else max(_FEWEST_OFFERED, int(hashes.searchsorted(_SAMPLED)))
    return list(hashes[:size].tolist())


def _name_tokens(table: Table, words: tuple[str, ...]) -> set[int]:
    """Each also within its folder, where a name that the whole lake uses may still be rare."""
    stems = {"".join(words), words[-1]} if words else ()
    return {_token(f"{scope} {stem}") for stem in stems if len(stem) > 1 for scope in ("", table.folder)}


@lru_cache(maxsize=1 << 14)
def _token(text: str) -> int:
    """Negative, unlike the hash of a value."""
    return -1 - zlib.crc32(text.encode())
