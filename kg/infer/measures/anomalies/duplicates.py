"""Finds a partition that repeats a recent one, as when yesterday's file is delivered again under today's date."""

from collections.abc import Iterator

from kg.infer.measures.anomalies.baseline import LEAST_HISTORY
from kg.infer.measures.anomalies.findings import Finding
from kg.infer.measures.anomalies.history import Arrival, History
from kg.values.amounts import counted

_RECENT, _REMEMBERED = 7, 56
_FEWEST_ROWS = 5
_USUAL_SHARE = 0.1
"""A table in which more arrivals than this repeat another does so by nature."""
_SCORE = 1.5


def duplicate_findings(history: History, at: int) -> Iterator[Finding]:
    """Compare an arrival's rows, bytes and figures with those of the last few. Versions and copies may well repeat."""
    arrivals = history.arrivals
    if history.basis != "partitions" or at < LEAST_HISTORY or not (original := _original(arrivals, at)):
        return
    arrival, earlier = arrivals[at], range(max(at - _REMEMBERED, 0), at)
    # A day that came three times is one fault, and no habit.
    others = [place for place in earlier if not _are_alike(arrivals[place], arrival)]
    is_usual = sum(_original(arrivals, place) is not None for place in others) > _USUAL_SHARE * len(others)
    if 2 * len(others) > len(earlier) and not is_usual and _is_telling(arrival, arrivals[others[-1]]):
        rows = arrival.rows or 0
        found = f"{counted(rows, 'row')} with the size and the figures of {original.key}"
        yield Finding.at(arrival, "duplicate", _SCORE * history.sensitivity, rows, "new rows", found)


def _original(arrivals: list[Arrival], at: int) -> Arrival | None:
    return next((each for each in arrivals[max(at - _RECENT, 0) : at] if _are_alike(each, arrivals[at])), None)


def _are_alike(one: Arrival, other: Arrival) -> bool:
    return one.rows == other.rows and one.columns == other.columns and one.size == other.size


def _is_telling(arrival: Arrival, other: Arrival) -> bool:
    """Tell whether some column varies both within an arrival and between arrivals. Two dry days are alike too."""
    varied = (name for name, each in arrival.columns.items() if each.minimum != each.maximum)
    return (arrival.rows or 0) >= _FEWEST_ROWS and any(
        arrival.columns[name] != other.columns.get(name) for name in varied
    )
