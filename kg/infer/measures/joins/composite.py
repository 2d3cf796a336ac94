"""Finds columns that together reference several of another table, and checks that on the rows of both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, product
from math import prod

import numpy as np

from kg.infer.measures.joins.names import Name, agreement
from kg.infer.measures.joins.tables import Column, Table
from kg.values.row_hashes import SAMPLE_ROWS, UNIQUE, combined
from kg.values.sketch import sorted_set

_CONTAINED = 0.8
_OPTIONS = 3
"""How many columns are tried for each part of a key."""
_FEWEST_ROWS = 3
_MOST_KEYS = 4
_NAMED, _UNNAMED = 0.65, 0.5


@dataclass(frozen=True)
class _Part:
    column: Column
    key: Column
    naming: float
    containment: float


@dataclass(frozen=True)
class CompositeMatch:
    """The rows of `columns` lie within those of `keys`, which are unique together."""

    columns: tuple[Column, ...]
    keys: tuple[Column, ...]
    score: float
    containment: float
    compared: int
    """How many distinct rows were looked up. If none could be, `containment` is that of the worst column."""

    @property
    def other(self) -> Table:
        return self.keys[0].table

    @property
    def is_of_entity(self) -> bool:
        """Tell whether the other table lists what the key names, and is no mere table of figures or of links."""
        names = (column.name for column in (*self.columns, *self.keys))
        return any(key.name.is_bare for key in self.keys) or any(
            agreement(name, self.other.name) >= 0.85 for name in names
        )


def composite_keys(table: Table, others: list[Table], least: float) -> list[CompositeMatch]:
    """Find a table's keys of several columns, best first. No two say the same."""
    found: list[CompositeMatch] = []
    settled: set[Name] = set()
    for other in sorted(others, key=lambda other: other.folder != table.folder):
        # A table that holds the key in the same folder leaves no chance to its editions elsewhere.
        if other.key_parts and (other.folder == table.folder or other.name not in settled):
            found += (matches := [match for match in _matches(table, other) if match.score >= least])
            if other.folder == table.folder and any(match.containment >= UNIQUE for match in matches):
                settled.add(other.name)
    found.sort(key=_order)
    best: list[CompositeMatch] = []
    for match in found:
        if not any(_repeats(match, earlier) for earlier in best):
            best.append(match)
    return best[:_MOST_KEYS]


def _order(match: CompositeMatch) -> tuple[object, ...]:
    names = [column.facts.name for column in match.columns]
    is_whole = match.containment >= UNIQUE
    size = match.other.record.rows
    return not match.is_of_entity, not is_whole, -len(names), -match.score, -size, match.other.node.value, names


def _repeats(match: CompositeMatch, earlier: CompositeMatch) -> bool:
    """Keys may share a column, such as a tenant's. They may share more only if each has a column of its own too."""
    shared = set(match.columns) & set(earlier.columns)
    if match.other is earlier.other:
        pairs = list(zip(match.columns, match.keys, strict=True))
        # Roles, such as the winner and the loser of one season, share only what has the key's own name.
        is_role = len(shared) < len(pairs) and all(
            _naming(*pair) == 1 if pair[0] in shared else _NAMED <= _naming(*pair) < 1 for pair in pairs
        )
        return not is_role and max(pairs, key=lambda pair: pair[1].facts.distinct)[0] in shared
    if len(shared) < 2:
        return False
    return not match.is_of_entity or len(shared) in (len(match.columns), len(earlier.columns))


def _matches(table: Table, other: Table) -> Iterator[CompositeMatch]:
    # Files with one name or one header are editions of one table.
    if other.name == table.name or other.header == table.header:
        return
    # Names and counts rule out most tables before a sketch is read.
    likely = [(key, columns) for key in other.key_parts if (columns := _candidates(table, key))]
    if len(likely) < 2 or all(naming < _NAMED for _, columns in likely for _, naming in columns):
        return
    options = [found for key, columns in likely if (found := _options(key, columns))]
    smaller: list[set[Column]] = []
    for size in range(2, len(options) + 1):
        for chosen in combinations(options, size):
            keys = [parts[0].key for parts in chosen]
            # A table's key most often stands first, and so it counts whole even where a part of it would do.
            if keys != other.leading_key and (any(each <= set(keys) for each in smaller) or _strays(keys)):
                continue
            if not (uniqueness := _uniqueness(keys)):
                continue
            # A key with the odd repeat is only right if no further column tells those rows apart.
            rest = [parts[0].key for parts in options if parts[0].naming >= _NAMED and parts[0].key not in keys]
            if uniqueness < 1 and rest and _uniqueness([*keys, *rest]) > uniqueness:
                continue
            matches = [match for parts in product(*chosen) if (match := _match(parts))]
            smaller += [set(keys)] if matches else []
            yield from matches


def _strays(keys: list[Column]) -> bool:
    """Tell whether an attribute stands in for a part of the leading key, as a total may for its year."""
    leading = keys[0].table.leading_key
    return not set(leading) <= set(keys) and any(key not in leading and not key.name.marked for key in keys)


