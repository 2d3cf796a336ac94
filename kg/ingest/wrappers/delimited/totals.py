"""Tell a total from a row that is only labelled as one, by adding up the rows above it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import compress, zip_longest
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kg.ingest.wrappers.delimited.rows import Row, kind

_SUM_WORDS = (
    "total|totals|totale|totales|totalt|totaux|totaal|sum|summe|summa|suma|somme|soma|gesamt|insgesamt|ergebnis|overall"
    "|carried forward|brought forward|übertrag"
    "|razem|celkem|yhteensä|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_SUM = f"(?:grand |sub[- ]?|sous-|zwischen|gesamt|end)?(?:{_SUM_WORDS})"
_MEAN = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio"
_EXTREMES = "min|max|minimum|maximum|median|std|stdev|std dev"
_OTHER = f"{_EXTREMES}|count|rows|records|row count|record count|trailer"
LABEL = rf"^[ *(=-]*(?:(?:{_SUM}|all|{_MEAN})(?:[ :.*(),=-].*)?|(?:{_OTHER}):? *|.*[ :(-](?:{_SUM}|{_MEAN})[ :.*)]*)$"
"""Matches the lower-case label of a row that may sum up others, in Python and in Arrow."""
_WORDS = f"{_SUM_WORDS}|all|{_MEAN}|{_OTHER}".split("|")
_STEMS = [word for word in _WORDS if not any(other in word for other in _WORDS if other != word)]
"""Each label holds one of these."""
_STEM_BYTES = bytes(set("".join(_STEMS).encode()))
_LABEL = re.compile(LABEL)
_BARE = re.compile(rf"\W*({_SUM}|{_MEAN}|{_OTHER})\W*")
_WORD = re.compile(rf"\b(?:{_SUM}|all|{_MEAN}|{_OTHER})\b", re.IGNORECASE)
_AVERAGE = re.compile(rf"\b(?:{_MEAN})\b")
_STATISTIC = re.compile(
    rf"\W*(?:{_OTHER}|n|s\.?d|s\.?e\.?m?|cv|iqr|q[13]|\d\d%|var|variance|range|mode"
    r"|(?:st|std|standard)\.? ?(?:dev|deviation|err|error))\W*"
)
_COUNTING = re.compile(r"count|rows|records|trailer")
_HOURS = re.compile(r"(\d{1,9}):(\d\d)(?::(\d\d))?")
_AMOUNT = re.compile(r"[^\d.,]{0,24}?(\d[\d.,' \xa0\u202f]{0,40}|[.,]\d{1,20})[^\d.,]{0,6}")
_WAITING_CELLS = 2_000_000
_MOST_STARTS = 64

Floats = NDArray[np.float64]
Portion = Sequence[Row] | list[pa.Array]


class SumsNeeded(Exception):
    """A large file has a row that may be a total, and must be read again with its sums kept."""


def is_label(cell: str) -> bool:
    return len(cell) < 100 and _LABEL.match(cell.lower()) is not None


def labels_among(cells: Sequence[str]) -> set[str]:
    """Pick the labels from many cells, of which few are asked one by one."""
    text = "\n".join(cells).lower()
    words = [word for word in _stems_without(_STEM_BYTES.translate(None, text.encode(errors="ignore"))) if word in text]
    return {cell for word in words for cell in cells if word in cell.lower() and is_label(cell)}


@lru_cache(1024)
def _stems_without(absent: bytes) -> list[str]:
    """List the stems that need none of these bytes."""
    return list(compress(_STEMS, map(set(absent).isdisjoint, map(str.encode, _STEMS))))


def is_bare_label(cell: str) -> bool:
    return len(cell) < 100 and _BARE.fullmatch(cell.lower()) is not None


def is_sum_label(cell: str) -> bool:
    return re.search(_SUM, cell.lower()) is not None


def is_mean_label(cell: str) -> bool:
    return is_bare_label(cell) and _AVERAGE.search(cell.lower()) is not None


def is_statistic(cell: str) -> bool:
    """Test for a word such as `SD` or `N`, which labels a summary only where it follows a mean."""
    return len(cell) < 100 and _STATISTIC.fullmatch(cell.lower()) is not None


def is_checkable(label: str) -> bool:
    """Test whether a label promises a sum, a mean or a count, which the rows above can bear out."""
    return word_of(label).lower() not in _EXTREMES.split("|")


def word_of(label: str) -> str:
    """Cut a label down to its word for a total, since the rest is a value."""
    return found[0] if (found := _WORD.search(label)) else ""


class Sums:
    """The running sums of a table's number columns, under both decimal marks. They are added up only on demand."""

    def __init__(self, columns: Callable[[], list[int]], keep: bool) -> None:
        self._find_columns, self._keep = columns, keep
        self._waiting: list[list[Row | pa.Array]] | None = []
        self._cells = self._rows = 0
        # For each mark and column: the sum, the count of numbers, and the count of those that are not zero.
        self._sums: Floats = np.zeros((3, 2, 1))
        self._largest: Floats = np.zeros((2, 1))
        self._starts = [(0, self._sums)]
        """The rows and sums so far, at each place where a group of rows may have begun."""

    @cached_property
    def _columns(self) -> list[int]:
        return self._find_columns()

    def add(self, portion: Portion) -> None:
        """Add rows, or columns of equal length. An empty portion marks the start of a group."""
        if self._waiting is None:
            return
        last = self._waiting[-1] if self._waiting else None
        if portion and last and not isinstance(last[0], pa.Array) and not isinstance(portion[0], pa.Array):
            last.extend(portion)
        else:
            self._waiting.append(list(portion))
        self._cells += len(portion) * len(portion[0]) if portion else 1
        if self._cells > _WAITING_CELLS:
            if self._keep:
                self._catch_up()
            else:
                self._waiting = None

    def start_group(self) -> None:
        self.add([])

    def is_total(self, row: Row, label: str, after: int, lone_row: bool = False, is_likely: bool = False) -> bool:
        """Test whether a row's numbers, right of the place `after`, sum up a group of rows that ends above it.

        With `lone_row` one row is such a group. Most numbers must agree, or only one if the row `is_likely` a total.
        """
        cells = [row[at] if after < at < len(row) else "" for at in self._columns]
        written = np.array([_amount(cell) for cell in cells]).reshape(-1, 4).T
        values, units, label = written[:2], written[2:], label.lower()
        given = ~np.isnan(values[0])
        if not given.any():
            return False
        self._keep = True
        self._catch_up()
        for place, (first, before) in reversed(list(enumerate(self._starts))):
            rows, (sums, counts, addends) = self._rows - first, self._sums - before
            counted = (values[0] == rows) & (rows > 0)
            if _COUNTING.search(label) and counted[given].all():
                return True
            wanted = sums / np.maximum(counts, 1) if _AVERAGE.search(label) else sums
            # Each addend may have been rounded, as may the total.
            slack = np.minimum(units * (np.sqrt(counts) + 1) / 2, np.abs(values) * np.where(units < 1, 0.01, 0.002))
            slack = (slack if wanted is sums else units / 2) + np.abs(values) * 1e-11
            close = np.abs(wanted - values) <= slack
            proofs = (close & (addends > (0 if lone_row else 1))).any(axis=0).sum()
            others = given & ~close.any(axis=0) & ~counted
            # A total has rates and averages too, which are no larger than those above.
            are_rates = bool((np.abs(values) <= self._largest).any(axis=0)[others].all())
            is_distinct = (close & (addends > 2) & (np.abs(values) >= 20 * units)).any()
            if proofs > others.sum() or (is_likely and is_distinct and (are_rates or proofs > 1)):
                del self._starts[place + 1 :]
                return True
        return False

    def exceeds(self, row: Row) -> bool:
        """Test whether one of a row's numbers is larger than all above it, after `is_total` has denied it."""
        return bool((self._numbers(row) > self._largest).all(axis=0).any())

    def outweighs(self, row: Row) -> bool:
        """Test whether one of a row's numbers is larger than the sum so far, after `is_total` has denied it."""
        return bool(((self._numbers(row) > self._sums[0]) & (self._sums[0] > 0)).all(axis=0).any())

    def _numbers(self, row: Row) -> Floats:
        return np.array([_amount(row[at] if at < len(row) else "")[:2] for at in self._columns]).reshape(-1, 2).T

    def _catch_up(self) -> None:
        if self._waiting is None:
            raise SumsNeeded
        for portion in self._waiting:
            if portion:
                self._count(portion)
            elif self._starts[-1][0] != self._rows:
                self._starts.append((self._rows, self._sums))
                del self._starts[1:-_MOST_STARTS]
        self._waiting, self._cells = [], 0

    def _count(self, portion: Portion) -> None:
        columns = portion if isinstance(portion[0], pa.Array) else list(zip_longest(*portion, fillvalue=""))
        values = np.full((2, len(self._columns), len(columns[0])), nan)
        for place, at in enumerate(self._columns):
            if at < len(columns):
                values[:, place] = _amounts(columns[at])
        known = np.isfinite(values)
        values[~known] = 0
        self._sums = self._sums + np.array([values.sum(axis=2), known.sum(axis=2), (values != 0).sum(axis=2)])
        self._largest = np.maximum(self._largest, np.abs(values).max(axis=2))
        self._rows += len(columns[0])


