"""Watches when a table's data arrives: which periods never came, which came late, and when the next is due."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, pairwise
from statistics import median
from typing import NamedTuple

from kg.infer.measures.anomalies.baseline import KEPT_SCORE, LEAST_HISTORY
from kg.infer.measures.anomalies.figures import Band, Figure
from kg.infer.measures.anomalies.findings import CERTAIN, Finding
from kg.infer.measures.anomalies.history import Arrival, History, key_of
from kg.infer.measures.anomalies.periods import DAY, DAYS, HOUR, HOURS, MONTHS, Grain, weekday
from kg.rdf.vocabulary import KG
from kg.values.amounts import counted

_SLACK = {HOURS: HOUR / 2, DAYS: 2 * HOUR, MONTHS: 3 * DAY}
_REMEMBERED = {HOURS: 336, DAYS: 56, MONTHS: 36}
_COPIED_AT_ONCE = 5
_REWRITTEN_AFTER = 7
"""A period whose files are younger than those of so many later ones was written again, and not late."""
_RELIABLE, _BY_CHANCE = 0.07, 0.001
_LONGEST_GAP = 2000
_SHORTEST_INTERVAL = 600


class Awaited(NamedTuple):
    """The data that is to come next, and what is found if it has not come when it is due."""

    due: float
    interval: float
    finding: Finding


def clock(seconds: float) -> str:
    return datetime.fromtimestamp(min(max(seconds, 0), 2e11), UTC).strftime("%Y-%m-%d %H:%M UTC")


class Timing(Figure):
    """The seconds from an arrival's origin to the arrival."""

    kind = "late"

    def origin(self, arrival: Arrival) -> float:
        raise NotImplementedError

    def missing_before(self, at: int) -> Finding | None:
        return None

    def awaited(self) -> Awaited | None:
        raise NotImplementedError

    def incomplete_until(self) -> float | None:
        """Return when the newest period is usually whole, if it may not be yet."""
        return None

    def findings(self, at: int) -> Iterator[Finding | None]:
        yield self.missing_before(at)
        if found := self.finding(at, max(self.score(at), 0)):
            origin, high = self.origin(self.history.arrivals[at]), (found.bounds or (0, 0))[1]
            found.expected, found.found = f"by {clock(origin + high)}", f"at {clock(origin + found.value)}"
            yield found

    def words(self, band: Band, value: float) -> tuple[str, str]:
        return "", ""

    def _missing(self, after: Arrival, key: str, date: str, time: str | None, due: float) -> Finding:
        return Finding(
            dataset=after.dataset,
            key=key,
            kind="missing",
            date=date,
            time=time,
            score=CERTAIN * self.history.sensitivity,
            value=1,
            expected=f"by {clock(due)}",
            found=f"nothing catalogued after {after.date}" + (f" {after.time[:5]}" if after.time else ""),
        )


class Schedule(NamedTuple):
    """Which periods have data: every `stride`-th one, or those in some slots."""

    stride: int
    slots: set[Hashable]
    tolerated: int
    """How many in a row must be missing before that cannot be chance."""


