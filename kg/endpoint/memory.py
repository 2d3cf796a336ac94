"""Keeps a server's memory near what it uses. glibc's allocator otherwise holds on to the most that each thread had."""

import ctypes
from contextlib import suppress

TRIM_EVERY = 10.0
_M_ARENA_MAX = -8
_ARENAS = 2


def limit_arenas() -> None:
    """Have threads share their free memory. Call it before they start, since each keeps its first arena."""
    with suppress(AttributeError):  # not glibc
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)


def trim() -> None:
    """Give free pages back to the system."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
