"""Parse dates and times as people write them."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kg.ingest.profile.centuries import Century
from kg.ingest.profile.value_range import DAY
from kg.ingest.profile.values import Values, from_arrow
from kg.values.cells import Cells, cast, parsed, to_numpy

ORDERS = ("day first", "month first")
TIME = "time"
OPEN_CENTURY, OPEN_YEAR = "open century", "open year"
SPELLED = "spelled"
"""Marks dates and times that are not in ISO form. It calls for no remark."""

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {name[:end]: n for n, name in enumerate(_MONTHS.split(), 1) for end in (3, None)}
_MONTH = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FRACTION = r"(?:[.,](?P<fraction>\d{1,6})\d*)?"
_HALF = "(?:[ \u202f]?(?P<half>[ap])\\.?m\\.?)?"
_CLOCK = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?{_HALF}"
# After a date, Oracle and Db2 write points for the colons.
_DATED_CLOCK = rf"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d){_FRACTION})?{_HALF}"
_BASIC_CLOCK = rf"(?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d){_FRACTION})?{_HALF}"
_OFFSET = r"(?:utc|gmt)?(?P<sign>[-+])(?P<zone_hour>[01]\d)(?::?(?P<zone_minute>[0-5]\d))?(?: utc|\[[\w/+-]{1,40}\])?"
_ZONE = rf"(?: ?(?P<zone>z|utc|gmt|{_OFFSET}))?"
_DATED_ZONE = rf"(?: ?(?P<zone>z|utc|gmt|{_OFFSET}| (?P<region>[a-z]{{2,10}}/[\w/+-]{{1,30}})))?"
_CALENDARS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"(?P<one>\d\d?)/(?P<other>\d\d?)/{_YEAR}",
    r"(?P<one>\d\d?)(?:-|\. ?)(?P<other>\d\d?)(?:-|\. ?)(?P<year>[12]\d{3})",
    # With a short year, unpadded parts would be a version number such as 1.2.10.
    r"(?P<one>\d\d)[-.](?P<other>\d\d)[-.](?P<year>\d\d)",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[-/ ] ?{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
)
_SPELLINGS = (
    *(f"(?i:{calendar}(?:(?:t|,? +| at |[:-]){_DATED_CLOCK}{_DATED_ZONE})?)" for calendar in _CALENDARS),
    rf"(?i:(?P<year>\d{{4}})-?(?P<month>\d\d)-?(?P<day>\d\d)t{_BASIC_CLOCK}{_DATED_ZONE})",
    rf"(?i:(?P<year>[12]\d{{3}})(?P<month>\d\d)(?P<day>\d\d)[ -]{_CLOCK}{_DATED_ZONE})",
    rf"(?i:{_WEEKDAY}{_MONTH}  ?{_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}}))",
)
_TIME = f"(?i:{_CLOCK}{_ZONE})"
_COULD_BE_DATE = r"[A-Za-z,. /-]{0,24}(?:\d{1,4}|\d{8})[A-Za-z,. /-].{3,80}"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_MOMENT = rf"{_ISO_DATE}[T ]\d\d:\d\d:\d\d(?:\.\d{{1,6}})?"
_ISO_MOMENTS = (
    (_ISO_MOMENT, pa.timestamp("us")),
    (rf"{_ISO_MOMENT}(?:Z|[-+][01]\d:[0-5]\d)", pa.timestamp("us", "UTC")),
)
_MICROSECONDS_A_DAY = DAY // 1000
_EPOCH = datetime.fromisoformat("1970-01-01")
_FIRST_MOMENT, _LAST_MOMENT = -719_162 * _MICROSECONDS_A_DAY, 2_932_896 * _MICROSECONDS_A_DAY

Numbers = NDArray[Any]


class _Parts:
    """Extracts the named groups of one pattern from cells that all match it."""

    def __init__(self, cells: Cells, pattern: str) -> None:
        groups = pc.extract_regex(cells.array, f"^{pattern}$")
        self.texts = {field.name: groups.field(field.name) for field in groups.type}

    def lengths(self, name: str) -> Numbers:
        return to_numpy(pc.binary_length(self.texts[name]))

    def number(self, name: str) -> Numbers:
        return to_numpy(pc.ascii_lpad(self.texts[name], 1, "0").cast(pa.int64()))

    def equals(self, name: str, text: str) -> Numbers:
        return to_numpy(pc.equal(pc.ascii_lower(self.texts[name]), text))

    def microseconds(self) -> Numbers | None:
        """Compute the time of day in UTC, or None if some cell shows no possible time."""
        hour, minute, second = self.number("hour"), self.number("minute"), self.number("second")
        halved = self.lengths("half") > 0
        if (hour > np.where(halved, 12, 23)).any() or (minute > 59).any() or (second > 60).any():
            return None
        hour = np.where(halved, hour % 12 + 12 * self.equals("half", "p"), hour)
        offset = (self.number("zone_hour") * 60 + self.number("zone_minute")) * (1 - 2 * self.equals("sign", "-"))
        fraction = self.number("fraction") * 10 ** (6 - self.lengths("fraction"))
        total: Numbers = ((hour * 60 + minute - offset) * 60 + second) * 10**6 + fraction
        return total

    def years(self, century: Century) -> Numbers:
        year = self.number("year")
        return np.where(self.lengths("year") == 2, century.last - (century.last - year) % 100, year)

    def may_start_with_year(self) -> bool:
        """Tell whether dates such as 24-01-15 could be read from the year, and their last part varies as days do."""
        first, middle, last = map(self.number, ("one", "other", "year"))
        is_possible = (self.lengths("year") == 2).all() and middle.max() <= 12 and 1 <= last.min() <= last.max() <= 31
        return bool(is_possible and len(np.unique(last)) > len(np.unique(first)))

    def in_utc(self, moments: Numbers) -> Numbers | None:
        """Move the moments that name a region, such as EUROPE/ROME, to UTC. None if there is no such region."""
        if "region" not in self.texts:
            return moments
        for at in self.lengths("region").nonzero()[0].tolist():
            if not (region := _regions().get(self.texts["region"][at].as_py().lower())):
                return None
            # No zone changes its offset beyond the years that Python holds.
            local = _EPOCH + timedelta(microseconds=min(max(moments.item(at), _FIRST_MOMENT), _LAST_MOMENT))
            moments[at] -= (ZoneInfo(region).utcoffset(local) or timedelta()) // timedelta(microseconds=1)
        return moments

    def days(self, order: str, year: Numbers) -> Numbers | None:
        """Count days since 1970, or None if some cell shows no possible date."""
        if "one" in self.texts:
            day, month = map(self.number, ("one", "other") if order == ORDERS[0] else ("other", "one"))
        elif "name" in self.texts:
            places = pc.index_in(pc.utf8_lower(pc.utf8_upper(self.texts["name"])), pa.array(list(_MONTH_NUMBERS)))
            day, month = self.number("day"), np.array(list(_MONTH_NUMBERS.values()))[to_numpy(places)]
        else:
            day, month = self.number("day"), self.number("month")
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        if ((month < 1) | (month > 12) | (dates.astype("datetime64[M]") != months)).any():
            return None
        return np.asarray(dates, np.int64)


@cache
def _regions() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def read_times(cells: Cells) -> dict[str, Values]:
    """Parse the cells, if all are times of day."""
    if cells.first_matches(r"\d\d?:.*") and cells.all_match(_TIME):
        parts = _Parts(cells, _TIME)
        if (microseconds := parts.microseconds()) is not None:
            assumed = frozenset({"zoned time"} if parts.lengths("zone").any() else ())
            assumed |= {SPELLED} if parts.lengths("half").any() else set()
            return {TIME: Values("time", microseconds % _MICROSECONDS_A_DAY, 1000, assumed=assumed)}
    return {}


def read_dates(cells: Cells, century: Century) -> dict[str, Values]:
    """Parse the cells under each order of day and month that fits them all."""
    if not cells.first_matches(_COULD_BE_DATE):
        return {}
    if iso := _read_iso(cells):
        return dict.fromkeys(ORDERS, iso)
    groups = _group_by_spelling(cells)
    if not groups:
        return {}
    readings = {order: values for order in ORDERS if (values := _assemble(groups, order, century, len(cells)))}
    if len(readings) == 2 and np.array_equal(*(values.data for values in readings.values())):
        return dict.fromkeys(ORDERS, readings[ORDERS[0]])
    return readings


def _read_iso(cells: Cells) -> Values | None:
    with suppress(ValueError):  # such as the 30th of February
        if cells.all_match(_ISO_DATE):
            return Values("date", parsed(cells, pa.date32()).view(np.int64), DAY)
        for pattern, arrow_type in _ISO_MOMENTS:
            if cells.all_match(pattern):
                iso = from_arrow(cast(cells.array, arrow_type))
                iso.assumed = frozenset({SPELLED} if iso.zoned and not cells.all_match(".*Z") else ())
                return iso
    return None


def _group_by_spelling(cells: Cells) -> list[tuple[Numbers, _Parts]]:
    groups, places = [], np.arange(len(cells))
    while len(cells):
        pattern = next(filter(cells.first_matches, _SPELLINGS), None)
        if pattern is None:
            return []
        matched = cells.matching(pattern)
        groups.append((places[matched], _Parts(cells.where(matched), pattern)))
        cells, places = cells.where(~matched), places[~matched]
    return groups


def _assemble(groups: list[tuple[Numbers, _Parts]], order: str, century: Century, count: int) -> Values | None:
    values = Values("date", np.empty(count, np.int64), 1000, assumed=frozenset({SPELLED}))
    for places, parts in groups:
        timed = parts.lengths("hour").any()
        days = parts.days(order, years := parts.years(century))
        microseconds = parts.microseconds() if timed and days is not None else 0
        if days is None or microseconds is None:
            return None
        if (moments := parts.in_utc(days * _MICROSECONDS_A_DAY + microseconds)) is None:
            return None
        values.data[places] = moments
        if timed:
            values.datatype = "dateTime"
            values.zoned |= bool(parts.lengths("zone").any())
        if "one" in parts.texts:
            values.assumed |= {"order", OPEN_YEAR} if century.may_lead and parts.may_start_with_year() else {"order"}
        if (short := parts.lengths("year") == 2).any():
            values.assumed |= {OPEN_CENTURY if years[short].max() > century.last_sure else "short year"}
    return values