class Delay(Timing):
    """For dated data, whose origin is the start of its period."""

    def __init__(self, history: History, grain: Grain) -> None:
        super().__init__(history)
        self._grain = grain

    def origin(self, arrival: Arrival) -> float:
        return self._grain.start(arrival.period)

    def value(self, arrival: Arrival) -> float | None:
        return (
            None
            if arrival.arrived is None or arrival.period in self._untimed
            else arrival.arrived - self.origin(arrival)
        )

    def floor(self, arrival: Arrival, expected: float) -> float:
        return self._slack

    def missing_before(self, at: int) -> Finding | None:
        arrivals = self.history.arrivals
        if not at or arrivals[at].period - arrivals[at - 1].period == 1 or not (schedule := self._schedule(at - 1)):
            return None
        absent = list(self._after(at - 1, schedule, arrivals[at].period))
        if not absent or (share := len(absent) / schedule.tolerated) * self.history.sensitivity < KEPT_SCORE:
            return None
        finding = self._missing_at(at - 1, absent[0])
        finding.value, finding.score = len(absent), (CERTAIN if share >= 1 else share) * self.history.sensitivity
        more = f" for {counted(len(absent), self._grain.name)}, through {self._grain.label(absent[-1])[0]}"
        finding.expected, finding.found = f"data for this {self._grain.name}", "nothing" + more * (len(absent) > 1)
        return finding

    def awaited(self) -> Awaited | None:
        last = len(self.history.arrivals) - 1
        if not (schedule := self._schedule(last)):
            return None
        periods = list(islice(self._after(last, schedule), schedule.tolerated))
        if len(periods) < schedule.tolerated:
            return None
        finding, due = self._missing_at(last, periods[0]), self._due(periods[-1])
        finding.expected = f"by {clock(due)}"
        return Awaited(due, self._interval, finding)

    def incomplete_until(self) -> float | None:
        arrivals = self.history.arrivals
        if self.history.basis != "partitions" or len(arrivals) <= LEAST_HISTORY:
            return None
        last, band = arrivals[-1], self.band(len(arrivals) - 1)
        is_growing = any(each.view.has(each.nodes[0], KG.firstArrived) for each in arrivals[-4:-1])
        end = self._grain.start(last.period + 1) + self._slack
        if band is None or is_growing:
            return end
        is_early = (self.value(last) or 0) < band.low or len(last.nodes) < len(arrivals[-2].nodes)
        return self.origin(last) + band.high if is_early else None

    def _missing_at(self, after: int, period: int) -> Finding:
        date, time = self._grain.label(period)
        return self._missing(self.history.arrivals[after], key_of(date, time), date, time, 0)

    def _due(self, period: int) -> float:
        grain, recent = self._grain, self.history.arrivals[-2 * self._grain.cycle :]
        positions, baseline = self._baseline
        if len(self.history.arrivals) - 1 in positions and (found := baseline.next_range(grain.season(period))):
            # A delay that has come twice is no longer news.
            return grain.start(period) + max(found.high, min(baseline.values[-2:]) + self._slack)
        # Files that came in a batch show how long a period can wait for one. The first batch was a copy.
        delays = [each.arrived - self.origin(each) for each in recent if each.arrived is not None]
        first = self._batches[0] if self._batches else []
        timed = [delay for each, delay in zip(recent, delays, strict=False) if each.period not in first]
        waits = timed if len(self._batches) > 2 or len(timed) < _COPIED_AT_ONCE else timed[-1:]
        return grain.start(period) + max([grain.seconds + self._interval, *(each + self._slack for each in waits)])

    def _after(self, at: int, schedule: Schedule, before: int | None = None) -> Iterator[int]:
        """Yield the periods after an arrival that should have data."""
        start, stride = self.history.arrivals[at].period, schedule.stride
        # A weekly file may be dated a day later than usual.
        end = start + _LONGEST_GAP if before is None else min(before - stride // 2, start + _LONGEST_GAP)
        return (
            each
            for each in range(start + stride, end, stride)
            if stride > 1 or self._grain.slot(each) in schedule.slots
        )

    def _schedule(self, at: int) -> Schedule | None:
        """Learn which periods have data, from an arrival and those before it."""
        if at + 1 < LEAST_HISTORY or not self.history.spans_a_week(at):
            return None
        grain = self._grain
        periods = [each.period for each in self.history.arrivals[max(at + 1 - _REMEMBERED[grain], 0) : at + 1]]
        gaps = [later - earlier for earlier, later in pairwise(periods)]
        ((stride, count),) = Counter(gaps).most_common(1)
        if stride > 1 and count >= 0.8 * len(gaps) and grain is not HOURS:
            return Schedule(stride, set(), _tolerated([round(gap / stride) - 1 for gap in gaps]))
        present, seen = set(periods), defaultdict[Hashable, list[bool]](list)
        span = range(max(periods[0], periods[-1] - _LONGEST_GAP), periods[-1] + 1)
        for period in span:
            seen[grain.slot(period)].append(period in present)
        slots = {slot for slot, had in seen.items() if 2 * sum(had) > len(had)}
        # A table that has stopped coming at weekends is not missed on each of them.
        slots -= {
            grain.slot(each) for each in span[-7:] if grain is DAYS and grain.is_weekend(each) and each not in present
        }
        runs = [0]
        for period in (each for each in span if grain.slot(each) in slots):
            runs[-1:] = [runs[-1], 0] if period in present else [runs[-1] + 1]
        is_most = 4 * sum(grain.slot(each) in slots for each in periods) >= 3 * len(periods)
        if slots and is_most:
            return Schedule(1, slots, _tolerated(runs))
        return Schedule(1, set(map(grain.slot, range(168))), 3 * max(gaps))

    @cached_property
    def _interval(self) -> float:
        periods = [each.period for each in self.history.arrivals[-30:]]
        return self._grain.seconds * median([later - earlier for earlier, later in pairwise(periods)] or [1])

    @cached_property
    def _slack(self) -> float:
        return max(_SLACK[self._grain], self._interval / 12)

    @cached_property
    def _batches(self) -> list[list[int]]:
        """Group the periods that were written together, far faster than they pass, as by a copy or a backfill."""
        timed = sorted((each.arrived, each.period) for each in self.history.arrivals if each.arrived is not None)
        batches, last = list[list[int]](), -math.inf
        for arrived, period in timed:
            batches += [[]] if arrived - last > self._interval / 20 else []
            batches[-1].append(period)
            last = arrived
        return [batch for batch in batches if len(batch) >= _COPIED_AT_ONCE]

    @cached_property
    def _untimed(self) -> set[int]:
        arrivals = self.history.arrivals
        pairs = zip(arrivals, arrivals[_REWRITTEN_AFTER:], strict=False)
        rewritten = {each.period for each, later in pairs if (each.arrived or 0) > (later.arrived or math.inf)}
        return rewritten.union(*self._batches)


def _tolerated(runs: list[int]) -> int:
    """Given how many were missing before each arrival, say how many in a row would be no chance."""
    rate = (sum(run > 0 for run in runs) + 0.5) / (len(runs) + 1)
    return 1 if rate < _RELIABLE else math.ceil(math.log(_BY_CHANCE) / math.log(min(rate, 0.9)))


class Interval(Timing):
    """For versions, whose origin is the version before. Only a table that is written at a steady pace is awaited."""

    def origin(self, arrival: Arrival) -> float:
        return self._before.get(arrival.key) or 0

    def value(self, arrival: Arrival) -> float | None:
        before = self._before.get(arrival.key)
        return None if before is None or not self._usual else (arrival.arrived or 0) - before

    def floor(self, arrival: Arrival, expected: float) -> float:
        return self._usual / 4

    def season(self, arrival: Arrival) -> Hashable:
        return weekday(self.origin(arrival))

    def awaited(self) -> Awaited | None:
        last = self.history.arrivals[-1]
        if not self._usual or not (found := self._baseline[1].next_range(weekday(last.arrived or 0))):
            return None
        due, text = (last.arrived or 0) + found.high, clock((last.arrived or 0) + found.expected)
        return Awaited(due, self._usual, self._missing(last, f"after-{last.key}", text[:10], f"{text[11:16]}:00", due))

    @cached_property
    def _before(self) -> dict[str, float | None]:
        return {later.key: earlier.arrived for earlier, later in pairwise(self.history.arrivals)}

    @cached_property
    def _usual(self) -> float:
        """Return the usual interval, or 0 if there is none."""
        gaps = [(later.arrived or 0) - (earlier.arrived or 0) for earlier, later in pairwise(self.history.arrivals)]
        usual = median(gaps) if len(gaps) >= LEAST_HISTORY else 0
        is_steady = sum(abs(gap - usual) <= usual / 4 for gap in gaps) >= 0.7 * len(gaps)
        return usual if is_steady and usual >= _SHORTEST_INTERVAL else 0


def timing_of(history: History) -> Timing:
    return Delay(history, history.grain) if history.grain else Interval(history)
