"""Hashes the terms of a column or a document, so that they can be compared but not read.

Stored hashes depend on every constant here. They are sorted 32-bit numbers, and where there are too many the least are
kept, so that two samples of one vocabulary agree.
"""

import struct
from collections.abc import Iterable
from zlib import crc32

PER_COLUMN = 128
PER_DOCUMENT = 1024


def hashed(terms: Iterable[str], size: int = PER_COLUMN) -> bytes:
    return _packed(set(map(crc32, map(str.encode, terms))), size)


def merged(one: bytes, other: bytes, size: int = PER_COLUMN) -> bytes:
    """Return the term hashes of both together."""
    return _packed({*unpacked(one), *unpacked(other)}, size)


def unpacked(hashes: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(hashes) // 4}I", hashes)


def _packed(hashes: set[int], size: int) -> bytes:
    least = sorted(hashes)[:size]
    return struct.pack(f"<{len(least)}I", *least)
