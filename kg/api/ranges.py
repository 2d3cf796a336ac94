"""Reads ranges such as `day>=2024-03` and `hour=9..17`, and tests the values of Facets against them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from kg.model.errors import BadInput

_COMPARISON = re.compile(r"([^<>=]*?)(=?[<>]=?|!?=)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,4})?", re.ASCII)
_PERIOD = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)
_DAY = re.compile(r"(\d{4})(\d\d)(\d\d)", re.ASCII)
_CLOCK = re.compile(r"\d\d:\d\d(:\d\d)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORMS = "KEY>=LOW, KEY<HIGH or KEY=LOW..HIGH"

Span = tuple[Decimal | int, Decimal | int]
"""The first and the last point that a number, a period or a time of day covers."""


class FacetRange(NamedTuple):
    key: str
    limits: list[tuple[str, dict[str, Span]]]
    """Each sign with its bound, on each scale that the bound can be read on."""

    def holds(self, value: str) -> bool | None:
        """Tell whether a value lies in the range, or return `None` if it cannot be compared. A period is its start."""
        for scale, (point, _) in _spans(value).items():
            if all(scale in bound for _, bound in self.limits):
                return all(_passes(point, sign, bound[scale]) for sign, bound in self.limits)
        return None

    def require_comparable(self, values: Collection[str]) -> None:
        """Raise if the Facet has values and none can be compared, since no hit would then be a false answer."""
        if values and all(self.holds(value) is None for value in values):
            scale, example = next(iter(self.limits[0][1])), min(values)[:60]
            remedy = "Give a bound of the same kind." if _spans(example) else f"List those wanted, as {self.key}=VALUE."
            raise BadInput(f"no value of the Facet {self.key!r} is a {scale}: one is {example!r}", remedy)


def parse_facet_range(text: str) -> FacetRange | None:
    """Read a range of a Facet. Return `None` for `KEY` and `KEY=VALUE`, and raise for a range that makes no sense."""
    if not (found := _COMPARISON.fullmatch(text)):
        return None
    key, sign, rest = found[1].strip().removesuffix(":"), found[2], found[3].strip()
    if sign == "=":
        low, dots, high = (each.strip() for each in rest.partition(".."))
        if not (dots and (low[:1].isdigit() or high[:1].isdigit() or _spans(low) or _spans(high))):
            return None
        written = [(">=", low)] * bool(low) + [("<=", high)] * bool(high)
    else:
        written = [(sign.removeprefix("="), rest)]
    limits = [(each, _spans(bound)) for each, bound in written]
    scales = set.intersection(*(set(bound) for _, bound in limits))
    if not key or sign == "!=" or not scales:
        remedy = f"Write {_FORMS}, with numbers, dates such as 2024-03 or 2024-03-31, or times such as 09:30."
        raise BadInput(f"cannot understand the range {text!r}", remedy)
    if all(limits[0][1][scale][0] > limits[-1][1][scale][1] for scale in scales):
        raise BadInput(f"the range {text!r} ends before it starts", "Put the lower bound first.")
    return FacetRange(key, limits)


def period(text: str) -> tuple[int, int] | None:
    """Return the first microsecond of a year, month, day or second, and the first beyond it."""
    with suppress(ValueError, OverflowError):
        if found := _PERIOD.fullmatch(text) or _DAY.fullmatch(text):
            start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1), tzinfo=UTC)
            end = start + timedelta(days=1 if found[3] else 31 if found[2] else 366)
            end = end if found[3] else end.replace(day=1)
        else:
            start = datetime.fromisoformat(text)
            start = start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
            end = start + timedelta(seconds=1)
        return microseconds(start), microseconds(end)
    return None


def microseconds(when: datetime) -> int:
    """Count the microseconds since 1970. A time without a zone is in UTC."""
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def time_at(count: int) -> datetime:
    return _EPOCH + timedelta(microseconds=count)


def _spans(text: str) -> dict[str, Span]:
    """Read a text on each scale that it fits. `2024` is both a number and a year."""
    spans: dict[str, Span] = {}
    if _NUMBER.fullmatch(text):
        spans["number"] = (Decimal(text), Decimal(text))
    if found := period(text):
        spans["date"] = (found[0], found[1] - 1)
    if clock := _CLOCK.fullmatch(text):
        with suppress(ValueError):
            at = time.fromisoformat(text)
            second = at.hour * 3600 + at.minute * 60 + at.second
            spans["time of day"] = (second, second if clock[1] else second + 59)
    return spans


def _passes(point: Decimal | int, sign: str, bound: Span) -> bool:
    first, last = bound
    return {"<": point < first, "<=": point <= last, ">": point > last, ">=": point >= first}[sign]
