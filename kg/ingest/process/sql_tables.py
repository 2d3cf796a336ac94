"""Keeps what each table holds as a script goes on, and in the end links the tables that remain to their sources."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from kg.ingest.process.sql_syntax import by_suffix, table_key
from kg.model.errors import TooLarge

_MAX_WORK = 1_000_000
ROWS = ""
"""Stands for a table's rows, where a column's name is expected."""
ANY = "*"
"""Stands for the column of the same name, whichever is asked for."""


class Effect(IntEnum):
    """What a column does to another. Along a path, the weakest effect holds."""

    INFLUENCES = 0
    SUMMARISES = 1
    SHOWS = 2


class ColumnOrigin(NamedTuple):
    state: "TableState"
    column: str
    effect: Effect


Origins = frozenset[ColumnOrigin]
NONE: Origins = frozenset()


def weakened(origins: Iterable[ColumnOrigin], effect: Effect) -> Origins:
    return frozenset(ColumnOrigin(state, column, min(effect, own)) for state, column, own in origins)


def _named(origins: Origins, name: str) -> Origins:
    return frozenset(origin._replace(column=name) if origin.column == ANY else origin for origin in origins)


@dataclass(frozen=True)
class Relation:
    """The result of a query, or the content of a table."""

    columns: list[tuple[str, Origins]] = field(default_factory=list)
    rows: Origins = NONE
    """What decides which rows there are, and their order."""
    others: Origins = NONE
    """Where a column that is not listed would come from."""
    complete: bool = True
    """False if there surely are columns that are not listed."""

    @cached_property
    def listed(self) -> dict[str, Origins]:
        return {name.lower(): origins for name, origins in reversed(self.columns)}

    def origins(self, name: str) -> Origins:
        return self.listed[name.lower()] if name.lower() in self.listed else _named(self.others, name)


def union(parts: Iterable[Origins]) -> Origins:
    return NONE.union(*parts)


def all_origins(relation: Relation) -> Origins:
    return union(origins for _, origins in relation.columns) | (NONE if relation.complete else relation.others)


@dataclass(eq=False)
class ScriptTable:
    """A table from when it is created or emptied until it is dropped, replaced or emptied again."""

    name: str | None
    existed: bool = False
    """Whether it holds rows from before the script."""
    temporary: bool = False
    written: bool = False


@dataclass(eq=False)
class TableState:
    """A table between two statements. Its content has only what the script has put there."""

    table: ScriptTable
    content: Relation


Link = tuple[str | None, str, str, str]
"""A table and its column, then their source's."""


