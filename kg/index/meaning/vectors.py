"""Holds one model's vectors by key: in a SQLite file, and as one matrix in memory."""

import json
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.index.meaning.encoder import Vectors
from kg.model.errors import DISK_REMEDY, StoreError
from kg.store.state.database import Database

Keys = NDArray[np.int64]
_SCHEMA = "CREATE TABLE vectors (key INTEGER PRIMARY KEY, vector BLOB NOT NULL)"
_PAGE = 5000
_STEPS = 127


class Matrix(NamedTuple):
    keys: Keys
    vectors: Vectors


class VectorFile:
    """One thread at a time may change it. A `matrix` that was taken before stays as it was."""

    def __init__(self, path: Path, model: str, dimensions: int) -> None:
        """Open the file. One that is missing, damaged or of another model begins empty."""
        self._database = Database(path, "It is an index, and is made anew.", durable=False)
        self._dimensions, version = dimensions, zlib.crc32(f"{model} {_SCHEMA}".encode()) >> 1
        try:
            self._database.open()
            if self._database.value("PRAGMA user_version") == version:
                self._load()
                return
        except (StoreError, ValueError, TypeError):
            pass
        self._database.close()
        remove_file(path)
        self._database.open()
        self._database.execute_script(f"{_SCHEMA}; PRAGMA user_version = {version}")
        self._load()

    def add(self, keys: Sequence[int], vectors: Vectors) -> None:
        """Store new vectors, with a byte for each number."""
        largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
        packed = np.rint(vectors / largest * _STEPS).astype(np.int8)
        rows = zip(keys, map(np.ndarray.tobytes, packed), strict=True)
        self._database.execute_many("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        self._append(keys, packed)

    def keep_only(self, keys: Collection[int]) -> None:
        if stale := self.keys.difference(keys):
            query = "DELETE FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
            self._database.execute(query, json.dumps(list(stale)))
            self._load()

    def compact(self) -> None:
        self._database.vacuum()

    def close(self) -> None:
        self._database.close()

    def _load(self) -> None:
        self.keys: set[int] = set()
        self._room = self._empty(self._database.value("SELECT count(*) FROM vectors"))
        query, start = "SELECT key, vector FROM vectors WHERE key >= ? ORDER BY key LIMIT ?", -(2**63)
        self.matrix = self._empty(0)
        while page := self._database.select(query, start, _PAGE):
            packed = np.frombuffer(b"".join(vector for _, vector in page), np.int8)
            self._append([key for key, _ in page], packed.reshape(len(page), self._dimensions))
            start = page[-1][0] + 1

    def _append(self, keys: Sequence[int], packed: NDArray[np.int8]) -> None:
        start, end = len(self.keys), len(self.keys) + len(keys)
        if end > len(self._room.keys):
            self._room = self._empty(end)
            self._room.keys[:start], self._room.vectors[:start] = self.matrix
        vectors = packed.astype(np.float32)
        self._room.keys[start:end] = keys
        self._room.vectors[start:end] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        self.keys.update(keys)
        self.matrix = Matrix(self._room.keys[:end], self._room.vectors[:end])

    def _empty(self, rows: int) -> Matrix:
        """Make room for twice as many. The half that is not written to takes no memory."""
        return Matrix(np.empty(2 * rows, np.int64), np.empty((2 * rows, self._dimensions), np.float32))


def remove_file(path: Path) -> None:
    """Remove a file of vectors, and leave its folder ready for another."""
    try:
        path.parent.mkdir(exist_ok=True)
        for each in path.parent.glob(f"{path.name}*"):
            each.unlink()
    except OSError as error:
        raise StoreError(f"cannot write to {path.parent}: {error.strerror}", DISK_REMEDY) from error
