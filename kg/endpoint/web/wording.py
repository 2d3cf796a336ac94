"""Figures, times and addresses as pages show them."""

from datetime import UTC, datetime
from urllib.parse import quote, unquote, urlencode

from kg.model.terms import short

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


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def moment(time: datetime | str | None) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
        return parsed and (parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in _SPANS:
        if count := int(abs(seconds) // length):
            return f"{counted(count, unit)} ago" if seconds > 0 else f"in {counted(count, unit)}"
    return "just now"
