"""Cuts a list into pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Paged(Generic[Item]):
    shown: Sequence[Item]
    page: int
    pages: int
    total: int


def paged(items: Sequence[Item], page: int, size: int) -> Paged[Item]:
    """Return one page of the items, or the last if there are fewer pages."""
    pages = -(-len(items) // size)
    page = max(min(page, pages), 1)
    return Paged(items[(page - 1) * size : page * size], page, pages, len(items))
