"""Word what was assumed in reading a table's values. No remark quotes a cell."""

from kg.ingest.profile.value_range import clip
from kg.model.reading import Remark

_NAMED_COLUMNS = 8
_ASSUMED = {
    "decimal comma": "A comma is read as the decimal mark",
    "thousands": "Thousands separators are ignored",
    "units": "Currency and percent signs are read as units",
    "accounting": "Numbers in brackets or with a trailing minus are read as negative",
    "currencies": "Amounts in different currencies or units are read as strings",
    "day first": "Dates are read with the day first",
    "month first": "Dates are read with the month first",
    "zoned time": "Times of day with a zone are given in UTC",
    "months": "Months have no fixed length, so no range is given",
    "nulls": "Placeholders for missing values are counted as nulls",
    "mixed": "Values of unrelated types are read as strings",
}
_MARK = "The decimal mark could be a point or a comma, and is read as a {} in {{}}. If that is wrong, set {} in a rule."
_OPEN = {
    ".": _MARK.format("point", 'decimal = ","'),
    ",": _MARK.format("comma", 'decimal = "."'),
    "day first": "Dates could have the day or the month first in {}, so no range is given. "
    "Set day_first = true or false in a rule.",
    "open year": "Dates could have the year first or last in {}, so no range is given. "
    "If it is last, set day_first in a rule; if it is first, save it with four digits.",
    "open century": "Two-digit years could lie in this century or the last in {}, so no range is given. "
    "Set last_year in a rule to the latest year that they can mean.",
}


def assumption(kind: str, columns: list[str]) -> Remark:
    return Remark(f"{_ASSUMED[kind]} in {_listing(columns)}.")


def century(last: int, columns: list[str]) -> Remark:
    return Remark(f"Two-digit years are read as {last - 99} to {last} in {_listing(columns)}.")


def ambiguity(notation: str, columns: list[str]) -> Remark:
    return Remark(_OPEN[notation].format(_listing(columns)), ambiguous=True)


def _listing(columns: list[str]) -> str:
    named = ", ".join(f'"{clip(name)}"' for name in columns[:_NAMED_COLUMNS])
    return f"{named} and {len(columns) - _NAMED_COLUMNS} more" if len(columns) > _NAMED_COLUMNS else named
