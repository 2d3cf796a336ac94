"""Counts duplicate and unmatched keys exactly, in bounded memory: many keys are split by their hash, on disk."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.spill import spilled
from kg.values.hashing import hash_bytes

_BUCKETS = 256


class Keys:
    """Holds up to `room` bytes of text keys in memory. Equal keys share a bucket, so each is counted alone."""

    def __init__(self, room: int) -> None:
        self._room, self._bytes = room, 0
        self._held: list[pa.Array] = []
        self._runs: list[tuple[pa.Array, list[int]]] = []
        """Keys in the order of their buckets, with where each bucket starts."""

    def add(self, keys: pa.Array) -> None:
        self._held.append(keys)
        self._bytes += keys.nbytes
        if self._bytes > self._room:
            self._spill()

    def duplicates(self) -> int:
        return sum(len(keys) - len(pc.unique(keys)) for keys in self._buckets(bool(self._runs)))

    def not_among(self, others: "Keys") -> int:
        is_split = bool(self._runs or others._runs)
        pairs = zip(self._buckets(is_split), others._buckets(is_split), strict=True)
        return sum(len(mine) - (pc.sum(pc.is_in(mine, pc.unique(theirs))).as_py() or 0) for mine, theirs in pairs)

    def _spill(self) -> None:
        if self._bytes:
            keys = pa.concat_arrays(self._held)
            buckets = (hash_bytes(keys) % np.uint64(_BUCKETS)).astype(np.uint8)
            starts = [0, *np.bincount(buckets, minlength=_BUCKETS).cumsum().tolist()]
            self._runs.append((spilled([keys.take(buckets.argsort(kind="stable"))])[0], starts))
        self._held, self._bytes = [], 0

    def _buckets(self, is_split: bool) -> Iterator[pa.ChunkedArray]:
        if not is_split:
            yield pa.chunked_array(self._held, pa.string())
            return
        self._spill()
        for at in range(_BUCKETS):
            yield pa.chunked_array([keys[starts[at] : starts[at + 1]] for keys, starts in self._runs], pa.string())
