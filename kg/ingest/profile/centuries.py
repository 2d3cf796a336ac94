"""Choose the century of years that are written with two digits."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from kg.model.reading import ReadOptions

_USUAL_END = 2049
_NEAR_YEARS = 10
_AHEAD_YEARS = 50
_PAST = re.compile(
    r"birth|born|\bd ?o ?b\b|\bb ?(?:day|date)\b|geb(?:urt|oor|oren)|naiss|nasc|nacim|death|died|founded|hired?\b"
)
_FUTURE = re.compile(r"expir|matur|\bdue\b|deadline|until|\bvalid to\b")
_WORD_GAP = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


class Century(NamedTuple):
    """The hundred years in which two-digit years fall."""

    last: int = _USUAL_END
    last_sure: int = _USUAL_END
    """A later year may as well lie a hundred years earlier."""
    may_lead: bool = True
    """Whether the year may stand first, which it does not once a setting has put the day or the month there."""


def century_of(column: str, options: ReadOptions) -> Century:
    return Century(*_last_years(column, options), may_lead=options.day_first is None)


def _last_years(column: str, options: ReadOptions) -> tuple[int, int]:
    """Follow the setting, or else the column's name: nobody's birth lies ahead."""
    if options.last_year is not None:
        return options.last_year, options.last_year
    return _by_name(column, datetime.now(UTC).year)


@lru_cache(4096)
def _by_name(column: str, now: int) -> tuple[int, int]:
    words = _WORD_GAP.sub(" ", column).lower()
    if _FUTURE.search(words):
        return now + _AHEAD_YEARS, now + _AHEAD_YEARS
    return (now, now) if _PAST.search(words) else (_USUAL_END, now + _NEAR_YEARS)
