"""The wording of what was assumed about columns. No remark quotes a cell."""

from kg.ingest.profile.extent import clip
from kg.model.reading import Remark

_NAMED_COLUMNS = 8
_ASSUMED = {
    "decimal comma": "A comma is read as the decimal mark",
    "thousands": "Thousands separators are ignored",
    "units": "Currency and percent signs are ignored",
    "accounting": "Numbers in brackets or with a trailing minus are read as negative",
    "day first": "Dates are read with the day first",
    "month first": "Dates are read with the month first",
    "short year": "Two-digit years are read as 1969 to 2068",
    "zoned time": "Times of day with a zone are given in UTC",
    "nulls": "Placeholders for missing values are counted as nulls",
    "mixed": "Values of unrelated types are read as strings",
}
_GUESSED = {
    ".": ("The decimal mark could be a point or a comma, and is read as a point", 'decimal = ","'),
    ",": ("The decimal mark could be a point or a comma, and is read as a comma", 'decimal = "."'),
    "day first": ("Dates could have the day or the month first, and are read with the day first", "day_first = false"),
}


def assumption(kind: str, columns: list[str]) -> Remark:
    return Remark(f"{_ASSUMED[kind]} in {_listing(columns)}.")


def guess(notation: str, columns: list[str]) -> Remark:
    text, setting = _GUESSED[notation]
    return Remark(f"{text} in {_listing(columns)}. If that is wrong, set {setting} in a rule.", ambiguous=True)


def _listing(columns: list[str]) -> str:
    named = ", ".join(f'"{clip(name)}"' for name in columns[:_NAMED_COLUMNS])
    return f"{named} and {len(columns) - _NAMED_COLUMNS} more" if len(columns) > _NAMED_COLUMNS else named
