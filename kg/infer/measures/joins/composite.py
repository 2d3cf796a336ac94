"""Finds columns that together reference several of another table, and checks that on the rows of both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np

from kg.infer.measures.joins.names import agreement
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
    found = [match for other in others if other.key_parts for match in _matches(table, other) if match.score >= least]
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
        return max(zip(match.keys, match.columns, strict=True), key=lambda pair: pair[0].facts.distinct)[1] in shared
    if len(shared) < 2:
        return False
    return not match.is_of_entity or len(shared) in (len(match.columns), len(earlier.columns))


def _matches(table: Table, other: Table) -> Iterator[CompositeMatch]:
    # Files with one name or one header are editions of one table.
    if other.name == table.name or other.header == table.header:
        return
    options = [found for key in other.key_parts if (found := _options(table, key))]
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


def _options(table: Table, key: Column) -> list[_Part]:
    """List the columns that may stand for one part of a key, the likeliest first."""
    parts = []
    for column in table.columns:
        mine = column.facts
        if mine.is_time != key.facts.is_time or _CONTAINED * mine.distinct > key.facts.distinct or "[]" in mine.name:
            continue
        naming = _naming(column, key)
        # Small integers and dates lie in each other by chance, and so they need a name.
        if naming < _NAMED and (key.facts.dense or mine.is_time or mine.distinct < 10 or column.name.is_measure):
            continue
        if (containment := column.sketch.containment(key.sketch)) >= _CONTAINED:
            parts.append(_Part(column, key, max(naming, _UNNAMED), containment))
    return sorted(parts, key=lambda part: (-part.naming, -part.containment))[:_OPTIONS]


def _naming(column: Column, key: Column) -> float:
    name = column.name
    if key.name.is_measure:
        return 0
    if not key.name.is_bare:
        name = column.table.name if name.is_bare and name.marked else name
        return max(agreement(name, key.name), 0.8 * agreement(key.name, name))
    # A table's own `id` or `name` is not another's.
    return 0 if name.is_bare else agreement(name, key.table.name)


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
