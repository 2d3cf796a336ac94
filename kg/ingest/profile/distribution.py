"""Compute the mean, the standard deviation and the quartiles of numbers in bounded memory. This does not load Arrow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg.model.reading import Spread

_HELD = 4096
_HANDED_ON = 256


class Distribution:
    """Collects numbers with their counts. Its moments stay exact; when it has too many points, neighbours merge."""

    __slots__ = ("_count", "_is_estimate", "_mean", "_runs", "_size", "_squares")

    def __init__(self) -> None:
        self._runs: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._size = self._count = 0
        self._mean = self._squares = 0.0
        self._is_estimate = False

    def add(self, data: NDArray[Any], counts: NDArray[Any]) -> None:
        """Add numbers, leaving out NaN."""
        points = data.astype(np.float64, copy=False)
        if len(points) and math.isnan(points[points.argmax()]):  # a NaN counts as the greatest
            known = points == points
            points, counts = points[known], counts[known]
        if count := int(np.add.reduce(counts)):
            weights = counts.astype(np.float64)
            with np.errstate(all="ignore"):
                gaps = points - (mean := float(points.dot(weights)) / count)
                self._add_moments(count, mean, float((gaps * gaps).dot(weights)))
            self._runs.append((points, counts))
            self._size += len(points)

    def add_spread(self, spread: Spread) -> None:
        """Add the numbers of a part."""
        self._add_moments(spread.count, spread.mean, (spread.deviation or 0) ** 2 * (spread.count - 1))
        points, counts = np.frombuffer(spread.points, "<f8").reshape(2, -1)
        self._runs.append((points, counts))
        self._size += len(points)
        self._is_estimate |= spread.are_points_merged
        self.shrink()

    def include(self, other: "Distribution") -> None:
        if other._count:
            self._add_moments(other._count, other._mean, other._squares)
            self._runs += other._runs
            self._size += other._size
            self._is_estimate |= other._is_estimate

    def shrink(self) -> None:
        """Merge neighbouring points, if there are too many to hold."""
        if self._size > _HELD:
            points, counts = self._sorted()
            if len(points) > _HELD // 2:
                (points, counts), self._is_estimate = _condensed(points, counts, _HELD // 4), True
            self._runs, self._size = [(points, counts)], len(points)

    def spread(self) -> Spread | None:
        """Return the figures, as pandas defines them. Numbers that are not finite have none."""
        if not self._count or not math.isfinite(self._mean + self._squares):
            return None
        points, counts = self._sorted()
        ranks = [(self._count - 1) * share for share in (0.25, 0.5, 0.75)]
        if self._is_estimate:  # a merged point stands in the middle of its ranks
            found = np.interp(ranks, counts.cumsum() - (counts + 1) / 2, points)
            nearest = counts.cumsum().searchsorted(ranks, "right")
            quartiles = np.where(counts[nearest] > self._count / _HANDED_ON * 4, points[nearest], found).tolist()
        else:
            around = points[counts.cumsum().searchsorted([*map(math.floor, ranks), *map(math.ceil, ranks)], "right")]
            pairs = zip((ends := around.tolist())[:3], ends[3:], ranks, strict=True)
            quartiles = [low + (high - low) * (rank % 1) for low, high, rank in pairs]
        is_many = len(points) > _HANDED_ON
        return Spread(
            count=self._count,
            mean=self._mean,
            deviation=math.sqrt(self._squares / (self._count - 1)) if self._count > 1 else None,
            quartiles=quartiles,
            is_estimate=self._is_estimate,
            points=np.array(_condensed(points, counts, _HANDED_ON) if is_many else (points, counts), "<f8").tobytes(),
            are_points_merged=self._is_estimate or is_many,
        )

    def _add_moments(self, count: int, mean: float, squares: float) -> None:
        """Combine two sums of squares by the formula of Chan, Golub and LeVeque, which loses no digits."""
        total, gap = self._count + count, mean - self._mean
        self._squares += squares + (gap * gap * self._count * count / total if self._count else 0)
        self._mean += gap * (count / total)
        self._count = total

    def _sorted(self) -> tuple[NDArray[Any], NDArray[Any]]:
        if len(self._runs) == 1:
            points, counts = self._runs[0]
            return points[order := points.argsort()], counts[order]
        points, places = np.unique(np.concatenate([run[0] for run in self._runs]), return_inverse=True)
        return points, np.bincount(places, np.concatenate([run[1] for run in self._runs]))


def mean_only(data: NDArray[Any], counts: NDArray[Any]) -> Spread | None:
    """Return a spread that has only a mean. NaN is left out, and numbers that are not finite have none."""
    points = data.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        if math.isnan(total := points.dot(counts)):
            counts = counts[known := points == points]
            total = points[known].dot(counts)
        mean = float(total / counts.sum())
    return Spread(mean=mean, quartiles=[]) if math.isfinite(mean) else None


def _condensed(points: NDArray[Any], counts: NDArray[Any], size: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Merge sorted points into runs of about equal weight. A point that spans two runs stays alone."""
    ends = counts.cumsum()
    first, last = (np.floor(ranks * (size / 2 / ends[-1])) for ranks in (ends - counts, ends - 0.5))
    starts = np.diff(first + last, prepend=-1).nonzero()[0]
    totals = np.add.reduceat(counts, starts)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(points * counts, starts) / totals
    return np.where(totals == counts[starts], points[starts], means), totals
