"""Watches a table's numbers: its rows, and each column's share of nulls and scale of values."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import proxy

from kg.api.anomalies import AnomalyKind
from kg.infer.measures.anomalies.baseline import KEPT_SCORE, LEAST_HISTORY, Baseline, Range
from kg.infer.measures.anomalies.findings import Finding
from kg.infer.measures.anomalies.history import Arrival, History
from kg.infer.measures.anomalies.periods import weekday
from kg.values.amounts import counted
from kg.values.words import words_of

_FEW_ROWS = 3
"""Is added before rows are compared by their ratio, so that one row more is no news in a table of two."""
_LEAST_GROWTH, _LEAST_NULLS, _LEAST_RESCALING = math.log(1.3), 0.05, math.log(1.5)
_SAMPLING_WIDTHS = 6
_ZERO, _HUGE = 1e-9, 1e300
_NUMBERS = ("integer", "decimal", "double")
_CALENDAR = frozenset(("day", "dow", "doy", "dom", "weekday", "week", "month", "quarter", "hour", "minute"))
_CALENDAR |= {"dayofweek", "dayofyear", "dayofmonth"}
_DAYS_A_YEAR = 366


class Band(NamedTuple):
    expected: float
    low: float
    high: float


class Figure:
    """One number of each arrival. It is compared on a scale where its noise is the same at any size."""

    kind: AnomalyKind
    least_change = 0.0
    """How far it must lie from the arrival before it to be looked at. That spares reading the others."""

    def __init__(self, history: History, column: str | None = None) -> None:
        self.history, self.column = history, column

    def value(self, arrival: Arrival) -> float | None:
        raise NotImplementedError

    def floor(self, arrival: Arrival, expected: float) -> float:
        return self.least_change

    def season(self, arrival: Arrival) -> Hashable:
        return grain.season(arrival.period) if (grain := self.history.grain) else weekday(arrival.arrived or 0)

    def scaled(self, value: float) -> float:
        return value

    def unscaled(self, number: float) -> float:
        return number

    def words(self, band: Band, value: float) -> tuple[str, str]:
        """Say what was expected and what was found."""
        raise NotImplementedError

    def band(self, at: int) -> Band | None:
        """Return the range that scores under 1, or `None` while there is too little history."""
        positions, baseline = self._baseline
        found = baseline.range(positions[at]) if at in positions and self.is_ripe(at) else None
        return found and self._band(found)

    def is_ripe(self, at: int) -> bool:
        return at >= LEAST_HISTORY

    def score(self, at: int) -> float:
        """Score the beginning of a departure, and give 0 for all else."""
        arrivals, sensitivity = self.history.arrivals, self.history.sensitivity
        if not self.is_ripe(at) or (value := self.value(arrivals[at])) is None:
            return 0
        if self.least_change and (before := self.value(arrivals[at - 1])) is not None:
            change = abs(self.scaled(value) - self.scaled(before))
            if change * sensitivity < KEPT_SCORE * self.floor(arrivals[at], before):
                return 0
        positions, baseline = self._baseline
        return baseline.onset(positions[at])

    def finding(self, at: int, score: float) -> Finding | None:
        arrival = self.history.arrivals[at]
        if not score or (band := self.band(at)) is None or (value := self.value(arrival)) is None:
            return None
        found = Finding.at(arrival, self.kind, score, value, *self.words(band, value))
        found.column, found.bounds = self.column, (band.low, band.high)
        return found

    def _band(self, found: Range) -> Band:
        return Band(*map(self.unscaled, (found.expected, found.low, found.high)))

    @cached_property
    def _baseline(self) -> tuple[dict[int, int], Baseline]:
        grain, arrivals = self.history.grain, self.history.arrivals
        values = {at: value for at, each in enumerate(arrivals) if (value := self.value(each)) is not None}
        known = [arrivals[at] for at in values]
        figure = proxy(self)  # a reference cycle would keep the Transaction in memory
        baseline = Baseline(
            list(map(self.scaled, values.values())),
            list(map(self.season, known)),
            grain.cycle if grain else 7,
            lambda at, expected: figure.floor(known[at], expected),
            self.history.sensitivity,
        )
        return {at: place for place, at in enumerate(values)}, baseline


class Rows(Figure):
    kind = "volume"

    def value(self, arrival: Arrival) -> float | None:
        return arrival.rows

    def is_ripe(self, at: int) -> bool:
        return at >= LEAST_HISTORY and self.history.spans_a_week(at)

    def floor(self, arrival: Arrival, expected: float) -> float:
        return _LEAST_GROWTH

    def scaled(self, value: float) -> float:
        return math.log(value + _FEW_ROWS)

    def unscaled(self, number: float) -> float:
        return max(math.exp(min(number, 50)) - _FEW_ROWS, 0)

    def words(self, band: Band, value: float) -> tuple[str, str]:
        return f"{math.ceil(band.low):,} to {counted(int(band.high), 'row')}", counted(int(value), "row")


class Nulls(Figure):
    kind, least_change = "nulls", _LEAST_NULLS

    def value(self, arrival: Arrival) -> float | None:
        record = arrival.columns.get(self.column or "")
        if record is None or record.nulls is None or not arrival.rows or "[]" in (self.column or ""):
            return None
        return self.unscaled(record.nulls / arrival.rows)

    def floor(self, arrival: Arrival, expected: float) -> float:
        """Allow for what chance does to a share of so many rows."""
        rows, share = arrival.rows or 1, self.unscaled(expected)
        chance = _SAMPLING_WIDTHS * math.sqrt(max(share * (1 - share), 0.5 / rows) / rows)
        return min(max(_LEAST_NULLS, chance), 0.9)

    def unscaled(self, number: float) -> float:
        return min(max(number, 0), 1)

    def words(self, band: Band, value: float) -> tuple[str, str]:
        return f"{band.low:.0%} to {band.high:.0%} null", f"{value:.0%} null"


class Extreme(Figure):
    """The largest size of a column's numbers, whatever their sign."""

    kind, least_change, noun = "values", _LEAST_RESCALING, "a largest size"

    def value(self, arrival: Arrival) -> float | None:
        record = arrival.columns.get(self.column or "")
        if record is None or record.datatype not in _NUMBERS:
            return None
        try:
            size = max(abs(float(record.minimum or "")), abs(float(record.maximum or "")))
        except ValueError:
            return None
        # A small number that a whole partition shares is its day or its month, and starts again.
        is_counter = record.minimum == record.maximum and record.datatype == "integer" and 0 < size <= _DAYS_A_YEAR
        return None if is_counter or not size < _HUGE else size

    def scaled(self, value: float) -> float:
        return math.log(max(value, _ZERO))

    def unscaled(self, number: float) -> float:
        return 0 if number <= math.log(_ZERO) else math.exp(min(number, math.log(_HUGE)))

    def words(self, band: Band, value: float) -> tuple[str, str]:
        return f"{self.noun} of {_number(band.low)} to {_number(band.high)}", f"{self.noun} of {_number(value)}"


