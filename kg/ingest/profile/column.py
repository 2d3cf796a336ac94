"""Profile one column, whose values may arrive in several Arrow types."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pyarrow as pa

from kg.ingest.profile.centuries import century_of
from kg.ingest.profile.dates import OPEN_CENTURY, OPEN_YEAR, ORDERS
from kg.ingest.profile.distribution import Distribution
from kg.ingest.profile.durations import MONTHS
from kg.ingest.profile.histogram import CHARTED, Histogram
from kg.ingest.profile.numbers import MARKS, TRUTH_WORDS
from kg.ingest.profile.outlines import outline
from kg.ingest.profile.samples import column_term_hashes, long_texts_of, sample_of
from kg.ingest.profile.value_counts import (
    AS_IS,
    Budget,
    Counted,
    Counts,
    Strings,
    Summary,
    ValueCounter,
    close_counters,
)
from kg.ingest.profile.value_range import FREQUENT_VALUES, NUMBERS, ValueRange, most_frequent, widen
from kg.ingest.profile.values import datatype_of
from kg.model.reading import Column, ReadOptions, Spread
from kg.values.cells import Cells, as_array
from kg.values.conventions import truth_mark
from kg.values.hashing import Hashes
from kg.values.long_texts import is_long_text
from kg.values.sketch import size_for


class ColumnProfiler:
    def __init__(self, name: str, options: ReadOptions, strings: Strings) -> None:
        self.name = name
        self.options = options
        self.strings = strings
        self.century = century_of(name, options)
        self.types: set[pa.DataType] = set()
        self.counters: dict[pa.DataType, ValueCounter] = {}
        self.cells = 0
        self.present = 0
        self.assumed: set[str] = set()
        self.has_guessed_dates = False
        self._is_pooled = False
        self._evicted: list[Histogram] = []
        self._distribution = Distribution()
        self.counted: list[Counted] = []
        """After `finish`: the distinct values with their counts, one run per Arrow type; see `ValueCounter.held`."""

    def add(self, array: pa.Array | Cells) -> None:
        kind = array.type
        self.cells += (size := len(array))
        if present := size - array.null_count:
            array = as_array(array).drop_null() if present < size else array
            self.present += present
            if (counter := self.counters.get(kind)) is None:
                counter = self.counters[kind] = ValueCounter(self.strings, self.options.statistics, self.century)
            # Python strings take several times the room that they are counted with, so only a first piece stays so.
            counter.pending.append(array if self.cells == size else as_array(array))
        elif kind != pa.null():
            self.types.add(kind)

    def pool(self) -> None:
        """Leave the measuring to `pool_values`, unless the values have several types. Call this before any count."""
        if len(self.counters) == 1:
            self._is_pooled, next(iter(self.counters.values())).statistics = True, False

    def notations(self) -> list[str]:
        """List the notations in which all the strings of this closed column are typed values."""
        counter = self.counters.get(pa.string())
        fitting = [name for name in counter.held if name != AS_IS] if counter else []
        mark, is_proven = self.truth_words()
        return [] if mark and not is_proven and mark not in self.options.truths else fitting

    def truth_words(self) -> tuple[str | None, bool]:
        """Mark a column of words such as `yes` and `no`, and tell whether it has both. NO alone may be Norway."""
        counter = self.counters.get(pa.string())
        word = next((name for name in counter.held if name != AS_IS), "") if counter else ""
        if not counter or word not in TRUTH_WORDS or word == "true":
            return None, False
        value_range = counter.summaries[word].value_range
        return truth_mark(self.name, word), value_range.low != value_range.high

    def notations_differ(self) -> bool:
        """Tell whether its several notations give some string different values."""
        return self.counters[pa.string()].differs

    def finish(self, rows: int, notation: str, budget: Budget, is_guess: bool) -> Column:
        """Build the column, reading its strings in the given notation. Dates that are guessed get no range."""
        summaries = self._choose(notation, budget)
        if summaries:
            summary = reduce(lambda one, other: one.merge(other, budget.hashes), summaries)
            value_range = summary.value_range
            self.assumed |= {notation if kind == "order" else kind for kind in summary.assumed}
        else:
            value_range = widen([ValueRange(datatype_of(kind)) for kind in self.types] or [ValueRange("string")])
        self.has_guessed_dates = (is_guess and notation in ORDERS) or bool({OPEN_CENTURY, OPEN_YEAR} & self.assumed)
        column = Column(
            name=self.name, datatype=value_range.datatype, unit=value_range.symbol, symbol=value_range.symbol
        )
        if column.datatype == "string" and self.counters:
            column.is_all_null = all(counter.typeless for counter in self.counters.values())
        if not self.options.statistics:
            return column
        # The leaves of a list have a cell per element rather than per row.
        column.nulls = (self.cells if "[]" in self.name else max(rows, self.cells)) - self.present
        is_open = column.datatype != "string" and (self.has_guessed_dates or MONTHS in self.assumed)
        if not summaries:
            column.distinct = 0
        elif self._is_pooled:
            outline(column, self.counted[0], value_range, self.options, is_open)
            if self.strings == "text" and column.datatype == "string" and self.options.values:
                column.frequent = self._frequent(value_range, column.distinct or 0)  # a frequent total is remarked on
        else:
            self.measure(column, summary, is_open)
        return column

    def measure(self, column: Column, summary: Summary, is_open: bool) -> None:
        """Give a column the statistics of the counted values."""
        value_range = summary.value_range
        column.distinct = min(summary.distinct(), self.present)
        sketch = summary.sketch(size_for(value_range.datatype, column.distinct, self.present))
        column.sketch = sketch.to_bytes(compress=not self.options.pooled)  # a pooled one is merged at once
        column.sample = sample_of(self.counted)
        column.tokens = column_term_hashes(self.counted)
        if self.options.values and not is_open:
            column.minimum, column.maximum = value_range.bounds()
            column.frequent = self._frequent(value_range, column.distinct)
            if column.datatype == "string" and is_long_text(column.sample):
                column.texts = long_texts_of(self.counted)
            column.histogram = self._histogram(value_range) if value_range.datatype in CHARTED else []
            column.spread = self._spread() if value_range.datatype in NUMBERS else None

    def _spread(self) -> Spread | None:
        for values, counts in self.counted:
            self._distribution.add(values.data, counts)
        return self._distribution.spread()

    def _histogram(self, value_range: ValueRange) -> list[int]:
        histogram = Histogram()
        for earlier in self._evicted:
            histogram.include(earlier)
        for values, counts in self.counted:
            histogram.add(values.data, counts, values.tick)
        return histogram.counts(value_range)

    def _choose(self, notation: str, budget: Budget) -> list[Summary]:
        """Pick each counter's notation and summarise it. In a typed column, count spellings of null as nulls."""
        chosen = {counter: AS_IS for kind, counter in self.counters.items() if kind != pa.string()}
        if text := self.counters.get(pa.string()):
            value_ranges = [counter.summaries[AS_IS].value_range for counter in chosen]
            if notation != AS_IS:
                value_ranges.append(text.summaries[notation].value_range)
            if value_ranges and (notation != AS_IS or text.typeless) and widen(value_ranges).datatype != "string":
                self.present -= text.blanks + text.spelled_nulls
                self.assumed |= {"nulls"} if text.spelled_nulls else set()
                chosen |= {} if text.typeless else {text: notation}
            else:
                if notation in MARKS and value_ranges[-1].datatype == "string":
                    self.assumed.add("currencies")
                self.present -= text.blanks if self.strings == "text" else 0
                chosen |= {text: AS_IS} if text.held else {}
        self.counted = [counter.held[name] for counter, name in chosen.items()]
        self._evicted = [counter.evicted[name] for counter, name in chosen.items() if name in counter.evicted]
        for counter, name in chosen.items():
            if name in counter.distributions:
                self._distribution.include(counter.distributions[name])
        summaries = [counter.summary(name, budget) for counter, name in chosen.items()]
        if len(summaries) > 1 and widen([each.value_range for each in summaries]).datatype == "string":
            self.assumed.add("mixed")
        return summaries

    def _frequent(self, value_range: ValueRange, distinct: int) -> list[tuple[str, int]]:
        runs = [run for run in self.counted if run.values.datatype != "base64Binary"]
        if distinct == self.present or not runs:
            return []
        if len(runs) == 1 and len(runs[0].counts) == distinct:
            values, counts = runs[0]
            best = _top(values.hashes(), counts)
            return most_frequent({value_range.lexical(values.key(at)): counts.item(at) for at in best})
        # Different spellings of one value count together.
        every = np.concatenate([run.values.hashes() for run in runs])
        hashes, places, groups = np.unique(every, return_index=True, return_inverse=True)
        counts = np.bincount(groups, np.concatenate([run.counts for run in runs])).astype(np.int64)
        return most_frequent(
            {_text(runs, places.item(at), value_range): counts.item(at) for at in _top(hashes, counts)}
        )


