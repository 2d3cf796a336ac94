"""Formats numbers, times and URLs for the templates."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from kg.api.filters import Field, Filter
from kg.api.profile import ColumnProfile
from kg.rdf.terms import zoned
from kg.values.amounts import counted, rounded

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[-+][\d:]+)?")
_LONG_FRACTION = re.compile(r"-?\d{1,15}\.\d{5,}")
_EDGE = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_BOX = re.compile(rf"POLYGON\(\({_EDGE} {_EDGE}, \S+ \2, {_EDGE} {_EDGE}, \1 \4, \1 \2\)\)")
_SPANS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def url(path: str, /, **parameters: object) -> str:
    """Build a URL on this server, leaving out parameters that are None or empty."""
    given = {name: value for name, value in parameters.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, doseq=True, quote_via=quote, safe=':/')}" if given else path


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) < 1e15 and (value == int(value) or abs(value) >= 1000) else f"{value:.4g}"


def extremes(column: ColumnProfile) -> tuple[str, str]:
    """Shorten a column's minimum and maximum to fit under a chart, but never so far that they look the same."""
    ends = column.minimum or "", column.maximum or ""
    if all(times := [_TIME.fullmatch(end) for end in ends]):
        parts = [found.groups("") for found in times if found]
        is_zero = [not any(each[at].strip(":.0") for each in parts) for at in range(4)]
        # The day, the minutes, the seconds and their fraction: the last are left off while they tell nothing.
        kept = 4 if parts[0][:3] == parts[1][:3] and not is_zero[3] else 3 if not is_zero[2] else 1 + (not is_zero[1])
        low, high = (f"{each[0]} {''.join(each[1:kept])}{each[4]}" if kept > 1 else each[0] for each in parts)
        return low, high
    low, high = (within_range(float(end), column) if _LONG_FRACTION.fullmatch(end) else end for end in ends)
    return ends if low == high else (low, high)


def within_range(value: float, column: ColumnProfile) -> str:
    """Round one of a column's figures, to no fewer digits than tell the ends of its range apart."""
    with suppress(ValueError, OverflowError):
        span = float(column.maximum or "") - float(column.minimum or "")
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(span)) + 3
        if digits > 6 and abs(value) < 1e15:
            return f"{value:.{min(digits, 15)}g}"
    return rounded(value)


def corners(polygon: str) -> str:
    """Write a WKT box as two opposite corners. Any other shape stays as it is."""
    found = _BOX.fullmatch(polygon)
    return "{} {} to {} {}".format(*(f"{float(edge):.8g}" for edge in found.groups())) if found else polygon


def filter_by(value: str, field: Field) -> str:
    """Return the search filter that matches this value of a field."""
    return str(Filter(field, (value,))) if value else ""


def moment(time: datetime | str | None) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
        return parsed and zoned(parsed).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in _SPANS:
        if count := int(abs(seconds) // length):
            return f"{counted(count, unit)} ago" if seconds > 0 else f"in {counted(count, unit)}"
    return "just now"
