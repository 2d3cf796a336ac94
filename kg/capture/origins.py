"""Tracks which Data a value is. Values travel unchanged, so within a process they are known by their identity."""

import marshal
import os
import sys
import sysconfig
import threading
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from inspect import getattr_static, isclass, unwrap
from types import FunctionType, MethodType
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

Value = TypeVar("Value")


class DataOrigin(NamedTuple):
    ids: tuple[str, ...]
    """The id of the Data; or, if selectivity skipped it, those of its nearest recorded ancestors."""
    run: str = ""
    component: str = ""
    port: str = ""
    is_certain: bool = True
    """False, and with no ids, for a value that only equals an output of the component."""


class Tagged(Struct, Generic[Value], frozen=True):
    """A value with its lineage, which survives pickling. A traced component receives the value alone."""

    value: Value
    _origins: tuple[DataOrigin, ...] = ()

    @property
    def id(self) -> str | None:
        """Return the id of the Data, or of a recorded ancestor if selectivity skipped it."""
        return next((data for origin in self._origins for data in origin.ids), None)


_INTERNED, _LONGEST_NAME = b"tAZ", 256
"""The type codes that `marshal` gives to interned strings. Asking `sys.intern` would intern the string."""
_IMMUTABLE = (int, float, complex, str, bytes, tuple, frozenset)
_CACHED = type(cache(len))
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
"""Calls are not followed into these, which would make `trace` slow."""
_constants: dict[int, object] = {}


def note_constants(target: object, program: object) -> None:
    """Remember the constants that a component can return, since other code may have the very same objects."""
    held: list[object] = []
    while isinstance(target, partial):
        held, target = [*held, *target.args, *target.keywords.values()], target.func
    held.append(target.__self__ if type(target) is MethodType else target)
    kinds = program.__mro__[:-1] if isclass(program) else ()
    found = [member for kind in kinds for member in vars(kind).values()] or [program]
    own, seen = len(found), set[FunctionType]()
    for at, each in enumerate(found):  # it grows by what each function reaches
        function = _function_in(each)
        if function and function not in seen and (at < own or not function.__code__.co_filename.startswith(_LIBRARIES)):
            seen.add(function)
            found += _reachable_from(function, held)
    _constants.update((id(each), each) for each in (*held, *found) if type(each) in _IMMUTABLE)


def _function_in(value: Any) -> FunctionType | None:
    value = value.__func__ if type(value) in (MethodType, staticmethod, classmethod) else value
    value = unwrap(value) if type(value) in (FunctionType, _CACHED) else None
    return value if type(value) is FunctionType else None


def _reachable_from(function: FunctionType, held: list[object]) -> list[object]:
    """List a function's literals, defaults and outer variables, with what it names in those: `LIMITS["a"]`."""
    code = function.__code__
    names = {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
    found = [*held, *(function.__globals__[name] for name in code.co_names if name in function.__globals__)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            found.append(cell.cell_contents)
    found += [each.get(n) if type(each) is dict else getattr_static(each, n, None) for each in found for n in names]
    return [*found, *code.co_consts, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def is_shared(value: object) -> bool:
    """Tell whether Python may give this very object for any value that equals it."""
    if id(value) in _constants:
        return True
    if type(value) is int:
        return -5 <= value <= 256
    if type(value) is str:
        return len(value) < 2 or (len(value) <= _LONGEST_NAME and marshal.dumps(value)[0] & 0x7F in _INTERNED)
    if type(value) is bytes:
        return len(value) < 2
    return not value if type(value) is tuple else isinstance(value, bool | Enum)


class _Output:
    __slots__ = ("held", "is_certain", "origin", "untagged")

    def __init__(self, origin: DataOrigin, held: object, is_certain: bool = True) -> None:
        self.origin, self.held = origin, held
        self.is_certain = is_certain
        """Whether whoever has this object must have it from that origin."""
        self.untagged = 1
        """How many outputs this object has been, less those whose use is known."""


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

    def get(self, value: object, tagging: bool = False) -> DataOrigin | None:
        """Find a value's origin. Whoever tags a value vouches that it is an output, so a sole candidate is certain."""
        entry = self._entries.get(id(value))
        if entry is None:
            return None
        if entry.is_certain or (tagging and entry.untagged == 1):
            entry.untagged = 0 if tagging else entry.untagged
            return entry.origin
        return entry.origin._replace(ids=(), is_certain=False)

    def note_taken(self, value: object) -> None:
        """Note that an output went straight to a traced component, so that a later `tag` does not mean it."""
        if (entry := self._entries.get(id(value))) and entry.untagged:
            entry.untagged -= 1

    def put(self, value: object, origin: DataOrigin, inputs: Iterable[object]) -> None:
        if value is None:
            return
        key, entries = id(value), self._entries
        with self._lock:
            if entry := entries.get(key):
                # A constant that is given twice is two outputs. What is passed on or changed in place is the later.
                if type(value) in _IMMUTABLE and not any(value is each for each in inputs):
                    entry.is_certain = False
                entry.origin, entry.untagged = origin, 1 if entry.is_certain else entry.untagged + 1
            elif type(value).__weakrefoffset__:
                entries[key] = _Output(
                    origin, weakref.ref(value, lambda _: entries.pop(key, None)), not is_shared(value)
                )
            else:
                # Lists, dicts and numbers take no weak reference. Holding them keeps their address from being reused.
                entries[key] = _Output(origin, value, not is_shared(value))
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
            _constants.clear()


registry = OriginRegistry()
os.register_at_fork(after_in_child=registry.renew_lock)

_CONTAINERS = (list, tuple, dict)
_GLANCE = 8


def find(value: Any, depth: int = 2, tagging: bool = False) -> tuple[Any, list[DataOrigin]]:
    """Strip a value of its tags, and find the outputs that it is or holds."""
    kind = type(value)
    if kind is Tagged:
        return value.value, list(value._origins)
    if origin := registry.get(value, tagging):
        return value, [origin]
    if not depth or kind not in _CONTAINERS:
        return value, []
    origins: list[DataOrigin] = []
    plain, changed = [], False
    for item in value.values() if kind is dict else value:
        inner, found = find(item, depth - 1, tagging)
        plain.append(inner)
        changed = changed or inner is not item
        origins += found
        if not origins and len(plain) == _GLANCE:
            return value, []
    if changed:
        return (dict(zip(value, plain, strict=True)) if kind is dict else kind(plain)), origins
    return value, origins


def tag(value: Value) -> Tagged[Value]:
    """Wrap an output with its lineage, to send to another process or to tell it from equal values."""
    plain, origins = find(value, tagging=True)
    return Tagged(plain, tuple(origins))
