"""Parse lengths of time, as ISO 8601, pandas, Python and spreadsheets write them."""

import re
from decimal import Decimal

import numpy as np

from kg.ingest.profile.dates import SPELLED, TIME, read_times
from kg.ingest.profile.values import Values
from kg.values.cells import Cells

MONTHS = "months"
"""Marks durations with months or years, which have no fixed length."""

_AMOUNT = r"-?\d{1,15}(?:[.,]\d{1,9})?"
_ISO = (
    rf"(?P<minus>-)?P(?:(?P<years>{_AMOUNT})Y)?(?:(?P<months>{_AMOUNT})M)?(?:(?P<weeks>{_AMOUNT})W)?"
    rf"(?:(?P<days>{_AMOUNT})D)?(?:T(?:(?P<hours>{_AMOUNT})H)?(?:(?P<minutes>{_AMOUNT})M)?(?:(?P<seconds>{_AMOUNT})S)?)?"
)
_CLOCK = r"(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d{1,9})?)"
_SPELLINGS = [
    re.compile(spelling, re.ASCII)
    for spelling in (
        _ISO,
        rf"(?P<minus>-)?{_CLOCK}",
        rf"(?P<days>-?\d{{1,9}}) days?(?:,? (?:\+|(?P<behind>-))?{_CLOCK})?",
    )
]
_COULD_BE = r"-?P[-T\d].*[YMWDHS]|-?\d+:\d\d:\d\d[.\d]*|-?\d+ days?(?:,? [-+]?\d+:[.:\d]+)?"
# A month of mean length serves to count distinct values. It is never shown.
_SECONDS = {"years": 31_556_952, "months": 2_629_746, "weeks": 604_800, "days": 86_400}
_CLOCK_SECONDS = {"hours": 3600, "minutes": 60, "seconds": 1}


def read_times_or_durations(cells: Cells) -> dict[str, Values]:
    """Parse the cells as times of day or else as durations. They share a notation, since `7:30:00` may be either."""
    return read_times(cells) or read_durations(cells)


def read_durations(cells: Cells) -> dict[str, Values]:
    """Parse the cells, if all are durations."""
    if not cells.all_match(_COULD_BE):
        return {}
    lengths, assumed = [], {SPELLED}
    for text in cells.to_pylist():
        if not (found := next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)):
            return {}
        parts = {name: value for name, value in found.groupdict().items() if value}
        if _total(parts, {"years": 12, "months": 1}):
            assumed.add(MONTHS)
        seconds = _total(parts, _SECONDS) + _total(parts, _CLOCK_SECONDS) * (-1 if "behind" in parts else 1)
        lengths.append(round(seconds * 10**6) * (-1 if "minus" in parts else 1))
    if max(map(abs, lengths)) >= 2**63:
        return {}
    return {TIME: Values("duration", np.array(lengths, np.int64), 1000, assumed=frozenset(assumed))}


def iso_duration(months: int, days: int, nanoseconds: int) -> str:
    """Write an interval in the form of ISO 8601."""
    return f"P{f'{months}M' if months else ''}{days}DT{Decimal(nanoseconds).scaleb(-9).normalize():f}S"


def _total(parts: dict[str, str], factors: dict[str, int]) -> Decimal | int:
    return sum(Decimal(parts[name].replace(",", ".")) * factor for name, factor in factors.items() if name in parts)
