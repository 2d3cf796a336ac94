"""Sketches a column: keeps a sample of its hashed values that can be merged and compared.

A sketch holds every 32-bit hash of its column that lies below a ceiling. Two sketches are therefore complete, and
comparable, below the lower of their ceilings.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kg.model.errors import StoreError

SPACE = 1 << 32
USUAL_SIZE = 1024
KEY_SIZE = 1 << 18
"""Keys keep many more hashes, so that a small column can be found within them."""

_VERSION = 1
_HEADER = struct.Struct("<BBI")
_PLAIN, _PACKED = 0, 1
_HALF = np.array(32, np.uint64)
T = TypeVar("T", bound=np.generic)


def sorted_set(values: NDArray[T]) -> NDArray[T]:
    """Sort and drop repeats, as `np.unique` does, but several times faster."""
    values = values.copy()
    values.sort()
    return _without_repeats(values)


def _without_repeats(values: NDArray[T]) -> NDArray[T]:
    differs = values[:-1] != values[1:]
    return values if not len(differs) or differs[differs.argmin()] else values[np.concatenate((differs, [True]))]


def size_for(datatype: str, distinct: int, values: int) -> int:
    """Choose how many hashes to keep of a column, given its numbers of distinct and of non-null values."""
    if datatype in ("integer", "string") and 2 * distinct >= values:
        return KEY_SIZE
    if datatype in ("decimal", "double"):
        return min(max(64, distinct // 4), USUAL_SIZE)
    return USUAL_SIZE


@dataclass(frozen=True, slots=True, eq=False)
class Sketch:
    """All of a column's hashes below `ceiling`, sorted and without repeats."""

    hashes: NDArray[np.uint32]
    ceiling: int = SPACE

    @classmethod
    def from_sorted(cls, hashes: NDArray[np.uint64], ceiling: int, size: int) -> "Sketch":
        """Sketch a column from all of its 64-bit hashes below `ceiling`, in ascending order."""
        short = _without_repeats((hashes >> _HALF).astype(np.uint32))
        if (ceiling := ceiling // SPACE) < SPACE:
            short = cls(short)._below(ceiling)
        return cls(short, ceiling).trimmed(size)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote. No bytes stand for a column without values."""
        if not data:
            return cls(np.empty(0, np.uint32))
        remedy = "use the release of lake-kg that wrote it, or crawl into a new store"
        if data[0] != _VERSION:
            raise StoreError(f"a value sketch has version {data[0]}, and this release reads {_VERSION}", remedy)
        try:
            _, layout, highest = _HEADER.unpack_from(data)
            if layout == _PLAIN:
                return cls(np.frombuffer(data, "<u4", offset=_HEADER.size), highest + 1)
            planes = np.frombuffer(zlib.decompress(data[_HEADER.size :]), np.uint8).reshape(4, -1)
        except (struct.error, zlib.error, ValueError) as error:
            raise StoreError(f"a value sketch is damaged: {error}", "restore the store from a backup") from error
        return cls(planes.T.copy().view("<u4").ravel().cumsum(dtype=np.uint32), highest + 1)

    def to_bytes(self, *, compress: bool = True) -> bytes:
        if len(self.hashes) <= USUAL_SIZE or not compress:
            return _HEADER.pack(_VERSION, _PLAIN, self.ceiling - 1) + self.hashes.astype("<u4").tobytes()
        # The gaps between many sorted hashes are small, so their high bytes compress well once laid side by side.
        planes = np.diff(self.hashes, prepend=np.uint32(0)).astype("<u4").view(np.uint8).reshape(-1, 4).T
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        return _HEADER.pack(_VERSION, _PACKED, self.ceiling - 1) + packer.compress(planes.tobytes()) + packer.flush()

    @property
    def complete(self) -> bool:
        """Tell whether every value of the column is here."""
        return self.ceiling == SPACE

    def trimmed(self, size: int) -> "Sketch":
        """Cut the sketch down to at most `size` hashes."""
        return self if len(self.hashes) <= size else Sketch(self.hashes[:size].copy(), int(self.hashes[size]))

    @classmethod
    def union(cls, sketches: Sequence["Sketch"]) -> "Sketch":
        """Return the sketch of some columns' values together."""
        ceiling = min(each.ceiling for each in sketches)
        return cls(sorted_set(np.concatenate([each._below(ceiling) for each in sketches])), ceiling).trimmed(KEY_SIZE)

    def distinct(self) -> int:
        """Estimate the number of distinct values."""
        return round(len(self.hashes) * SPACE / self.ceiling)

    def overlap(self, other: "Sketch") -> tuple[int, int]:
        """Count this column's values that were found in the other, and those that could be looked up."""
        mine, theirs = self._comparable(other)
        if not len(theirs):
            return 0, len(mine)
        return int(np.count_nonzero(theirs.take(theirs.searchsorted(mine), mode="clip") == mine)), len(mine)

    def holds(self, value: int) -> bool:
        """Tell whether a hash is here."""
        at = int(self.hashes.searchsorted(np.uint32(value)))
        return at < len(self.hashes) and int(self.hashes[at]) == value

    def meets(self, hashes: NDArray[np.uint32]) -> bool:
        """Tell whether any of some sorted hashes is here."""
        few, many = (self.hashes, hashes) if len(self.hashes) < len(hashes) else (hashes, self.hashes)
        return bool(np.count_nonzero(many.take(many.searchsorted(few), mode="clip") == few))

    def containment(self, other: "Sketch") -> float:
        """Estimate the share of this column's distinct values that the other holds; 0 without evidence."""
        found, tried = self.overlap(other)
        return found / tried if tried else 0.0

    def _comparable(self, other: "Sketch") -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        return self._below(other.ceiling), other._below(self.ceiling)

    def _below(self, ceiling: int) -> NDArray[np.uint32]:
        return self.hashes if ceiling >= self.ceiling else self.hashes[: self.hashes.searchsorted(np.uint32(ceiling))]
