"""Follows links until nothing new is reached."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def closure(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the starts and all that `step` leads to from them, once each, breadth first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        fresh = [other for other in dict.fromkeys(step(item)) if other not in seen]
        found += fresh
        seen.update(fresh)
    return found
