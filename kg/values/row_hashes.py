"""Holds the hashes of a column's first cells in the order of the rows, by which keys of several columns are found.

A sketch shows that each of two columns lies in another table. Only rows show that they lie there together.
An entry is one byte for the column's role, and then the hashes. Of a withheld column only the role is kept.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

SAMPLE_ROWS = 256
KEY_ROWS = 16_384
"""Of the leading columns that are unique together, this many rows are kept."""
ROWS_OF_LARGE = KEY_ROWS // 4
"""A table that cannot be kept whole only has to show that it is unique."""
MOST_PARTS = 4
UNIQUE = 0.98
"""Large counts are estimates, and real keys have the odd repeat."""

SAMPLE, KEY, BESIDE_KEY = b"s", b"k", b"b"
"""The roles. `KEY` marks the fewest leading columns that are unique together, and `BESIDE_KEY` the next few."""
_FACTOR = np.uint64(0x9E3779B97F4A7C15)

Cells = NDArray[np.uint32]


def entry_of(column: str) -> str:
    """Name the entry that holds a column's row hashes among an Object's sketches."""
    return f"\0{column}"


def packed(cells: Cells, role: bytes) -> bytes:
    return role + cells.astype("<u4").tobytes()


def unpacked(data: bytes) -> Cells:
    return np.frombuffer(data[1:], "<u4")


def role_of(data: bytes) -> bytes:
    return data[:1]


def withheld(sketches: dict[str, bytes], columns: Iterable[str]) -> dict[str, bytes]:
    """Return an Object's sketches without the row hashes of some columns."""
    return sketches | {entry: role_of(sketches[entry]) for entry in map(entry_of, columns) if entry in sketches}


def as_sample(data: bytes) -> bytes:
    """Keep only the first rows, and no claim to be part of a key."""
    return data and packed(unpacked(data)[:SAMPLE_ROWS], SAMPLE)


def combined(columns: Sequence[Cells]) -> NDArray[np.uint64]:
    """Hash each row of some columns of one length."""
    rows = columns[0].astype(np.uint64)
    for cells in columns[1:]:
        rows = rows * _FACTOR + cells
    return rows
