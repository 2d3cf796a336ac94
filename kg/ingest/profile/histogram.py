"""Build histograms of numbers and dates in bounded memory. Importing this does not load Arrow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.ingest.profile.value_range import DAY, ValueRange

CHARTED = frozenset({"integer", "decimal", "double", "date", "dateTime"})
_BINS = 10
_POINTS = 1024


class Histogram:
    """Collects weighted points, and merges neighbours when there are too many."""

    __slots__ = ("_runs", "_size")

    def __init__(self) -> None:
        self._runs: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._size = 0

    def add(self, data: NDArray[Any], counts: NDArray[Any], tick: int = 0) -> None:
        """Add values with their counts. `data` and `tick` are those of `Values`."""
        if self._size > _POINTS:
            self._condense()
        points = data.astype(np.float64, copy=False)
        self._runs.append((points * float(tick) if tick else points, counts))
        self._size += len(points)

    def include(self, other: "Histogram") -> None:
        for run in other._runs:
            self.add(*run)

    def add_histogram(self, value_range: ValueRange, counts: list[int]) -> None:
        """Add a finished histogram, assuming that the values of a bin lie evenly in it."""
        low, high, steps = float(value_range.low), float(value_range.high), _steps(value_range)
        if steps == len(counts):
            self.add(np.linspace(low, high, steps), np.array(counts))
        else:
            places = (np.arange(len(counts) * _BINS) + 0.5) / (len(counts) * _BINS)
            self.add(low + places * (high - low), np.repeat(counts, _BINS) / _BINS)

    def counts(self, value_range: ValueRange) -> list[int]:
        """Count the values in equal bins over the range. A range that is not finite has no bins."""
        if value_range.datatype not in CHARTED or value_range.low is None or not self._runs:
            return []
        low, high = float(value_range.low), float(value_range.high)
        if not math.isfinite(high - low):
            return []
        bins = min(_steps(value_range) or _BINS, _BINS)
        points, counts = self._joined()
        if value_range.datatype == "double":
            points, counts = points[known := points == points], counts[known]
        totals = np.bincount(_bins(points, low, high, bins), counts, bins)
        return list(map(round, totals.tolist()))

    def _joined(self) -> tuple[NDArray[Any], NDArray[Any]]:
        if len(self._runs) == 1:
            return self._runs[0]
        return np.concatenate([run[0] for run in self._runs]), np.concatenate([run[1] for run in self._runs])

    def _condense(self) -> None:
        points, counts = self._joined()
        points, counts = points[known := np.isfinite(points) & (counts > 0)], counts[known]
        self._runs, self._size = [], 0
        if len(points) and math.isfinite((high := float(points.max())) - (low := float(points.min()))):
            places = _bins(points, low, high, _POINTS // 2)
            totals = np.bincount(places, counts)
            means = np.bincount(places, (points - low) * (counts / totals[places])) + low
            self._runs, self._size = [(means[totals > 0], totals[totals > 0])], _POINTS // 2


def _steps(value_range: ValueRange) -> int | None:
    """Count the possible values in a range, if they can be counted."""
    if value_range.low == value_range.high:
        return 1
    unit = {"integer": 1, "date": DAY}.get(value_range.datatype)
    return int(value_range.high - value_range.low) // unit + 1 if unit else None


def _bins(points: NDArray[Any], low: float, high: float, bins: int) -> NDArray[np.intp]:
    places = ((points - low) / (high - low or 1) * bins).astype(np.intp)
    return np.asarray(np.minimum(np.abs(places), bins - 1))
