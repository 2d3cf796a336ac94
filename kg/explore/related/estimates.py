"""Estimates what a chain of inner joins keeps and repeats, from counts, frequent values and sketches.

A column's frequent values have their own counts, and its other values are taken to be equally common. Joins that pass
through a table by the same column are estimated together. Different columns are taken to be independent.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from kg.values.row_hashes import Cells, combined
from kg.values.sketch import Sketch

_FEWEST_COMPARED = 10
_UNIQUE = 0.98
"""Where a sketch does not hold every value, the number of distinct ones may be an estimate."""


class NoEstimate(Exception):
    """The catalog knows too little of a column. The message says what is missing."""


@dataclass(frozen=True, eq=False)
class Counts:
    """How the rows of a table are spread over the values of one column."""

    name: str
    rows: int
    present: int
    """The rows that are not null."""
    distinct: int
    sketch: Sketch | None
    frequent: dict[int, int] = field(default_factory=dict)
    """The rows of each frequent value, by its hash. Only a value that repeats is frequent."""
    cells: Cells = field(default_factory=lambda: np.empty(0, np.uint32))
    """The hashes of its first cells, in the order of the rows."""

    @property
    def is_unique(self) -> bool:
        share = _UNIQUE if self.sketch and not self.sketch.complete else 1
        return not self.frequent and self.distinct >= self.present * share

    @property
    def usual(self) -> float:
        """Return the rows of a value that is not among the frequent ones."""
        others = self.distinct - len(self.frequent)
        return max((self.present - sum(self.frequent.values())) / others, 1) if others > 0 and not self.is_unique else 1


class End(NamedTuple):
    """The columns by which one table takes part in a join."""

    columns: tuple[Counts, ...]
    is_unique: bool

    @property
    def rows(self) -> int:
        return self.columns[0].rows

    @property
    def first_rows(self) -> list[Cells]:
        size = min(len(column.cells) for column in self.columns)
        return [column.cells[:size] for column in self.columns]

    @property
    def is_whole(self) -> bool:
        """Tell whether all of its rows are hashed."""
        return 0 < self.rows == len(self.first_rows[0])


Link = tuple[End, End]


class Estimate(NamedTuple):
    rows: float
    used: list[float]
    """For each table, how many of its rows are in the result."""


class _Stage(NamedTuple):
    matched: float
    """The share of a table's rows that find a partner."""
    made: float
    """The rows that come out for each that goes in."""


def estimate(links: Sequence[Link]) -> Estimate:
    back = backward(links)
    used = []
    for at, rows in enumerate([links[0][0].rows, *(right.rows for _, right in links)]):
        shares = _surviving(links[at:]), _surviving(back[len(links) - at :])
        is_one_column = 0 < at < len(links) and links[at - 1][1].columns == links[at][0].columns
        used.append(rows * (min(shares) if is_one_column else prod(shares)))
    rows_made = links[0][0].rows * prod(stage.made for stage in _stages(links))
    return Estimate(rows_made, [min(each, rows_made) for each in used])


def is_upper_bound(links: Sequence[Link]) -> bool:
    """Tell whether the first table's share is only the most that can be kept, as some rows could not be compared."""
    return any(left.columns[1:] and not (right.is_whole and _by_rows(left, right, 1)) for left, right in links)


def backward(links: Sequence[Link]) -> list[Link]:
    return [(right, left) for left, right in reversed(links)]


def _surviving(links: Sequence[Link]) -> float:
    """Estimate the share of the first table's rows of which some partner reaches the last table."""
    share = 1.0
    for matched, made in reversed(_stages(links)):
        share = matched and matched * (1 - (1 - share) ** max(made / matched, 1))
    # A key of several columns begins a new stage, yet a value that passes through it must be in every table.
    for columns in _equated(links) if any(left.columns[1:] for left, _ in links) else ():
        with suppress(NoEstimate):
            share = min(share, _by_value(columns).matched)
    return share


def _equated(links: Sequence[Link]) -> Iterator[list[Counts]]:
    """Yield each column of the first table that several joins in a row equate, with its counterparts."""
    for first in links[0][0].columns:
        columns = [first]
        for left, right in links:
            if columns[-1] not in left.columns:
                break
            columns.append(right.columns[left.columns.index(columns[-1])])
        if columns[2:]:
            yield columns


