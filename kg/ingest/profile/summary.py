"""What is remembered of values that have been let go."""

from typing import NamedTuple

import numpy as np

from kg.ingest.profile.extent import Extent, widen
from kg.ingest.profile.hashing import Hashes
from kg.ingest.profile.values import Values
from kg.values.sketch import Sketch, sorted_set

_ALL = 1 << 64


class Summary(NamedTuple):
    """The extent of some values, and all their hashes below `ceiling`. Seeing a value twice changes nothing."""

    extent: Extent
    assumed: frozenset[str]
    hashes: Hashes
    ceiling: int = _ALL

    @classmethod
    def of(cls, values: Values, statistics: bool) -> "Summary":
        return cls(values.extent(), values.assumed, sorted_set(values.hashes()) if statistics else np.empty(0, "u8"))

    def merge(self, other: "Summary", room: int) -> "Summary":
        """The summary of both, with at most `room` hashes."""
        ceiling = min(self.ceiling, other.ceiling)
        parts = [part.hashes[: part.hashes.searchsorted(np.uint64(ceiling - 1), "right")] for part in (self, other)]
        hashes = sorted_set(np.concatenate(parts))
        if len(hashes) > room:
            hashes, ceiling = hashes[:room], int(hashes[room])
        return Summary(widen([self.extent, other.extent]), self.assumed | other.assumed, hashes, ceiling)

    def distinct(self) -> int:
        return round(len(self.hashes) * _ALL / self.ceiling)

    def sketch(self, size: int) -> Sketch:
        return Sketch.from_sorted(self.hashes, self.ceiling, size)
