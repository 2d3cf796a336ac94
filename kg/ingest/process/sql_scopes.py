"""Finds the column that a name means, among the sources of a query and of those around it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from kg.ingest.process.sql_tables import (
    ANY,
    NONE,
    Origins,
    Relation,
    ScriptTables,
    all_origins,
    union,
)

_PSEUDO_COLUMNS = re.compile(
    r"rownum|rowid|level|sysdate|systimestamp|(current|session|system)_\w+|user|default|ctid|xmin|xmax|filename|_\w+"
    r"|metadata\$\w+|\$action|year|quarter|month|week|day|hour|minute|second",
    re.IGNORECASE,
)


@dataclass
class QueryScope:
    tables: dict[str, Relation] = field(default_factory=dict)
    """The common table expressions."""
    outer: "QueryScope | None" = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    rows: Origins = NONE
    """What decides the rows of the joined sources."""
    shared: set[str] = field(default_factory=set)
    """The columns of USING."""
    keeps_right_rows: bool = False
    aliases: dict[str, Origins] = field(default_factory=dict)
    prefers_aliases: bool = False
    windows: dict[str, exp.Expr] = field(default_factory=dict)


def column_origins(
    parts: list[str], innermost: QueryScope, tables: ScriptTables, variables: Mapping[str, Origins]
) -> Origins:
    """Find a column's origins. A name that could belong to several tables is unknown: a guess would mislead."""
    scopes = list(_outwards(innermost))
    tables.spend(sum(len(scope.sources) for scope in scopes))
    lowered = [part.lower() for part in parts]
    for alias, source in (source for scope in scopes for source in scope.sources):
        if alias in lowered[:-1]:
            return source.origins(_column_name(parts[lowered.index(alias) + 1 :], source))
    key = lowered[0].removeprefix("$")  # What follows is a field of a structured column.
    for scope in scopes:
        sources = [source for _, source in scope.sources]
        listing = [source for source in sources if _column_name(parts, source).lower() in source.listed]
        partial = [source for source in sources if not source.complete]
        aliased = scope.aliases.get(key)
        if listing:
            holders = listing + partial * (key in scope.shared)
            found = union(source.origins(_column_name(parts, source)) for source in holders)
            return found | (aliased if aliased and scope.prefers_aliases else NONE)
        if aliased is not None and (scope.prefers_aliases or len(partial) != 1):
            return aliased
        if key in variables:
            return variables[key]
        if whole := [source for alias, source in scope.sources if alias == key and source.complete]:
            return all_origins(whole[0])
        if len(partial) == 1 or (partial and key in scope.shared):
            return union(source.origins(parts[0]) for source in partial) | (aliased or NONE)
        if partial:
            tables.unknown.append(f"the column {parts[0][:60]} could belong to several tables")
            return NONE
    return _unlisted(parts[0], scopes, tables, variables)


def _unlisted(name: str, scopes: list[QueryScope], tables: ScriptTables, variables: Mapping[str, Origins]) -> Origins:
    """Find a column that no source lists: a table function's, or one that a partial schema has left out."""
    sources = next(([source for _, source in scope.sources] for scope in scopes if scope.sources), [])
    functions = [s for s in sources if s.others and all(origin.column != ANY for origin in s.others)]
    if functions:
        return union(source.others for source in functions)
    if name.lower() in variables or _PSEUDO_COLUMNS.fullmatch(name) or not any(s.rows for s in sources):
        return variables.get(name.lower(), NONE)
    if len(sources) == 1 and sources[0].others:
        return sources[0].origins(name)
    if all(source.rows for source in sources):
        tables.unknown.append(f"no table is known to have the column {name[:60]}")
    return NONE


def _outwards(scope: QueryScope | None) -> Iterator[QueryScope]:
    while scope:
        yield scope
        scope = scope.outer


def _column_name(parts: list[str], source: Relation) -> str:
    """Return the longest start of a dotted name that a source lists, since a schema may list nested fields."""
    names = (".".join(parts[:length]) for length in range(len(parts), 1, -1))
    return next((name for name in names if name.lower() in source.listed), parts[0])