class ScriptTables:
    def __init__(self, known: Mapping[str, Sequence[str]]) -> None:
        self.unknown: list[str] = []
        """Why links may be missing."""
        self.selections: list[Relation] = []
        self._known = known
        self._states: dict[str, TableState] = {}
        self._existed: set[str] = set()
        self._made: set[str] = set()
        self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise TooLarge("it has too many columns to trace")

    def known_columns(self, name: str) -> Sequence[str]:
        if name in self._known:
            return self._known[name]
        self.spend(len(self._known))
        return by_suffix(name, self._known) or ()

    def key(self, name: str) -> str:
        """Return the key of a table, which may have been named before with or without its database."""
        key = table_key(name)
        if key in self._states or "." not in key or "/" in key:
            return key
        self.spend(len(self._states))
        return by_suffix(key, {each: each for each in self._states if "." in each}) or key

    def state(self, name: str) -> TableState:
        if (key := self.key(name)) not in self._states:
            columns = [(column, NONE) for column in self.known_columns(name)]
            if name.startswith("#"):
                self.unknown.append(f"{name} is filled elsewhere")
            self._states[key] = TableState(ScriptTable(name, existed=True), Relation(columns, complete=bool(columns)))
            self._existed.add(key)
        return self._states[key]

    def read(self, name: str) -> Relation:
        state = self.state(name)
        content = state.content
        self.spend(len(content.columns))
        columns = [(column, frozenset({ColumnOrigin(state, column, Effect.SHOWS)})) for column, _ in content.columns]
        # A schema from outside the script may be partial.
        others = frozenset({ColumnOrigin(state, ANY, Effect.SHOWS)}) if state.table.existed or content.others else NONE
        return Relation(columns, frozenset({ColumnOrigin(state, ROWS, Effect.INFLUENCES)}), others, content.complete)

    def has(self, name: str) -> bool:
        return self.key(name) in self._states

    def create(self, name: str, content: Relation, temporary: bool, written: bool = True) -> None:
        if not content.complete:
            rest = [column for column in self.known_columns(name) if column.lower() not in content.listed]
            if rest:
                columns = content.columns + [(column, content.origins(column)) for column in rest]
                content = replace(content, columns=columns, complete=True)
        self._made.add(self.key(name))
        self._states[self.key(name)] = TableState(ScriptTable(name, False, temporary, written), content)

    def empty(self, name: str) -> None:
        state = self.state(name)
        columns = [(column, NONE) for column, _ in state.content.columns]
        table = ScriptTable(state.table.name, False, state.table.temporary, state.table.written)
        self._states[self.key(name)] = TableState(table, Relation(columns, complete=state.content.complete))

    def drop(self, name: str) -> None:
        self._states.pop(self.key(name), None)

    def add(self, name: str, more: Relation) -> None:
        """Add to what a table's columns and rows come from, by the columns' names."""
        held = self.state(name).content
        given: dict[str, Origins] = {}
        for column, origins in more.columns:
            given[column.lower()] = given.get(column.lower(), NONE) | origins
        others = NONE if more.complete else more.others
        columns = [(c, origins | given.pop(c.lower(), _named(others, c))) for c, origins in held.columns]
        columns += [(c, held.origins(c) | given.pop(c.lower())) for c, _ in more.columns if c.lower() in given]
        rest = held.others | (NONE if held.complete else others)
        self.put(name, Relation(columns, held.rows | more.rows, rest, held.complete))

    def put(self, name: str, content: Relation) -> None:
        self.spend(sum(1 + len(origins) for _, origins in content.columns))
        table = self.state(name).table
        table.written = True
        self._states[self.key(name)] = TableState(table, content)

    def is_made_here(self, name: str) -> bool:
        """Tell whether a table was created by the script before anything read it."""
        return self.key(name) in self._made and self.key(name) not in self._existed

    def outputs(self, scratch: Collection[str]) -> list[str]:
        return [state.table.name or "" for state in self._remaining(scratch)]

    def _remaining(self, scratch: Collection[str]) -> list[TableState]:
        states = self._states.values()
        return [s for s in states if s.table.written and not s.table.temporary and s.table.name not in scratch]

    def links(self, scratch: Collection[str]) -> dict[Link, Effect]:
        """Link the columns and rows of each output to those of other outputs, and of tables from before the script."""
        remaining = self._remaining(scratch)
        kept = {state.table for state in remaining}
        links: dict[Link, Effect] = {}
        # Beside outputs, a bare SELECT only checks or shows something.
        results = remaining or [TableState(ScriptTable(None), relation) for relation in self.selections]
        for state in results:
            name, content = state.table.name, state.content
            spelling = {column.lower(): column for column in self.known_columns(name)} if name else {}
            columns = [(ROWS, content.rows), *((column, origins) for column, origins in content.columns if column)]
            columns += [(ANY, content.others)] * (not content.complete)
            unnamed = [origins for column, origins in content.columns if not column]
            columns += [(ROWS, weakened(origins, Effect.INFLUENCES)) for origins in unnamed]
            for column, origins in columns:
                for source, source_column, effect in sorted(self._sources(origins, kept, state.table)):
                    link = name, spelling.get(column.lower(), column), source, source_column
                    if ANY in (column, source_column):
                        self.unknown.append(f"the columns of {source} are not known")
                        link, effect = (name, ROWS, source, ROWS), Effect.INFLUENCES
                    is_itself = name and (table_key(source), source_column.lower()) == (table_key(name), column.lower())
                    if not is_itself:
                        links[link] = max(effect, links.get(link, effect))
        return {
            link: effect
            for link, effect in links.items()
            if effect != Effect.INFLUENCES or link[1] == ROWS or (link[0], ROWS, *link[2:]) not in links
        }

    def _sources(self, origins: Origins, kept: set[ScriptTable], own: ScriptTable) -> Iterator[tuple[str, str, Effect]]:
        """Follow origins through the tables that do not remain, and through earlier states of the table itself."""
        seen, waiting = set(origins), list(origins)
        while waiting:
            state, column, effect = waiting.pop()
            table, content = state.table, state.content
            if table.existed or table in kept:
                yield table.name or "", column, effect
            if column == ROWS:
                # Nothing else would link a count of rows to what filtered them in an earlier statement.
                behind = content.rows
                if table in kept and table is not own:
                    behind = frozenset(origin for origin in behind if origin.column != ROWS)
            elif table in kept and table is not own:
                continue
            elif column == ANY:
                behind = content.others
            else:
                behind = content.origins(column)
            self.spend(1 + len(behind))
            new = weakened(behind, effect) - seen
            seen |= new
            waiting += new