def count_columns(columns: Iterable[ColumnProfiler], budget: Budget) -> None:
    for counter in (counter for column in columns for counter in column.counters.values()):
        counter.count(budget)


def close_columns(columns: Iterable[ColumnProfiler], budget: Budget) -> None:
    close_counters([counter for column in columns for counter in column.counters.values()], budget)


def _top(hashes: Hashes, counts: Counts) -> list[int]:
    """Find the indices of the greatest counts. Ties go to the least hash, which row order cannot change."""
    repeated = (counts > 1).nonzero()[0]
    return list(repeated[np.lexsort((hashes[repeated], -counts[repeated]))[:FREQUENT_VALUES]].tolist())


def _text(runs: list[Counted], at: int, value_range: ValueRange) -> str:
    """Return the lexical form of the value at one place in several runs laid end to end."""
    values, counts = runs[0]
    if at >= len(counts):
        return _text(runs[1:], at - len(counts), value_range)
    own = ValueRange(values.datatype, zoned=values.zoned) if value_range.datatype == "string" else value_range
    return own.lexical(values.key(at))


def profile_counts(name: str, counts: dict[str | None, int], options: ReadOptions) -> Column:
    """Profile a column that holds each text the given number of times."""
    profiler, budget = ColumnProfiler(name, options, "text"), Budget.shared_by(1)
    texts = {text: count for text, count in counts.items() if text is not None}
    # A value with no rows, or with rows that nobody counted, still tells the type.
    if texts := {text: count for text, count in texts.items() if count} or texts:
        counter = profiler.counters[pa.string()] = ValueCounter("text", options.statistics, profiler.century)
        counter.start_from(texts)
        close_columns([profiler], budget)
    profiler.present = sum(texts.values())
    fitting = profiler.notations() or [AS_IS]
    wanted = (options.decimal, "month first" if options.day_first is False else None)
    notation = next((each for each in fitting if each in wanted), fitting[0])
    is_guess = len(fitting) > 1 and profiler.notations_differ() and options.day_first is None
    return profiler.finish(sum(counts.values()), notation, budget, is_guess)
