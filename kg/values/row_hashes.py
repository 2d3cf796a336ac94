"""Holds the hashes of a column's first cells in the order of the rows, by which keys of several columns are found.

A sketch shows that each of two columns lies in another table. Only rows show that they lie there together.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SAMPLE_ROWS = 256
KEY_ROWS = 16_384
"""Of the leading columns that are unique together, this many rows are kept."""
MOST_PARTS = 4
UNIQUE = 0.98
"""Large counts are estimates, and real keys have the odd repeat."""

_SAMPLE, _KEY = b"s", b"k"
_FACTOR = np.uint64(0x9E3779B97F4A7C15)

Cells = NDArray[np.uint32]


def entry_of(column: str) -> str:
    """Name the entry that holds a column's row hashes among an Object's sketches."""
    return f"\0{column}"


def packed(cells: Cells, is_key_part: bool) -> bytes:
    return (_KEY if is_key_part else _SAMPLE) + cells.astype("<u4").tobytes()


def unpacked(data: bytes) -> Cells:
    return np.frombuffer(data[1:], "<u4")


def is_key_part(data: bytes) -> bool:
    return data.startswith(_KEY)


def as_sample(data: bytes) -> bytes:
    """Keep only the first rows, and no claim to be part of a key."""
    return data and packed(unpacked(data)[:SAMPLE_ROWS], False)


def combined(columns: Sequence[Cells]) -> NDArray[np.uint64]:
    """Hash each row of some columns of one length."""
    rows = columns[0].astype(np.uint64)
    for cells in columns[1:]:
        rows = rows * _FACTOR + cells
    return rows
