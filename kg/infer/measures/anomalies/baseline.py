"""Predicts each number of a series from those before it. It uses medians, so that one bad day changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import median
from typing import Any, NamedTuple, TypeVar, cast

LEAST_HISTORY = 10
"""How many earlier arrivals a prediction needs."""
KEPT_SCORE = 0.6
"""The lowest score that is kept as evidence."""
_PEERS = 5
_RESIDUALS = 56
_LEVELS_REMEMBERED = 4
_NOISE_WIDTHS = 4
_RECURRING, _RECURRING_MARGIN = 3, 1.3
_Answer = TypeVar("_Answer")


class Range(NamedTuple):
    """What was predicted for one number."""

    expected: float
    lowest: float
    highest: float
    """The lowest and the highest of the rival predictions."""
    tolerance: float

    @property
    def low(self) -> float:
        return self.lowest - self.tolerance

    @property
    def high(self) -> float:
        return self.highest + self.tolerance

    def score(self, value: float) -> float:
        """Measure the distance in tolerances, so that 1 is the upper edge and -1 the lower."""
        return (value - min(max(value, self.lowest), self.highest)) / self.tolerance


def _remembered(method: Callable[["Baseline", int], _Answer]) -> Callable[["Baseline", int], _Answer]:
    """Caching a bound method would make a reference cycle, which keeps a table's whole history in memory."""

    def recall(baseline: "Baseline", at: int) -> _Answer:
        if (key := (method, at)) not in baseline.answers:
            baseline.answers[key] = method(baseline, at)
        return cast(_Answer, baseline.answers[key])

    return recall


class Baseline:
    """Predicts by the median of the last `cycle` numbers, plus what the last few of the same slot differed by.

    A slot is, for example, a weekday. `floor` gives the least tolerance at a position, for its expected number.
    Each answer is worked out on demand, so judging the newest number costs the same however long the series is.
    """

    def __init__(
        self,
        values: Sequence[float],
        slots: Sequence[Hashable],
        cycle: int,
        floor: Callable[[int, float], float],
        sensitivity: float = 1,
    ) -> None:
        self.values, self._slots, self._cycle = values, slots, cycle
        self._floor, self._sensitivity = floor, sensitivity
        self._peers: list[list[int]] = []
        by_slot = defaultdict[Hashable, list[int]](list)
        for at, slot in enumerate(slots):
            self._peers.append(by_slot[slot][-_PEERS:])
            by_slot[slot].append(at)
        self.answers: dict[tuple[object, int], Any] = {}

    def score(self, at: int) -> float:
        return found.score(self.values[at]) if (found := self.range(at)) else 0

    def next_range(self, slot: Hashable) -> Range | None:
        """Predict the number that is to come."""
        last = len(self.values) - 1
        floor: Callable[[int, float], float] = lambda _, expected: self._floor(last, expected)  # noqa: E731
        return Baseline([*self.values, 0], [*self._slots, slot], self._cycle, floor, self._sensitivity).range(last + 1)

    def onset(self, at: int) -> float:
        """Return the score, or 0 if it is not worth keeping or only continues a departure that began earlier."""
        if at < LEAST_HISTORY:
            return 0
        expected = self._expected(at)
        if abs(self.values[at] - expected) * self._sensitivity < KEPT_SCORE * self._floor(at, expected):
            return 0
        if abs(score := self.score(at)) < KEPT_SCORE:
            return 0
        for earlier in range(at - 1, max(at - 2 * self._cycle, 0), -1):
            before = self.score(earlier)
            if before * score <= 0 or abs(before) < KEPT_SCORE / 2:
                break
            if abs(before) >= (KEPT_SCORE if abs(score) < 1 else max(1, abs(score) / 3)):
                return 0
        return score

    @_remembered
    def _level(self, at: int) -> float:
        return median(self.values[max(at - self._cycle, 0) : max(at, min(self._cycle, LEAST_HISTORY))])

    @_remembered
    def _offsets(self, at: int) -> list[float]:
        """With under three peers there is no telling which was odd, so each is a prediction, beside none."""
        offsets = [self.values[peer] - self._level(peer) for peer in self._peers[at]]
        return [median(offsets)] if len(offsets) > 2 else [0, *offsets]

    def _expected(self, at: int) -> float:
        return self._level(at) + median(self._offsets(at))

    def _residual(self, at: int) -> float:
        return self.values[at] - self._expected(at)

    @_remembered
    def _surprise(self, at: int) -> float:
        """A lasting change surprises only once."""
        residual = self._residual(at)
        return min(abs(residual), abs(residual - self._residual(at - 1)))

    @_remembered
    def range(self, at: int) -> Range | None:
        if at < LEAST_HISTORY:
            return None
        noise = sorted(map(self._surprise, range(max(at - _RESIDUALS, 1), at)))
        expected, offsets = self._expected(at), self._offsets(at)
        tolerance = max(
            self._floor(at, expected),
            _NOISE_WIDTHS * noise[int(0.9 * (len(noise) - 1))],
            _RECURRING_MARGIN * noise[-_RECURRING],
        )
        # The longer memory makes the end of a bad week no news.
        levels = self._level(at), median(self.values[max(at - _LEVELS_REMEMBERED * self._cycle, 0) : at])
        return Range(expected, min(levels) + min(offsets), max(levels) + max(offsets), tolerance / self._sensitivity)
