"""Profile one column, whose values may arrive in several Arrow types."""

from collections.abc import Iterable

import pyarrow as pa

from kg.ingest.profile.centuries import century_of
from kg.ingest.profile.dates import OPEN_CENTURY, OPEN_YEAR, ORDERS
from kg.ingest.profile.durations import MONTHS
from kg.ingest.profile.numbers import MARKS, TRUTH_WORDS
from kg.ingest.profile.outlines import outline
from kg.ingest.profile.statistics import CountedColumn, frequent_values, measure
from kg.ingest.profile.value_counts import AS_IS, Budget, Strings, ValueCounter, close_counters
from kg.ingest.profile.value_range import ValueRange, widen
from kg.ingest.profile.values import datatype_of
from kg.model.reading import Column, ReadOptions
from kg.values.cells import STRING, Cells, as_array
from kg.values.conventions import truth_mark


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
        self.counted: CountedColumn | None = None
        """After `finish`: the column with its values, if it is to be given to `measure`."""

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
        counter = self.counters.get(STRING)
        fitting = [name for name in counter.held if name != AS_IS] if counter else []
        mark, is_proven = self.truth_words()
        return [] if mark and not is_proven and mark not in self.options.truths else fitting

    def truth_words(self) -> tuple[str | None, bool]:
        """Mark a column of words such as `yes` and `no`, and tell whether it has both. NO alone may be Norway."""
        counter = self.counters.get(STRING)
        word = next(iter(counter.held), "") if counter else ""
        if not counter or word not in TRUTH_WORDS or word == "true":
            return None, False
        value_range = counter.summaries[word].value_range
        return truth_mark(self.name, word), value_range.low != value_range.high

    def notations_differ(self) -> bool:
        """Tell whether its several notations give some string different values."""
        return self.counters[STRING].differs

    def finish(self, rows: int, notation: str, budget: Budget, is_guess: bool) -> Column:
        """Build the column, reading its strings in the given notation. Dates that are guessed get no range."""
        chosen = self._choose(notation)
        summary, runs, histograms, distributions = None, [], [], []
        for counter, name in chosen.items():
            own = counter.summary(name, budget)
            summary = summary.merge(own, budget.hashes) if summary else own
            runs.append(counter.held[name])
            if name in counter.evicted:
                histograms.append(counter.evicted[name])
            if name in counter.distributions:
                distributions.append(counter.distributions[name])
        if summary:
            value_range = summary.value_range
            if len(chosen) > 1 and value_range.datatype == "string":
                self.assumed.add("mixed")
            for kind in summary.assumed:
                self.assumed.add(notation if kind == "order" else kind)
        else:
            value_range = widen([ValueRange(datatype_of(kind)) for kind in self.types] or [ValueRange("string")])
        assumed = self.assumed
        self.has_guessed_dates = (is_guess and notation in ORDERS) or OPEN_CENTURY in assumed or OPEN_YEAR in assumed
        column = Column(
            name=self.name, datatype=value_range.datatype, unit=value_range.symbol, symbol=value_range.symbol
        )
        if column.datatype == "string" and self.counters:
            column.is_all_null = all(counter.typeless for counter in self.counters.values())
        if not self.options.statistics:
            return column
        # The leaves of a list have a cell per element rather than per row.
        column.nulls = (self.cells if "[]" in self.name else max(rows, self.cells)) - self.present
        is_open = column.datatype != "string" and (self.has_guessed_dates or MONTHS in assumed)
        if not summary:
            column.distinct = 0
        elif self._is_pooled:
            outline(column, runs[0], value_range, self.options, is_open)
            if self.strings == "text" and column.datatype == "string" and self.options.values:
                # A frequent total is remarked on.
                column.frequent = frequent_values(runs, value_range, column.distinct or 0, self.present)
        else:
            self.counted = CountedColumn(column, runs, summary, self.present, is_open, histograms, distributions)
        return column

    def _choose(self, notation: str) -> dict[ValueCounter, str]:
        """Pick each counter's notation. In a typed column, count spellings of null as nulls."""
        chosen = dict.fromkeys(self.counters.values(), AS_IS)
        if text := self.counters.get(STRING):
            del chosen[text]
            value_ranges = [counter.summaries[AS_IS].value_range for counter in chosen] if chosen else []
            if notation != AS_IS:
                value_ranges.append(text.summaries[notation].value_range)
            if value_ranges and (notation != AS_IS or text.typeless) and widen(value_ranges).datatype != "string":
                self.present -= text.blanks + text.spelled_nulls
                if text.spelled_nulls:
                    self.assumed.add("nulls")
                if not text.typeless:
                    chosen[text] = notation
            else:
                if notation in MARKS and value_ranges[-1].datatype == "string":
                    self.assumed.add("currencies")
                self.present -= text.blanks if self.strings == "text" else 0
                if text.held:
                    chosen[text] = AS_IS
        return chosen


def count_columns(columns: Iterable[ColumnProfiler], budget: Budget) -> None:
    for counter in (counter for column in columns for counter in column.counters.values()):
        counter.count(budget)


def close_columns(columns: Iterable[ColumnProfiler], budget: Budget) -> None:
    close_counters([counter for column in columns for counter in column.counters.values()], budget)


def profile_counts(name: str, counts: dict[str | None, int], options: ReadOptions) -> Column:
    """Profile a column that holds each text the given number of times."""
    profiler, budget = ColumnProfiler(name, options, "text"), Budget.shared_by(1)
    texts = {text: count for text, count in counts.items() if text is not None}
    # A value with no rows, or with rows that nobody counted, still tells the type.
    if texts := {text: count for text, count in texts.items() if count} or texts:
        counter = profiler.counters[STRING] = ValueCounter("text", options.statistics, profiler.century)
        counter.start_from(texts)
        close_columns([profiler], budget)
    profiler.present = sum(texts.values())
    fitting = profiler.notations() or [AS_IS]
    wanted = (options.decimal, "month first" if options.day_first is False else None)
    notation = next((each for each in fitting if each in wanted), fitting[0])
    is_guess = len(fitting) > 1 and profiler.notations_differ() and options.day_first is None
    column = profiler.finish(sum(counts.values()), notation, budget, is_guess)
    measure([profiler.counted] if profiler.counted else [], options)
    return column
