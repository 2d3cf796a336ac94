"""Finds statements or quads by one of their terms. An index is made when it is first asked for, since few ever are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from kg.rdf.terms import Row, Statement

Item = TypeVar("Item", Statement, Row)


class LazyIndexes(dict[Any, dict[int, dict[Any, dict[Item, None]]]], Generic[Item]):
    """By the one property that they cover, or `None` for all, and then by the place of their keys in an item."""

    def find(self, predicate: Any, place: int, key: Any, read: Callable[[Any], Iterable[Item]]) -> dict[Item, None]:
        """Return the items with a key in one place. `read` gives all with a property, if an index is to be made."""
        indexes = self.setdefault(predicate, {})
        if place not in indexes:
            index: dict[Any, dict[Item, None]] = defaultdict(dict)
            for item in read(predicate):
                index[item[place]][item] = None
            indexes[place] = index  # only now, since other threads may be reading
        return indexes[place].get(key) or {}

    def add(self, item: Item) -> None:
        for entries in self._entries(item):
            entries[item] = None

    def remove(self, item: Item) -> None:
        for entries in self._entries(item):
            del entries[item]

    def _entries(self, item: Item) -> Iterator[dict[Item, None]]:
        for predicate in (item[1], None):
            for place, index in self.get(predicate, {}).items():
                yield index[item[place]]