def _candidates(table: Table, key: Column) -> list[tuple[Column, float]]:
    """List the columns that may stand for one part of a key, with how surely each is named after it."""
    found, theirs = [], key.facts
    for column in table.columns:
        mine = column.facts
        if _CONTAINED * mine.distinct > theirs.distinct or mine.is_time != theirs.is_time or "[]" in mine.name:
            continue
        # Small integers and dates lie in each other by chance, and so they need a name.
        if (naming := _naming(column, key)) >= _NAMED or not (
            theirs.dense or mine.serial or mine.is_time or mine.distinct < 10 or column.name.is_measure
        ):
            found.append((column, max(naming, _UNNAMED)))
    return found


def _options(key: Column, candidates: list[tuple[Column, float]]) -> list[_Part]:
    """Keep the likeliest of those whose values lie in it."""
    parts = [_Part(column, key, naming, column.sketch.containment(key.sketch)) for column, naming in candidates]
    parts = [part for part in parts if part.containment >= _CONTAINED]
    return sorted(parts, key=lambda part: (-part.naming, -part.containment))[:_OPTIONS]


def _naming(column: Column, key: Column) -> float:
    return _agreement(column.name, column.table.name, key.name, key.table.name)


@lru_cache(maxsize=1 << 14)
def _agreement(column: Name, table: Name, key: Name, other: Name) -> float:
    """An `id` means whatever its table lists, and so a table's own is not another's."""
    if key.is_measure:
        return 0
    if key.is_bare:
        return 0 if column.is_bare else agreement(column, other)
    name = table if column.is_bare and column.marked else column
    return max(agreement(name, key), 0.8 * agreement(key, name))


def _uniqueness(keys: Sequence[Column]) -> float:
    """Return the share of rows that some columns tell apart, or 0 if they are no key or one alone would do."""
    table, rows = keys[0].table, min(len(key.cells) for key in keys)
    # A table's own key with the odd repeat is still its key.
    if table.record.rows < _FEWEST_ROWS or any(k.key_score == 1 or k.facts.distinct >= table.record.rows for k in keys):
        return 0
    if not rows:
        return set(keys) == set(table.leading_key) and not any(key.facts.unique for key in keys)
    if rows < table.record.rows:
        # In a sorted table, the first rows may be unique only because they share a day.
        unused = (part.cells for part in table.key_parts if part not in keys and part.facts.distinct > 1)
        if prod(key.facts.distinct for key in keys) < table.record.rows or any(key.facts.unique for key in keys):
            return 0
        if any(len(cells) and np.ptp(cells) == 0 for cells in unused):
            return 0
    distinct = len(sorted_set(combined([key.cells for key in keys])))
    is_needed = rows < table.record.rows or distinct > max(key.facts.distinct for key in keys)
    return distinct / rows if is_needed and distinct >= UNIQUE * rows else 0


def _match(parts: Sequence[_Part]) -> CompositeMatch | None:
    columns, keys = tuple(part.column for part in parts), tuple(part.key for part in parts)
    namings = [part.naming for part in parts]
    if len(set(columns)) < len(columns) or max(namings) < _NAMED:
        return None
    found, compared = _rows_found(columns, keys)
    belief = 0.5 + 0.5 * sum(namings) / len(namings)
    containment = min(part.containment for part in parts)
    if compared:
        containment = min(containment, found / compared)
    elif min(namings) >= 0.85:
        belief *= 0.7
    else:
        return None
    belief *= 1 if columns[0].table.folder == keys[0].table.folder else 0.95
    match = CompositeMatch(columns, keys, round(belief * containment, 3), containment, compared)
    # Names that leave no doubt excuse orphans, as in a sample or a stale export.
    needed = _CONTAINED if match.is_of_entity and min(namings) >= 0.85 else 0.9 if match.is_of_entity else UNIQUE
    return match if containment >= needed and not _is_reversed(match) else None


def _rows_found(columns: Sequence[Column], keys: Sequence[Column]) -> tuple[int, int]:
    """Count the distinct first rows that lie in the key, and those that could be looked up."""
    size = min(SAMPLE_ROWS, *(len(column.cells) for column in columns))
    if not size or any(len(key.cells) < key.table.record.rows for key in keys):
        return 0, 0
    cells = [column.cells[:size] for column in columns]
    # A row with a null refers to nothing, and one that spells a value in another way cannot be compared.
    known = np.logical_and.reduce([np.isin(mine, key.cells) for mine, key in zip(cells, keys, strict=True)])
    rows = sorted_set(combined(cells)[known])
    if len(rows) < _FEWEST_ROWS:
        return 0, 0
    return int(np.isin(rows, combined([key.cells for key in keys])).sum()), len(rows)


def _is_reversed(match: CompositeMatch) -> bool:
    """Of two tables with one key, the smaller refers to the larger, or else the one that is not named after it."""
    table, other = match.columns[0].table, match.other
    if table.record.rows < other.record.rows or not set(match.columns) <= set(table.key_parts):
        return False
    if not _uniqueness(match.columns):
        return False
    back = CompositeMatch(match.keys, match.columns, 0, 0, 0)
    mine = back.is_of_entity, table.record.rows, len(table.columns), other.node.value
    return mine > (match.is_of_entity, other.record.rows, len(other.columns), table.node.value)
