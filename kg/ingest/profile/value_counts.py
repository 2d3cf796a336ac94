"""Count the values of one column and one Arrow type in bounded memory.

A counter holds distinct values with their counts, and parses them only when it exceeds its budget or is closed. It
then summarises them under every notation that has fitted so far, so the last row can still change the type.
"""

from collections import defaultdict
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kg.ingest.profile.centuries import Century
from kg.ingest.profile.dates import read_dates
from kg.ingest.profile.distribution import Distribution
from kg.ingest.profile.durations import read_times_or_durations
from kg.ingest.profile.histogram import CHARTED, Histogram
from kg.ingest.profile.numbers import read_booleans, read_numbers
from kg.ingest.profile.value_range import NUMBERS, ValueRange, widen
from kg.ingest.profile.values import Values, from_arrow, hash_together
from kg.values.cells import STRING, Cells, as_array, decoded, value_counts
from kg.values.hashing import Hashes
from kg.values.sketch import Sketch, sorted_set

_ALL = 1 << 64
Strings = Literal["text", "dates", "opaque"]
Counts = NDArray[Any]

AS_IS = "as is"
"""The notation in which a value is what its Arrow type says."""

_NULL_WORDS = ("na", "n/a", "n.a.", "#n/a", "<na>", "null", "(null)", "none", "nil", "nan", "missing")
_NULL_SIGNS = ("", "-", "--", "---", "–", "—", ".", "..", "...", "?", "\\N", "NaN", "NaT")
_ZERO_DATES = ("0000-00-00", "0000-00-00 00:00:00")
_SHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?")
NULL_SPELLINGS = frozenset(
    (
        *_NULL_SIGNS,
        *_ZERO_DATES,
        *_SHEET_ERRORS,
        *(case(word) for word in _NULL_WORDS for case in (str.lower, str.upper, str.title)),
    )
)
_BLANK = frozenset({""})
_NO_COUNTS: Counts = np.empty(0, np.int64)


class Summary(NamedTuple):
    """Keeps the range of some values, and all their hashes below `ceiling`. Seeing a value twice changes nothing."""

    value_range: ValueRange
    assumed: frozenset[str]
    hashes: Hashes
    ceiling: int = _ALL

    @classmethod
    def of(cls, values: Values, statistics: bool) -> "Summary":
        return cls(
            values.value_range(), values.assumed, sorted_set(values.hashes()) if statistics else np.empty(0, "u8")
        )

    def merge(self, other: "Summary", budget: int) -> "Summary":
        """Combine two summaries, keeping at most `budget` hashes."""
        ceiling = min(self.ceiling, other.ceiling)
        parts = [part.hashes[: part.hashes.searchsorted(np.uint64(ceiling - 1), "right")] for part in (self, other)]
        hashes = sorted_set(np.concatenate(parts))
        if len(hashes) > budget:
            hashes, ceiling = hashes[:budget], int(hashes[budget])
        return Summary(widen([self.value_range, other.value_range]), self.assumed | other.assumed, hashes, ceiling)

    def distinct(self) -> int:
        return round(len(self.hashes) * _ALL / self.ceiling)

    def sketch(self, size: int) -> Sketch:
        return Sketch.from_sorted(self.hashes, self.ceiling, size)