def _stages(links: Sequence[Link]) -> list[_Stage]:
    runs: list[list[End]] = []
    for left, right in links:
        if runs and runs[-1][-1].columns == left.columns and len(left.columns) == 1:
            runs[-1].append(right)
        else:
            runs.append([left, right])
    return [_by_tuple(*run) if run[0].columns[1:] else _by_value([end.columns[0] for end in run]) for run in runs]


def _by_value(columns: Sequence[Counts]) -> _Stage:
    """Estimate a join that equates one column of each of several tables."""
    first = columns[0]
    if not all(column.present for column in columns):
        return _Stage(0, 0)
    owners = {value: column for column in columns for value in column.frequent}
    matched = made = 0.0
    for value, owner in owners.items():
        chance = prod(_chance(value, owner, column) for column in columns)
        matched += chance * first.frequent.get(value, first.usual)
        made += chance * prod(column.frequent.get(value, column.usual) for column in columns)
    shared = _others_shared(columns, owners)
    matched += shared * first.usual
    made += shared * prod(column.usual for column in columns)
    excess = max(matched / first.present, 1)
    return _Stage(matched / excess / first.rows, made / excess / first.rows)


def _chance(value: int, owner: Counts, column: Counts) -> float:
    """Tell how likely a column is to hold a frequent value of another."""
    sketch = _sketch(column)
    if value in column.frequent:
        return 1
    return sketch.holds(value) if value < sketch.ceiling else _sketch(owner).containment(sketch)


def _others_shared(columns: Sequence[Counts], frequent: dict[int, Counts]) -> float:
    """Count the values that all the columns hold, apart from the frequent ones."""
    least = min(columns, key=lambda column: column.distinct)
    others = least.distinct - sum(_chance(value, owner, least) for value, owner in frequent.items())
    ceiling, hashes = min(_sketch(column).ceiling for column in columns), _sketch(least).hashes
    sample = hashes[(hashes.astype(np.int64) < ceiling) & ~np.isin(hashes, list(frequent))]
    if len(sample) < min(_FEWEST_COMPARED, others // 2):
        names = " and ".join(column.name for column in columns)
        raise NoEstimate(f"the sketches of {names} have too few values to compare")
    shared = sample
    for column in columns:
        shared = shared if column is least else np.intersect1d(shared, _sketch(column).hashes, assume_unique=True)
    return max(others, 0) * len(shared) / max(len(sample), 1)


def _by_tuple(left: End, right: End) -> _Stage:
    """Estimate a join on several columns. Without rows to compare, a row matches unless a value of it is missing."""
    matched = min(_by_value(pair).matched for pair in zip(left.columns, right.columns, strict=True))
    if right.is_whole and (compared := _by_rows(left, right, matched)):
        return compared
    if right.is_unique:
        matched = min(matched, right.rows / left.rows) if left.is_unique and left.rows else matched
        return _Stage(matched, matched)
    made = _by_tuple(right, left._replace(is_unique=True)).made * right.rows / max(left.rows, 1)
    return _Stage(min(matched, made), made)


def _by_rows(left: End, right: End, most: float) -> _Stage | None:
    """Look up the first rows of one table among all the rows of the other. At most a share `most` can match."""
    mine, theirs = left.first_rows, right.first_rows
    # Cells are hashed as they are spelled, so rows are judged only where each of their values is found.
    known = np.logical_and.reduce([np.isin(*pair) for pair in zip(mine, theirs, strict=True)])
    if not known.any():
        return None
    rows, keys = combined(mine)[known], np.sort(combined(theirs))
    partners = keys.searchsorted(rows, "right") - keys.searchsorted(rows)
    share = min(most, float(known.mean())) if left.is_whole else most
    return _Stage(share * float((partners > 0).mean()), share * float(partners.mean()))


def _sketch(column: Counts) -> Sketch:
    if column.sketch is None:
        raise NoEstimate(f"the values of {column.name} are not known until a crawl has read them")
    return column.sketch
