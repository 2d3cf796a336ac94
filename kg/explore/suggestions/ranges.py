"""Tells whether a column's values can be those of a property, by its range."""

import re
from typing import Literal

from kg.explore.suggestions.terms import Vocabulary, VocabularyTerm
from kg.rdf.spelling import local_name

Holds = Literal["numbers", "years", "dates", "true or false", "text"]

_NUMBERS = re.compile(r"\w*integer|int|long|short|byte|unsigned\w+|decimal|double|float|number|quantitativevalue")
_BY_NAME: dict[str, Holds] = {
    **dict.fromkeys(("date", "datetime", "datetimestamp", "time", "gyearmonth"), "dates"),
    **dict.fromkeys(("string", "langstring", "text", "anyuri", "url"), "text"),
    "gyear": "years",
    "boolean": "true or false",
}
_FIGURE = re.compile(r"[^\w]{0,3}\d[\d\s.,']*+[^\d]{0,6}")
_ALSO: dict[Holds, tuple[Holds, ...]] = {"years": ("dates", "numbers"), "dates": ("years",)}


def datatype_holds(datatype: str) -> Holds | None:
    name = local_name(datatype).lower()
    return "numbers" if _NUMBERS.fullmatch(name) else _BY_NAME.get(name)


def column_holds(datatype: str | None, cells: list[str]) -> Holds | None:
    """Say what a column holds. Text such as `828 m` counts as numbers."""
    if cells and all(re.fullmatch(r"1\d{3}|20\d\d", cell) for cell in cells):
        return "years"
    holds = datatype_holds(datatype or "")
    is_figures = 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells)
    return "numbers" if holds == "text" and is_figures else holds


def fitting_range(vocabulary: Vocabulary, term: VocabularyTerm, holds: Holds) -> str | None:
    """Return the range of a property that takes such values, if one does."""
    for each in term.ranges:
        # A range that is no datatype of XSD is a class, whose members have names, or else a unit.
        is_class = term.links_things or each in vocabulary.position
        taken = datatype_holds(each) or ("text" if is_class else "numbers")
        if taken == holds or taken in _ALSO.get(holds, ()):
            return each
    return None