class Budget(NamedTuple):
    """Limits how many values, bytes and hashes one column may hold."""

    values: int
    size: int
    hashes: int

    @classmethod
    def shared_by(cls, columns: int) -> "Budget":
        share = max(columns, 16)
        return cls(max(2**20 // share, 256), 2**26 // share, max(8_000_000 // share, 1024))


class Counted(NamedTuple):
    """Values with the number of times that each occurred."""

    values: Values
    counts: Counts


class ValueCounter:
    def __init__(self, strings: Strings, statistics: bool, century: Century) -> None:
        self.strings = strings
        self.century = century
        self.statistics = statistics
        self.pending: list[pa.Array | Cells] = []
        self.summaries: dict[str, Summary] = {}
        """By notation, for those that fit every value so far."""
        self.held: dict[str, Counted] = {}
        """By notation, once closed: all distinct values if few, else the most frequent and a uniform sample."""
        self.evicted: dict[str, Histogram] = {}
        """By notation, where the numbers or dates lay that are held no more."""
        self.distributions: dict[str, Distribution] = defaultdict(Distribution)
        """By notation, the numbers that are held no more."""
        self.blanks = 0
        self.spelled_nulls = 0
        """Cells such as N/A, which are nulls unless the column is one of strings."""
        self.typeless = True
        """Whether every cell so far could be a null."""
        self.differs = False
        """Whether two notations have given some cell different values."""
        self._distinct: pa.Array | Cells | None = None
        self._counts = _NO_COUNTS

    def start_from(self, counts: dict[str, int]) -> None:
        """Begin with strings that are already counted."""
        self._distinct, self._counts = Cells(list(counts)), np.array(list(counts.values()), np.int64)

    def count(self, budget: Budget) -> None:
        """Count the pending arrays, and evict values if the budget is exceeded."""
        self.count_pending()
        if self._distinct is not None and (len(self._distinct) > budget.values or self._distinct.nbytes > budget.size):
            self._spill(as_array(self._distinct), budget)

    def close(self) -> dict[str, Counted]:
        """Parse the held values, and return the readings that are to be summarised now."""
        self.count_pending()
        if self._distinct is not None:
            self.held, _ = self._read(self._distinct)
        # Where a typed notation fits, the summary as strings is rarely wanted, so it waits for `summary`.
        return {name: each for name, each in self.held.items() if name != AS_IS} or self.held

    def summary(self, notation: str, budget: Budget) -> Summary:
        """Return the summary of a closed counter under one of the notations in `held`."""
        if notation == AS_IS and len(self.held) > 1:
            self.summarise({AS_IS: self.held[AS_IS]}, budget)
        return self.summaries[notation]

    def count_pending(self) -> None:
        if not self.pending:
            return
        arrays = self.pending if self._distinct is None else [self._distinct, *self.pending]
        self.pending = []
        distinct, counts = value_counts(arrays)
        # Values are listed by first appearance, so those that were held keep their places.
        if len(self._counts):
            counts[: len(self._counts)] += self._counts - 1
        self._distinct, self._counts = distinct, counts

    def _read(self, distinct: pa.Array | Cells) -> tuple[dict[str, Counted], NDArray[np.bool_] | None]:
        """Parse the held values under each notation that still fits, and mark those that could be nulls."""
        if distinct.type != STRING:
            self.typeless = False
            return {AS_IS: Counted(from_arrow(distinct), self._counts)}, None
        written = decoded(distinct)
        if self.strings == "opaque":
            self.typeless = False
            return {AS_IS: Counted(Values("string", written), self._counts)}, None
        cells = written.trimmed()
        strings = Counted(Values("string", cells if self.strings == "text" else written), self._counts)
        counts, nullable = self._counts, cells.among(NULL_SPELLINGS)
        if nullable is not None:
            blank = cells.among(_BLANK)
            self.blanks = 0 if blank is None else int(counts[blank].sum())
            self.spelled_nulls = int(counts[nullable].sum()) - self.blanks
            if blank is not None and self.strings == "text":
                strings = Counted(Values("string", cells.where(~blank)), counts[~blank])
            cells, counts = cells.where(~nullable), counts[~nullable]
        readings = {notation: Counted(values, counts) for notation, values in self._typed(cells).items()}
        if len(strings.counts):
            readings[AS_IS] = strings
        return readings, nullable

    def _parse(self, cells: Cells) -> dict[str, Values]:
        is_text = self.strings == "text"
        return (
            (read_numbers(cells) if is_text else None)
            or read_dates(cells, self.century)
            or read_times_or_durations(cells)
            or (read_booleans(cells) if is_text else {})
        )

    def _typed(self, cells: Cells) -> dict[str, Values]:
        if not len(cells) or (not self.typeless and len(self.summaries) == 1):
            return {}
        readings = self._parse(cells)
        if not self.typeless:
            readings = {notation: values for notation, values in readings.items() if notation in self.summaries}
        self.typeless = False
        self.differs |= len(readings) > 1 and len(set(readings.values())) > 1
        if self.summaries:
            self.summaries = {name: each for name, each in self.summaries.items() if name in readings or name == AS_IS}
        return readings

    def summarise(self, readings: dict[str, Counted], budget: Budget) -> None:
        done: dict[tuple[int, int], tuple[Summary | None, Summary]] = {}
        for notation, (values, _) in readings.items():
            before = self.summaries.get(notation)
            # Notations that have agreed on every value share one summary.
            if (key := (id(before), id(values))) not in done:
                fresh = Summary.of(values, self.statistics)
                done[key] = before, before.merge(fresh, budget.hashes) if before else fresh
            self.summaries[notation] = done[key][1]

    def _spill(self, distinct: pa.Array, budget: Budget) -> None:
        """Summarise the held values, then keep the most frequent, those of least hash and the spellings of null."""
        readings, nullable = self._read(distinct)
        self.summarise(readings, budget)
        size = max(1, min(budget.values, budget.size * len(distinct) // distinct.nbytes, len(distinct)) // 16)
        as_is = readings.get(AS_IS)
        whole = as_is is not None and len(as_is.counts) == len(distinct)
        hashes = as_is.values.hashes() if as_is and whole else Values("string", decoded(distinct).trimmed()).hashes()
        keep = np.zeros(len(distinct), np.bool_) if nullable is None else nullable.copy()
        others = (~keep).nonzero()[0]
        if len(others):
            size = min(size, len(others))
            keep[others[np.argpartition(hashes[others], size - 1)[:size]]] = True
            repeated = others[self._counts[others] > 1]
            keep[repeated[np.argsort(-self._counts[repeated])[:size]]] = True
        gone = ~keep[others] if nullable is not None else ~keep
        for notation, (values, counts) in readings.items():
            if values.datatype in CHARTED:
                self.evicted.setdefault(notation, Histogram()).add(values.data[gone], counts[gone], values.tick)
            if values.datatype in NUMBERS:
                self.distributions[notation].add(values.data[gone], counts[gone])
                self.distributions[notation].shrink()
        self._distinct, self._counts = distinct.filter(keep), self._counts[keep]


def close_counters(counters: list[ValueCounter], budget: Budget) -> None:
    """Count, parse and summarise the last values. Each step is taken for all counters, which keeps its code cached."""
    for counter in counters:
        counter.count_pending()
    closed = {counter: counter.close() for counter in counters}
    hash_together(run.values for counter, runs in closed.items() if counter.statistics for run in runs.values())
    for counter, readings in closed.items():
        counter.summarise(readings, budget)
