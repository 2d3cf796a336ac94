"""Choose the century of years that are written with two digits."""

import re
import time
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
    """Follow the setting, or else the column's name: nobody's birth lies ahead."""
    if options.last_year is not None:
        return Century(options.last_year, options.last_year, options.day_first is None)
    return _by_name(column, time.gmtime().tm_year, options.day_first is None)


@lru_cache(4096)
def _by_name(column: str, now: int, may_lead: bool) -> Century:
    words = _WORD_GAP.sub(" ", column).lower()
    if _FUTURE.search(words):
        return Century(now + _AHEAD_YEARS, now + _AHEAD_YEARS, may_lead)
    return Century(now, now, may_lead) if _PAST.search(words) else Century(_USUAL_END, now + _NEAR_YEARS, may_lead)