class Mean(Extreme):
    noun = "a mean size"

    def value(self, arrival: Arrival) -> float | None:
        mean = None if super().value(arrival) is None else arrival.columns[self.column or ""].mean
        return None if mean is None else abs(mean)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.3g}"


class Figures:
    """The figures of one table."""

    def __init__(self, history: History) -> None:
        self._history, self.rows = history, Rows(history)
        self._columns: dict[str, tuple[Nulls, Extreme | None, Mean]] = {}

    def findings(self, at: int) -> Iterator[Finding | None]:
        yield self.rows.finding(at, self.rows.score(at))
        for name in self._history.arrivals[at].columns if at >= LEAST_HISTORY else ():
            nulls, extreme, mean = self._of(name)
            yield nulls.finding(at, nulls.score(at))
            if extreme and self._has_enough(at, name):
                yield self._rescaling(at, extreme, mean)

    def value_like(self, kind: str, column: str | None) -> Callable[[Arrival], float | None]:
        """Return the reader of the figure that a finding in a version has as its value."""
        figure = self.rows if column is None else self._of(column)[kind == "values"]
        return figure.value if figure else lambda _: None

    def _rescaling(self, at: int, extreme: Extreme, mean: Mean) -> Finding | None:
        """Another unit moves the mean and the extreme alike. One outlier, or a mean that is near 0, moves only one."""
        if mean.value(self._history.arrivals[at]) is None:
            return extreme.finding(at, extreme.score(at))
        if not (score := mean.score(at)) or score * (other := extreme.score(at)) <= 0:
            return None
        return mean.finding(at, min(abs(score), abs(other)))

    def _has_enough(self, at: int, name: str) -> bool:
        """Tell whether a column has not shrunk to a few values, whose scale is chance."""
        now, before = (each.filled(name) for each in (self._history.arrivals[at], self._history.arrivals[at - 1]))
        return now >= min(LEAST_HISTORY, before / 2)

    def _of(self, name: str) -> tuple[Nulls, Extreme | None, Mean]:
        if name not in self._columns:
            is_cyclic = not _CALENDAR.isdisjoint(words := words_of(name)) and "per" not in words
            extreme = None if is_cyclic else Extreme(self._history, name)
            self._columns[name] = Nulls(self._history, name), extreme, Mean(self._history, name)
        return self._columns[name]
