"""What a Domain asks of values and names, and what was found when a table's values were tried."""

from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import Struct

DISTINCTIVE = "!"
"""Appended to the key of a test, it counts the fitting values that also match the distinctive pattern."""
SHARE_ALONE = 0.8
"""The share of values that must be distinctive where the name says nothing, unless the Domain has its own."""


class ValueTest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A value fits if it meets every condition that is set."""

    pattern: str | None = None
    distinctive: str | None = None
    allowed: tuple[str, ...] = ()
    source: str | None = None
    check: str | None = None
    detector: str | None = None
    minimum: float | str | None = None
    """A number, or the ISO form of a date."""
    maximum: float | str | None = None

    def key(self, *hints: tuple[str, ...]) -> str:
        """Evidence is filed under this, so it outlasts any change to a Domain that leaves its test alone.

        Give the hints too, where they decide which columns are tried.
        """
        return blake2b(msgspec.json.encode((self, hints) if hints else self), digest_size=4).hexdigest()


class Domain(Struct, frozen=True, kw_only=True, omit_defaults=True):
    iri: str
    test: ValueTest
    key: str
    built_in: bool = False
    """Whether the test is the shipped one, whose patterns are known to run in linear time."""
    datatype: str | None = None
    hints: tuple[str, ...] = ()
    weak_hints: tuple[str, ...] = ()
    contrary_hints: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    broader: tuple[str, ...] = ()
    name_required: bool = False
    values_needed: int = 1
    share_needed: float = SHARE_ALONE
    personal: bool = False

    @property
    def is_loose(self) -> bool:
        """Tell whether nearly any value fits, so that only a hinting name or distinctive values are worth counting."""
        return bool(self.test.detector or (self.built_in and self.personal and self.name_required))


class Counts(NamedTuple):
    """What a detector finds in a sample."""

    fitting: int = 0
    distinctive: int = 0


class Fit(Struct, array_like=True, omit_defaults=True):
    """How many of a column's distinct values were tried, and how many passed each test that any passed."""

    sampled: int = 0
    passed: dict[str, int] = {}
    withheld: bool = False
    """Whether its minimum, maximum and frequent values were dropped as personal."""


class Evidence(Struct, omit_defaults=True):
    """What a table's values say, without any of them."""

    tests: list[str] = []
    columns: dict[str, Fit] = {}
    keep_personal: bool = False
    doubted: list[str] = []
    """The columns that look personal though no Domain fits, or did so in some of a feed's parts and not in others."""


class PersonalOverride(Struct, frozen=True):
    """The store's word on whether a column is personal, where a reader of its file would judge otherwise."""

    table: str | None
    column: str
    personal: bool
    members: tuple[str, ...] = ()
    """The names that lead to the column's file, in an archive."""


def merge_evidence(parts: list[Evidence], distinct: dict[str, int]) -> Evidence:
    """Pool the evidence of part files, given the distinct count of each column over all of them."""
    tests = [key for key in parts[0].tests if all(key in part.tests for part in parts)]
    merged = Evidence(tests, {}, all(part.keep_personal for part in parts))
    for name, most in distinct.items():
        fits = [fit for part in parts if (fit := part.columns.get(name)) and fit.sampled]
        if not (total := sum(fit.sampled for fit in fits)):
            if any(name in part.columns for part in parts):
                merged.columns[name] = Fit(withheld=True)
            continue
        # Parts repeat each other's values, which must not count as more evidence.
        sampled = max(1, min(total, most))
        keys = sorted({key for fit in fits for key in fit.passed if key.removesuffix(DISTINCTIVE) in tests})
        passed = {key: round(sum(fit.passed.get(key, 0) for fit in fits) * sampled / total) for key in keys}
        merged.columns[name] = Fit(sampled, passed, all(fit.withheld for fit in fits))
        if len({fit.withheld for fit in fits}) > 1 or any(name in part.doubted for part in parts):
            merged.doubted.append(name)
    return merged
