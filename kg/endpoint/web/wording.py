"""Figures, times and addresses as pages show them."""

import re
from datetime import UTC, datetime
from urllib.parse import quote, unquote, urlencode

from kg.api.filters import Field, Filter
from kg.rdf.terms import short, zoned
from kg.values.amounts import counted

_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=T)")
_LONG_FRACTION = re.compile(r"-?\d{1,15}\.\d{5,}")
_EDGE = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_BOX = re.compile(rf"POLYGON\(\({_EDGE} {_EDGE}, \S+ \2, {_EDGE} {_EDGE}, \1 \4, \1 \2\)\)")
_SPANS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def url(path: str, /, **parameters: object) -> str:
    """An address on this server. Parameters that are None or empty are left out."""
    given = {name: value for name, value in parameters.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, doseq=True, quote_via=quote, safe=':/')}" if given else path


def name_of(iri: str) -> str:
    """A prefixed name, or else the last part of a location."""
    if (prefixed := short(iri)) != iri:
        return prefixed
    return unquote(iri.rstrip("/").rpartition("/")[2]) or iri


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) < 1e15 and (value == int(value) or abs(value) >= 1000) else f"{value:.4g}"


def extreme(text: str | None) -> str:
    """A minimum or maximum, short enough to stand under a chart."""
    if found := _DAY.match(text or ""):
        return found[0]
    return number(float(text)) if text and _LONG_FRACTION.fullmatch(text) else text or ""


def corners(polygon: str) -> str:
    """A box in WKT by two opposite corners; any other shape as it is written."""
    found = _BOX.fullmatch(polygon)
    return "{} {} to {} {}".format(*(f"{float(edge):.8g}" for edge in found.groups())) if found else polygon


def filter_by(value: str, field: Field) -> str:
    """The search for a value."""
    return str(Filter(field, (value,))) if value else ""


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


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
