"""Summarise a JSON value of any size: the first parts of each object and array, and counts of the rest."""

from collections.abc import Iterator
from typing import Any, Literal

from kg.ingest.wrappers.nested.fields import MAX_DEPTH, MAX_FIELDS, Elements, Members, elements_of, members_of

Steps = tuple[str | int, ...]
"""The way to a value: the name of a member, or the place of an element, for each level."""
Kind = Literal["object", "array", "scalar"]

_KINDS: dict[type, Kind] = {dict: "object", Members: "object", list: "array", Elements: "array"}
_KEPT_CHARACTERS = 2 << 20
_PART_CHARACTERS = 300
_LONGEST_TEXT = 1000
_RESERVE = 16 << 20
_KEPT_RECORDS = 20
_KEPT_NAMES = 200


class Outline:
    __slots__ = ("is_uniform", "keys", "kind", "last", "parts", "size", "value", "weight")

    def __init__(self, kind: Kind, value: Any = None) -> None:
        self.kind, self.value = kind, value
        self.parts: dict[Any, Outline] = {}
        """The first members by their names, or the first elements by their places."""
        self.size = 0
        """How many parts it has, kept or not."""
        self.weight = int(kind == "scalar")
        """How many scalars lie in it."""
        self.keys = 0
        """A hash of the names of all its members, in order."""
        self.is_uniform = True
        """Whether all its parts are of one kind and size, and have the same names."""
        self.last: tuple[Any, Any] = (None, None)
        """The name or place of its last part, and that part if it is an integer."""

    def holds(self, kind: Kind) -> bool:
        """Tell whether it has parts of a kind, and no others but nulls."""
        return {part.kind for part in self.parts.values() if part.kind != "scalar" or part.value is not None} == {kind}

    def holds_mostly(self, kind: Kind) -> bool:
        return self.holds(kind) or 2 * sum(part.kind == kind for part in self.parts.values()) > len(self.parts)

    def values(self) -> list[Any]:
        return [part.value for part in self.parts.values()]

    def walk(self, steps: Steps = ()) -> Iterator[tuple[Steps, "Outline"]]:
        """Yield it and the members at any depth below it, without entering arrays."""
        yield steps, self
        for name, part in self.parts.items() if self.kind == "object" else ():
            yield from part.walk((*steps, name))


def kind_of(value: Any) -> Kind:
    return _KINDS.get(type(value), "scalar")


def parts_of(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield an object's members with their names, or an array's elements with their places."""
    return iter(members_of(value)) if kind_of(value) == "object" else enumerate(elements_of(value))


class Outliner:
    """Makes outlines, and keeps fewer parts of each value once it holds a few megabytes."""

    def __init__(self) -> None:
        self._room = _KEPT_CHARACTERS

    def outline(self, value: Any, depth: int = 0) -> Outline:
        self._room -= _PART_CHARACTERS
        if (kind := kind_of(value)) == "scalar" or depth > MAX_DEPTH:
            text = value[:_LONGEST_TEXT] if isinstance(value, str) else None
            self._room -= len(text or "")
            return Outline("scalar", text or (value if kind == "scalar" else None))
        whole, first = Outline(kind), None
        for key, part in parts_of(value):
            if whole.size < self._most_kept(kind, kind_of(part), depth):
                kept = whole.parts[key] = self.outline(part, depth + 1)
                weight, size, keys = kept.weight, kept.size, kept.keys
            else:
                weight, size, keys = _measure(part, depth + 1)
            whole.size += 1
            whole.weight += weight
            whole.keys = hash((whole.keys, key)) if kind == "object" else 0
            form = kind_of(part), size, keys
            first = first or form
            whole.is_uniform &= form == first
            whole.last = key, part if type(part) is int else None
        return whole

    def _most_kept(self, kind: Kind, part: Kind, depth: int) -> int:
        if self._room > 0:
            return MAX_FIELDS
        if self._room < -_RESERVE and depth > 1:
            return 0
        return _KEPT_RECORDS if kind == "array" and part != "scalar" else _KEPT_NAMES


def _measure(value: Any, depth: int) -> tuple[int, int, int]:
    """Find the weight, size and keys of a value that is not kept."""
    if type(value) not in _KINDS or depth > MAX_DEPTH:
        return 1, 0, 0
    weight = size = keys = 0
    for key, part in parts_of(value):
        weight += _measure(part, depth + 1)[0] if type(part) in _KINDS else 1
        size += 1
        keys = hash((keys, key)) if type(key) is str else 0
    return weight, size, keys
