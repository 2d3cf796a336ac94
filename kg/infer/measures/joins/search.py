"""Puts tables in the index of joins, and finds there the few that are worth comparing with one."""

import json
import zlib
from collections.abc import Collection
from functools import lru_cache

import msgspec
from pyoxigraph import NamedNode

from kg.index.indexes import Indexes
from kg.index.joins import JoinRow, JoinUpdate
from kg.infer.measures.joins.tables import Column, Table, TableRecord, read_table
from kg.infer.measures.versions.full_copies import is_superseded
from kg.infer.rejections import Switches
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.sketch import SPACE

_SAMPLED = SPACE // 8
"""A key posts all of its hashes below this, so the least hash of a small column within it is most likely one."""
_FEWEST_POSTED, _PROBED = 12, 2
_MOST_HASHES = 4096
_MOST_PARTS = 48

_Tokens = tuple[set[int], set[int]]
"""Those of a table's keys, and those that it probes with."""


class JoinSearch:
    """For one commit or one request. It finds every Catalog's tables, so a reader must check what it returns."""

    def __init__(self, indexes: Indexes) -> None:
        self._index, self._contents = indexes.joins, indexes.contents
        self._tables: dict[str, Table | None] = {}
        self._tokens: dict[str, _Tokens] = {}
        self._key_holders: dict[int, list[str]] = {}
        self._updated: set[str] = set()
        self._posted: set[int] = set()

    def update(self, view: GraphView, datasets: Collection[NamedNode]) -> JoinUpdate:
        """Index these Datasets as they now are."""
        tables = _tables(view, datasets, self._contents)
        self._tables |= {dataset.value: None for dataset in datasets} | {each.record.dataset: each for each in tables}
        self._tokens |= {table.record.dataset: _tokens_of(table) for table in tables}
        self._updated |= {table.record.dataset for table in tables}
        self._posted.update(*(self._tokens[table.record.dataset][0] for table in tables))
        return self._index.replace(datasets, [_row(table, self._tokens[table.record.dataset]) for table in tables])

    def table(self, dataset: str) -> Table | None:
        if dataset not in self._tables:
            self._tables[dataset] = None
            if row := self._index.row(dataset):
                self._tables[dataset] = Table(self._contents, msgspec.msgpack.decode(row.record, type=TableRecord))
                self._tokens[dataset] = set(json.loads(row.key_tokens)), set(json.loads(row.probe_tokens))
        return self._tables[dataset]

    def named(self, view: GraphView, dataset: NamedNode) -> Table | None:
        """Return the table that a user asks about. An older copy is not in the index, and is read now."""
        is_older = is_superseded(view, dataset) and Switches(view).is_on("joins", dataset)
        if is_older and (table := read_table(view, self._contents, dataset)):
            self._tables[dataset.value], self._tokens[dataset.value] = table, _tokens_of(table)
        return self.table(dataset.value)

    def key_holders(self, table: Table, only_updated: bool = False) -> list[Table]:
        """Find the table itself, and those with a key that it may refer to; or just those of them given to `update`."""
        probes = self._tokens[table.record.dataset][1]
        if only_updated:
            probes = probes & self._posted
        if unknown := [token for token in probes if token not in self._key_holders]:
            self._key_holders |= {token: [] for token in unknown}
            for token, dataset in self._index.key_holders(unknown):
                self._key_holders[token].append(dataset)
        holders = {table.record.dataset}.union(*(self._key_holders[token] for token in probes))
        return self._loaded(holders & self._updated if only_updated else holders)

    def neighbours(self, table: Table, most: int) -> list[Table]:
        """Find tables that may share values with this one in any way: by rare tokens first, then in its folder."""
        held = {value for column in table.columns for value in column.sketch.hashes[:_MOST_HASHES].tolist()}
        votes: dict[str, float] = {}
        for token in held.union(*self._tokens[table.record.dataset]):
            for dataset in (found := self._index.probing(token, most)):
                votes[dataset] = votes.get(dataset, 0) + 1 / len(found) ** 2
        best = sorted(votes, key=lambda each: (-votes[each], each))[:most]
        return self._loaded({*best, *self._index.in_folder(table.folder, most)})

    def close(self) -> None:
        """Free the tables now. Each is in a cycle with its columns, and a crawl seldom runs the cycle collector."""
        while self._tables:
            if table := self._tables.popitem()[1]:
                vars(table).clear()

    def _loaded(self, datasets: set[str]) -> list[Table]:
        return [table for dataset in sorted(datasets) if (table := self.table(dataset))]