def is_amount(cell: str) -> bool:
    return kind(cell) != "blank" and not np.isnan(_amount(cell)[0])


def is_telling(cell: str) -> bool:
    """Test whether a number has digits enough that it hardly equals a sum by chance."""
    value, _, unit, _ = _amount(cell)
    return abs(value) >= 20 * unit


def _amounts(column: "Sequence[str] | pa.Array") -> Floats:
    """Read a column under both decimal marks."""
    if not isinstance(column, pa.Array):
        return np.array([_amount(cell)[:2] for cell in column]).T
    if pc.all(pc.match_substring_regex(column, r"^(?:-?\d{1,18}(?:\.(?:\d\d?|\d{4,20}))?)?$")).as_py():
        numbers = pc.cast(pc.if_else(pc.equal(column, ""), None, column), pa.float64())
        return np.array([numbers.to_numpy(zero_copy_only=False)] * 2)
    encoded = column.dictionary_encode()
    return _amounts(encoded.dictionary.to_pylist())[:, encoded.indices.to_numpy()]


@lru_cache(1024)
def _amount(cell: str) -> tuple[float, float, float, float]:
    """Read a number with a decimal point and with a decimal comma, and give the unit of its last digit in each."""
    cell = cell.strip()
    if hours := _HOURS.fullmatch(cell):
        seconds = int(hours[1]) * 3600 + int(hours[2]) * 60 + int(hours[3] or 0)
        return seconds, seconds, 1, 1
    if not (found := _AMOUNT.fullmatch(cell)):
        return (float(cell), float(cell), 0, 0) if re.fullmatch(r"-?\d\.?\d*[eE][-+]?\d\d?", cell) else (nan,) * 4
    sign = -1 if re.search(r"[-−(]", cell) else 1
    digits = re.sub(r"[^\d.,]", "", found[1])
    *whole, last = re.split(r"[.,]", digits)
    plain, unit = sign * float("".join([*whole, last])), 10.0 ** -len(last)
    mark = digits[-len(last) - 1] if whole else ""
    if not mark or digits.count(mark) > 1:
        return plain, plain, 1, 1
    point, comma = (unit if each == mark or len(last) != 3 or len(whole) > 1 else 1 for each in ".,")
    return plain * point, plain * comma, point, comma
