"""Tries a Domain that was defined after a file was read against its stored profile."""

from contextlib import suppress
from functools import lru_cache

import msgspec

from kg.model.domains import Domain, Fit
from kg.rdf.vocabulary import KG
from kg.store.graph.view import Description
from kg.values.domains.chooser import NUMERIC
from kg.values.domains.fitting import Cell, Fitter, is_range_only, prefix_of, takes_numbers

_CLIPPED = "…"


def passed_by_profile(domain: Domain, fit: Fit, datatype: str | None, facts: Description) -> dict[str, int] | None:
    """Return what to add to `fit.passed` for a Domain's test, or `None` if only the file can tell."""
    test, low, high = domain.test, facts.text(KG.minimum), facts.text(KG.maximum)
    if datatype in NUMERIC and not takes_numbers(test):
        return {}
    if low is None or high is None:
        return None
    seen = {low, high, *_frequent(facts)}
    if any(value.endswith(_CLIPPED) for value in seen):
        return None
    if len(seen) == facts.integer(KG.distinctCount):
        return _scaled(domain, sorted(seen), fit)
    if datatype in NUMERIC:
        if is_range_only(test) and (ends := _scaled(domain, [low, high], fit)).get(domain.key) == fit.sampled:
            return ends
        with suppress(ValueError):
            below = isinstance(test.minimum, float) and float(high) < test.minimum
            if below or (isinstance(test.maximum, float) and float(low) > test.maximum):
                return {}
        return None
    # Every value lies between the least and the greatest in the order of text, unless it has spaces to trim.
    if low[:1].isspace():
        return None
    if test.allowed and not test.source and not any(low[: len(value)] <= value <= high for value in test.allowed):
        return {}
    prefix = prefix_of(test.pattern or "")
    return None if low[: len(prefix)] <= prefix <= high else {}


def _frequent(facts: Description) -> list[str]:
    try:
        pairs = msgspec.json.decode(facts.text(KG.frequentValues) or "[]", type=list[tuple[str, int]])
    except msgspec.DecodeError:
        return []
    return [value for value, _ in pairs]


def _scaled(domain: Domain, values: list[Cell] | list[str], fit: Fit) -> dict[str, int]:
    found = _fitter(domain).fit([values])[0]
    return {key: count * fit.sampled // found.sampled for key, count in found.passed.items()}


@lru_cache(64)
def _fitter(domain: Domain) -> Fitter:
    return Fitter([domain])
