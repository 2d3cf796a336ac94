"""Runs a Domain's regular expression safely, and works out from its text what it can match."""

import importlib
import re
import warnings
from functools import lru_cache
from typing import Any

_NUMERALS = frozenset(map(ord, "0123456789+-.e"))


def matches_in_linear_time(pattern: str, texts: list[str]) -> list[bool]:
    """Match each text with RE2, which no pattern can stall. Raises ValueError for a pattern that it refuses."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return list(pc.match_substring_regex(pa.array(texts, pa.string()), f"^(?:{pattern})$").to_pylist())


@lru_cache(1024)
def may_match_a_number(pattern: str) -> bool:
    """Tell whether a pattern could match a number: False only if it needs a character that no number has."""
    return _may_be_numeric(_parsed(pattern))


@lru_cache(1024)
def prefix_of(pattern: str) -> str:
    """Return the text that every match starts with."""
    prefix = ""
    for operator, argument in _parsed(pattern):
        if operator.name == "LITERAL":
            prefix += chr(argument)
        elif operator.name != "AT":
            break
    return prefix


def _parsed(pattern: str) -> Any:
    """Parse a pattern. Where RE2 may read it differently, return an empty tree, which rules nothing out."""
    if re.search(r"\(\?[a-zA-Z]|\[:", pattern):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module("re._parser").parse(pattern)
    except (re.error, ImportError, RecursionError, OverflowError):
        return []


def _may_be_numeric(tree: Any) -> bool:
    for operator, argument in tree:
        match operator.name:
            case "LITERAL":
                possible = argument in _NUMERALS
            case "RANGE":
                possible = any(argument[0] <= code <= argument[1] for code in _NUMERALS - {ord("e")})
            case "IN":
                possible = any(_may_be_numeric([member]) for member in argument)
            case "BRANCH":
                possible = any(map(_may_be_numeric, argument[1]))
            case "SUBPATTERN":
                possible = _may_be_numeric(argument[3])
            case "MAX_REPEAT" | "MIN_REPEAT":
                possible = argument[0] == 0 or _may_be_numeric(argument[2])
            case _:
                possible = True
        if not possible:
            return False
    return True
