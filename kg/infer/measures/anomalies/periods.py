"""Numbers the hours, days or months by which a table's data is dated."""

from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple

HOUR, DAY = 3600, 86400
_SAMPLED = 200
_HOURS_A_DAY = 3
_SHORTEST_MONTH = 27


class Grain(NamedTuple):
    name: str
    seconds: float
    cycle: int
    """How many arrivals make a level."""
    memory: int
    """How many earlier arrivals are read in order to judge one."""

    def number(self, when: datetime) -> int:
        return when.year * 12 + when.month - 1 if self is MONTHS else int(when.timestamp() // self.seconds)

    def start(self, number: int) -> float:
        if self is MONTHS:
            return datetime(min(number // 12, 9999), number % 12 + 1, 1, tzinfo=UTC).timestamp()
        return number * self.seconds

    def season(self, number: int) -> Hashable:
        """Name the hour of the week, the weekday or the month of the year."""
        return number % {"hour": 168, "day": 7, "month": 12}[self.name]

    def slot(self, number: int) -> Hashable:
        """Like `season`, but all working days share their hours, so that a week is enough to know them."""
        return (self.is_weekend(number), number % 24) if self is HOURS else self.season(number)

    def is_weekend(self, number: int) -> bool:
        return self is not MONTHS and weekday(self.start(number)) > 4

    def label(self, number: int) -> tuple[str, str | None]:
        text = datetime.fromtimestamp(self.start(number), UTC).isoformat()
        return text[: 7 if self is MONTHS else 10], text[11:19] if self is HOURS else None


HOURS, DAYS, MONTHS = Grain("hour", HOUR, 24, 540), Grain("day", DAY, 7, 110), Grain("month", 31 * DAY, 7, 110)


def weekday(seconds: float) -> int:
    """Monday is 0."""
    return int(seconds // DAY + 3) % 7


def start_of(date: str | None, time: str | None = None) -> datetime | None:
    """Parse a year, a month or a day. Anyone may push a Facet `date`, so it may be none of them."""
    try:
        day = (date or "x") + "0000-01-01"[len(date or "") :]
        found = datetime.fromisoformat(f"{day}T{time or '00:00'}").replace(tzinfo=UTC)
    except ValueError:
        return None
    return found if 1000 < found.year < 9000 else None


def grain_of(starts: Sequence[datetime]) -> Grain:
    """Choose the grain by the newest of some times, which are in order."""
    recent = list(dict.fromkeys(starts))[-_SAMPLED:]
    hours = Counter(hour // 24 for hour in set(map(HOURS.number, recent)))
    if median(hours.values()) >= _HOURS_A_DAY:
        return HOURS
    gaps = [later - earlier for earlier, later in pairwise(sorted(hours))]
    return MONTHS if gaps and median(gaps) >= _SHORTEST_MONTH else DAYS
