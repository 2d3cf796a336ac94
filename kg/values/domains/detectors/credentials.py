"""Recognises keys, tokens and hashes of passwords by their form."""

from collections.abc import Callable
from itertools import islice

from kg.model.domains import Counts
from kg.values.secrets import has_secret

_PROBE = 3
_SHORTEST = 20


def may_be_secrets(values: list[str], fits: Callable[[str], object]) -> bool:
    return max(map(len, islice(filter(fits, values), _PROBE)), default=0) >= _SHORTEST


def secrets(values: list[str]) -> Counts:
    """Under a name such as `password`, anything fits."""
    is_likely = any(len(value) >= _SHORTEST and has_secret(value) for value in values[:_PROBE])
    return Counts(len(values), sum(map(has_secret, values)) if is_likely else 0)
