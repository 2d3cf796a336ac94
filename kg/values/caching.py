"""Caches the results of one object's method."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakMethod

Method = TypeVar("Method", bound=Callable[..., Any])


def cached_method(method: Method, maxsize: int | None = None) -> Method:
    """Return a cached method for its own object to keep. It must not outlive that object.

    `lru_cache` would make a reference cycle, so that a checkpoint or a Transaction stayed until the collector ran.
    """
    weak: Any = WeakMethod(method)
    return cast(Method, lru_cache(maxsize)(lambda *arguments: weak()(*arguments)))