def join_rows(view: GraphView, nodes: Collection[NamedNode], contents: ContentStore) -> list[JoinRow]:
    return [_row(table, _tokens_of(table)) for table in _tables(view, nodes, contents)]


def _tables(view: GraphView, nodes: Collection[NamedNode], contents: ContentStore) -> list[Table]:
    switches = Switches(view)
    wanted = (node for node in nodes if switches.is_on("joins", node) and not is_superseded(view, node))
    return [table for node in wanted if (table := read_table(view, contents, node))]


def _row(table: Table, tokens: _Tokens) -> JoinRow:
    keys, probes = (msgspec.json.encode(sorted(some)).decode() for some in tokens)
    return JoinRow(table.record.dataset, table.folder, msgspec.msgpack.encode(table.record), keys, probes)


def _tokens_of(table: Table) -> _Tokens:
    posted: set[int] = set()
    probes: set[int] = set()
    for column in table.columns:
        name = column.name
        is_key = column in table.keys
        if column.facts.is_time:
            calendar = {_token("\ncalendar"), _token(f"{table.folder}\ncalendar")}
            if not table.name.is_calendar:
                probes |= calendar
            elif is_key:
                posted |= calendar
        if column.facts.datatype == "dateTime":
            continue
        probes.update(column.sketch.hashes[:_PROBED].tolist())
        if is_key and not column.facts.serial:
            posted.update(_sample(column))
        # Distinctive values find their key unaided, unless they are few.
        if column.key_score < 1 and (column.facts.dense or name.marked or column.facts.distinct < 40):
            probes |= _name_tokens(table, name.words)
            if name.marked or name.is_role:
                probes.add(_token(table.folder))
            if not column.facts.dense:
                probes.add(_token(f"{table.folder}\ncodes"))
        if is_key and column.is_primary and not column.facts.dense:
            posted.add(_token(f"{table.folder}\ncodes"))
        if is_key and (column.is_primary or name.marked):
            posted |= {_token(table.folder), *_name_tokens(table, name.words), *_name_tokens(table, table.name.words)}
    return posted | _part_tokens(table, table.key_parts), probes | _part_tokens(table, table.columns[:_MOST_PARTS])


def _part_tokens(table: Table, columns: list[Column]) -> set[int]:
    """Name the columns that may be parts of a key of several. These tokens do not crowd out those of single keys."""
    names = [table.name if c.name.is_bare else c.name for c in columns if c.key_score < 1 and not c.name.is_measure]
    words = {name.words[-1] for name in names if name.words} if len(columns) > 1 else ()
    return {_token(f"{scope}\npart {word}") for word in words for scope in ("", table.folder)}


def _sample(key: Column) -> list[int]:
    hashes = key.sketch.hashes
    size = _PROBED * 2 if key.facts.dense else max(_FEWEST_POSTED, int(hashes.searchsorted(_SAMPLED)))
    return list(hashes[:size].tolist())


def _name_tokens(table: Table, words: tuple[str, ...]) -> set[int]:
    """Make each also within its folder, where a name that the whole lake uses may still be rare."""
    stems = {"".join(words), words[-1]} if words else ()
    return {_token(f"{scope} {stem}") for stem in stems if len(stem) > 1 for scope in ("", table.folder)}


@lru_cache(maxsize=1 << 14)
def _token(text: str) -> int:
    """Hash a name to a negative number, unlike the hash of a value."""
    return -1 - zlib.crc32(text.encode())
