"""Tells whether a column with a new name is one that has gone, or may be."""

from collections.abc import Collection, Iterator, Sequence, Set
from itertools import groupby
from typing import TYPE_CHECKING

from kg.model.reading import Column
from kg.values.words import spelling_of, words_of

if TYPE_CHECKING:
    from kg.values.sketch import Sketch

_NUMBERS = frozenset(("integer", "decimal", "double"))
_TIMES = frozenset(("date", "dateTime"))
_FEW, _MANY = 3, 10
_SHARED, _SAME_RANGE = 0.5, 0.7


def respelt(gone: Collection[str], come: Collection[str]) -> dict[str, str]:
    """Pair the names that differ only in case, spacing or punctuation, where each has one such partner."""
    old, new = _by_spelling(gone), _by_spelling(come)
    return {names[0]: new[key][0] for key, names in old.items() if len(names) == len(new.get(key, ())) == 1}


def in_same_place(before: Sequence[str], after: Sequence[str]) -> set[tuple[str, str]]:
    """Pair the columns that went and came which stand alike among those that stay, whatever changed elsewhere."""
    both = set(before).intersection(after)
    gone = dict(_places(before, both))
    return {(gone[place], new) for place, new in _places(after, both) if place in gone}


def _places(names: Sequence[str], both: Set[str]) -> Iterator[tuple[tuple[str | None, int], str]]:
    """Place each column that is not in `both` in its gap, twice: counted from the gap's start, and from its end."""
    left = None
    for stays, group in groupby(names, both.__contains__):
        run = list(group)
        if stays:
            left = run[-1]
        else:
            yield from (((left, at - start), name) for at, name in enumerate(run) for start in (0, len(run)))


def has_like_values(old: Column, new: Column, same_rows: bool) -> bool:
    """Compare two columns of one type. `same_rows` says that the other columns begin with the cells that they did."""
    if same_rows and (cells := list(zip(old.first, new.first, strict=False))):
        if any(one != other for one, other in cells):
            return False
        if len(set(cells)) > 1:
            return True
    found, share = _overlap(old, new)
    # Flags, small numbers and dates are alike in many columns that have nothing to do with each other.
    needed = 1 if _are_akin(old.name, new.name) else _FEW if old.datatype in ("string", "decimal", "double") else _MANY
    if found >= needed and share >= _SHARED:
        return True
    if min(old.distinct or 0, new.distinct or 0) < needed or old.minimum is None:
        return False
    is_same = (old.minimum, old.maximum, old.distinct) == (new.minimum, new.maximum, new.distinct)
    return is_same or _shared_range(old, new) >= _SAME_RANGE


def may_hold_values_of(new: Column, old: Column) -> bool:
    """Tell whether a column could be one that went as it came, in any other form."""
    kinds = {old.datatype, new.datatype}
    is_alike = len(kinds) == 1 or new.datatype == "string" or kinds <= _NUMBERS or kinds <= _TIMES
    return is_alike or not old.distinct or _are_akin(old.name, new.name) or shares_values(new, old)


def shares_values(new: Column, old: Column) -> bool:
    """Tell whether a column has the name, or so many of the values, of another that it may be that one come back."""
    found, share = _overlap(old, new)
    needed = _FEW if old.datatype == "string" else _MANY
    return spelling_of(old.name) == spelling_of(new.name) or (found >= needed and share >= _SHARED)


def _by_spelling(names: Collection[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(spelling_of(name), []).append(name)
    return found


def _are_akin(one: str, other: str) -> bool:
    """Tell whether one name abbreviates the other, as `qty` does `quantity`, or only adds words to it."""
    short, long = sorted((spelling_of(one), spelling_of(other)), key=len)
    letters, words = iter(long), sorted((set(words_of(one)), set(words_of(other))), key=len)
    return (len(short) > 1 and short[0] == long[0] and all(each in letters for each in short)) or set() < words[
        0
    ] <= words[1]


def _overlap(old: Column, new: Column) -> tuple[int, float]:
    """Count the values that both have, and give their share of the column with fewer."""
    if not (old.sketch and new.sketch):
        return 0, 0.0
    few, many = sorted((_sketch(old), _sketch(new)), key=lambda each: each.distinct())
    found, tried = few.overlap(many)
    return found, found / tried if tried else 0.0


def _sketch(column: Column) -> "Sketch":
    from kg.values.sketch import Sketch

    return Sketch.from_bytes(column.sketch)


def _shared_range(old: Column, new: Column) -> float:
    bounds = (old.minimum, old.maximum, new.minimum, new.maximum)
    if old.datatype not in _NUMBERS or None in bounds:
        return 0.0
    low, high, other_low, other_high = (float(each or 0) for each in bounds)
    span = max(high, other_high) - min(low, other_low)
    return (min(high, other_high) - max(low, other_low)) / span if span else 0.0
