"""Tracks which Data a value is. Values travel unchanged, so within a process they are known by their identity."""

import os
import sys
import threading
import weakref
from collections import deque
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from kg.capture.process import warn_once

Value = TypeVar("Value")


class DataOrigin(NamedTuple):
    ids: tuple[str, ...]
    """The id of the Data; or, if selectivity skipped it, those of its nearest recorded ancestors."""
    run: str = ""
    component: str = ""
    port: str = ""


class Tagged(Struct, Generic[Value], frozen=True):
    """A value with its lineage, which survives pickling. A traced component receives the value alone."""

    value: Value
    _origins: tuple[DataOrigin, ...] = ()

    @property
    def id(self) -> str | None:
        """Return the id of the Data, or of a recorded ancestor if selectivity skipped it."""
        return next((data for origin in self._origins for data in origin.ids), None)


def is_shared(value: object) -> bool:
    """Tell whether Python keeps one object for every value equal to this."""
    if type(value) is int:
        return -5 <= value <= 256
    return (type(value) is str or type(value) is bytes) and len(value) < 2


class _Output:
    __slots__ = ("ambiguous", "held", "origin", "read")

    def __init__(self, origin: DataOrigin, held: object) -> None:
        self.origin, self.held = origin, held
        self.read = self.ambiguous = False


_RECENT = 4


class OriginRegistry:
    """Maps each living output to its latest origin. It keeps no value alive for long."""

    def __init__(self) -> None:
        self._entries: dict[int, _Output] = {}
        self._recent: deque[int] = deque()
        self._older: deque[int] = deque()
        self.renew_lock()
        probe = _Output(DataOrigin(()), object())
        self._unused = sys.getrefcount(probe.held)

    def renew_lock(self) -> None:
        self._lock = threading.RLock()

    def get(self, value: object) -> DataOrigin | None:
        entry = self._entries.get(id(value))
        if entry is None:
            return None
        if entry.ambiguous and entry.read:
            remedy = "Python makes one object of equal small values. Trace it with tagged=True."
            warn_once(f"equal outputs of {entry.origin.component} cannot be told apart", remedy)
        entry.read = True
        return entry.origin

    def __contains__(self, value: object) -> bool:
        return id(value) in self._entries

    def put(self, value: object, origin: DataOrigin) -> None:
        if value is None or type(value) is bool or (type(value) is tuple and not value):
            return
        key, entries = id(value), self._entries
        with self._lock:
            if entry := entries.get(key):
                entry.ambiguous = not entry.read and entry.origin.component == origin.component and is_shared(value)
                entry.origin, entry.read = origin, False
            elif type(value).__weakrefoffset__:
                entries[key] = _Output(origin, weakref.ref(value, lambda _: entries.pop(key, None)))
            else:
                # Lists, dicts and numbers take no weak reference. Holding them keeps their address from being reused.
                entries[key] = _Output(origin, value)
                self._recent.append(key)
            self._sweep()

    def _sweep(self) -> None:
        """Drop a few values that nothing else refers to. Most die young."""
        if len(self._recent) > _RECENT:
            self._check(self._recent.popleft())
        for _ in range(min(2, len(self._older))):
            self._check(self._older.popleft())

    def _check(self, key: int) -> None:
        if sys.getrefcount(self._entries[key].held) > self._unused:
            self._older.append(key)
        else:
            del self._entries[key]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._recent.clear()
            self._older.clear()


registry = OriginRegistry()
os.register_at_fork(after_in_child=registry.renew_lock)

_CONTAINERS = (list, tuple, dict)
_GLANCE = 8


def find(value: Any, depth: int = 2) -> tuple[Any, list[DataOrigin]]:
    """Strip a value of its tags, and find the outputs that it is or holds."""
    kind = type(value)
    if kind is Tagged:
        return value.value, list(value._origins)
    if origin := registry.get(value):
        return value, [origin]
    if not depth or kind not in _CONTAINERS:
        return value, []
    origins: list[DataOrigin] = []
    plain, changed, chance = [], False, False
    for item in value.values() if kind is dict else value:
        inner, found = find(item, depth - 1)
        plain.append(inner)
        changed = changed or inner is not item
        origins += found
        chance = chance or (not found and is_shared(item))
        if not origins and len(plain) == _GLANCE:
            return value, []
    if changed:
        return (dict(zip(value, plain, strict=True)) if kind is dict else kind(plain)), origins
    if chance and kind is not dict and all(is_shared(item) for item in value):
        return value, []  # plain small numbers, of which some happen to equal an output
    return value, origins


def tag(value: Value) -> Tagged[Value]:
    """Wrap an output with its lineage, to send to another process."""
    plain, origins = find(value)
    return Tagged(plain, tuple(origins))
