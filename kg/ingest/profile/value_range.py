"""Widen a column's datatype and range, and convert its bounds to and from XSD lexical forms."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from kg.ingest.profile.currencies import common_symbol
from kg.model.preview import LONGEST_UNSCREENED, shortened
from kg.model.reading import Datatype

SECOND = 10**9
DAY = 86_400 * SECOND
FREQUENT_VALUES = 5

NUMBERS: tuple[Datatype, ...] = ("integer", "decimal", "double")

_WIDENINGS: tuple[tuple[Datatype, ...], ...] = (NUMBERS, ("date", "dateTime"), ("time", "duration"))
_UNITS = {"D": DAY, "H": 3600 * SECOND, "M": 60 * SECOND, "S": SECOND}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class ValueRange(NamedTuple):
    """A datatype with its least and greatest key: a number, a string, or nanoseconds for anything temporal."""

    datatype: Datatype
    low: Any = None
    high: Any = None
    zoned: bool = False
    symbol: str | None = None
    """The currency or the percent sign that numbers are written with."""

    @classmethod
    def parse(cls, datatype: Datatype, minimum: str | None, maximum: str | None) -> "ValueRange":
        """Build a range from the lexical forms of its bounds."""
        if minimum is None or maximum is None:
            return cls(datatype)
        zoned = datatype == "dateTime" and minimum.endswith("Z")
        return cls(datatype, key_of(datatype, minimum), key_of(datatype, maximum), zoned)

    def bounds(self) -> tuple[str | None, str | None]:
        return (None, None) if self.low is None else (self.lexical(self.low), self.lexical(self.high))

    def lexical(self, key: Any) -> str:
        match self.datatype:
            case "integer" | "decimal":
                text = str(key)
                return (format(Decimal(text), "f") if "e" in text.lower() else text).removesuffix(".0") if key else "0"
            case "double":
                number = float(Decimal(key)) + 0.0
                return repr(number) if math.isfinite(number) else str(number).upper().replace("NAN", "NaN")
            case "boolean":
                return "true" if key else "false"
            case "date":
                return _date(key // DAY)
            case "dateTime":
                return f"{_date(key // DAY)}T{_time(key % DAY)}{'Z' if self.zoned else ''}"
            case "time":
                return _time(key)
            case "duration":
                return ("-" if key < 0 else "") + _duration(abs(key))
        return clip(key)


def widen(value_ranges: list[ValueRange]) -> ValueRange:
    """Return the narrowest range that covers all. Unrelated types, or currencies, make a string with no order."""
    if len(value_ranges) == 1:
        return value_ranges[0]
    datatypes = {value_range.datatype for value_range in value_ranges}
    symbols = {value_range.symbol for value_range in value_ranges if value_range.symbol}
    symbol = common_symbol(symbols)
    if symbols and not symbol:
        return ValueRange("string")
    for chain in (*_WIDENINGS, (value_ranges[0].datatype,)):
        if datatypes.issubset(chain):
            lows = [value_range.low for value_range in value_ranges if value_range.low is not None]
            highs = [value_range.high for value_range in value_ranges if value_range.high is not None]
            zoned = any(value_range.zoned for value_range in value_ranges)
            datatype = max(datatypes, key=chain.index)
            return ValueRange(datatype, min(lows, default=None), max(highs, default=None), zoned, symbol)
    return ValueRange("string")


def key_of(datatype: Datatype, lexical: str) -> Any:
    """Parse a lexical form: the inverse of `ValueRange.lexical`."""
    match datatype:
        case "integer" | "decimal":
            return Decimal(lexical)
        case "double":
            return float(lexical)
        case "boolean":
            return lexical == "true"
        case "date" | "dateTime":
            day, _, time = lexical.removesuffix("Z").partition("T")
            return int(np.datetime64(day, "D").astype(np.int64)) * DAY + key_of("time", time or "0:0:0")
        case "time":
            hours, minutes, seconds = lexical.split(":")
            return int((int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * SECOND)
        case "duration":
            length = sum(Decimal(amount) * _UNITS[unit] for amount, unit in re.findall(r"([\d.]+)([DHMS])", lexical))
            return int(-length if lexical.startswith("-") else length)
    return lexical


def most_frequent(counts: dict[str, int]) -> list[tuple[str, int]]:
    """Pick the few values that repeat most."""
    repeated = sorted([each for each in counts.items() if each[1] > 1])
    return sorted(repeated, key=itemgetter(1), reverse=True)[:FREQUENT_VALUES]


def clip(text: str) -> str:
    """Shorten a very long string, and replace the characters that XSD forbids."""
    text = shortened(text, LONGEST_UNSCREENED)
    return text if text.isprintable() else _NOT_XML.sub("\ufffd", text)


@lru_cache(4096)
def _date(days: int) -> str:
    year, month, day = str(np.datetime64(days, "D")).rsplit("-", 2)
    return f"{'-' if year[0] == '-' else ''}{abs(int(year)):04}-{month}-{day}"


def _time(nanoseconds: int) -> str:
    seconds = nanoseconds // SECOND
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{_fraction(nanoseconds)}"


def _duration(nanoseconds: int) -> str:
    """Write the canonical form, which is the one that the graph gives back."""
    days, rest = divmod(nanoseconds, DAY)
    hours, minutes = divmod(rest // _UNITS["M"], 60)
    time = "".join(f"{amount}{unit}" for amount, unit in ((hours, "H"), (minutes, "M")) if amount)
    if rest % _UNITS["M"] or not nanoseconds:
        time += f"{rest // SECOND % 60}{_fraction(rest)}S"
    return "P" + (f"{days}D" if days else "") + (f"T{time}" if time else "")


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds % SECOND:09}".rstrip("0").rstrip(".")
