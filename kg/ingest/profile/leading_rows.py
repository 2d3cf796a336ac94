"""Hash the first rows of a table, as evidence for keys of several columns."""

import re
from itertools import islice
from math import prod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.model.reading import Column
from kg.values.cells import STRING, Cells, concatenated
from kg.values.hashing import hash_bytes
from kg.values.row_hashes import (
    BESIDE_KEY,
    KEY,
    KEY_ROWS,
    MOST_PARTS,
    ROWS_OF_LARGE,
    SAMPLE,
    SAMPLE_ROWS,
    UNIQUE,
    combined,
    packed,
)
from kg.values.row_hashes import Cells as RowHashes
from kg.values.sketch import sorted_set

_MOST_COLUMNS, _LEADING = 48, 8
_WIDEST_CELL = 256
_PARTS = frozenset(("integer", "string", "date", "dateTime"))
_ROW_NUMBER = re.compile(
    r"(?i)\W*(blank|unnamed|column|_c|index|__index_level|row[ _]?(names?|num|number|id))[\W_]*\d*[\W_]*"
)


class LeadingRows:
    """Keeps the first cells of each column for as long as they are known to line up with the rows."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[pa.Array]] = {}
        self._room: dict[str, int] = {}

    def add(self, name: str, array: pa.Array) -> None:
        if name not in self._room:
            if len(self._room) >= _MOST_COLUMNS or "[]" in name:
                return
            self._pieces[name], self._room[name] = [], KEY_ROWS if len(self._room) < _LEADING else SAMPLE_ROWS
        if size := min(self._room[name], len(array)):
            piece = array if len(array) == size else array.slice(0, size)
            self._room[name] -= size
            self._pieces[name].append(piece)
            if piece.nbytes > _WIDEST_CELL * size:
                self._pieces[name], self._room[name] = [], 0

    def finish(self, columns: list[Column], rows: int) -> None:
        """Set `row_hashes` on those columns that may be part of a key. Each must have had a cell for every row."""
        usable = [
            each for each in columns if each.distinct and each.datatype in _PARTS and self._is_in_order(each.name)
        ]
        if usable and _ROW_NUMBER.fullmatch(usable[0].name) and (usable[0].distinct or 0) >= UNIQUE * rows:
            del usable[0]
        if len(usable) < 2:
            return
        sample = self._hashed(usable, min(rows, SAMPLE_ROWS))
        for column, cells in zip(usable, sample, strict=True):
            column.row_hashes = packed(cells, SAMPLE)
        leading = [each for each in usable[:MOST_PARTS] if each.name in islice(self._room, _LEADING)]
        # A table that begins with a key of one column needs no other.
        enough = rows if rows <= KEY_ROWS else UNIQUE * rows
        if len(leading) < 2 or any((each.distinct or 0) >= enough for each in leading[:2]):
            return
        if _distinct(block := sample[: len(leading)]) < UNIQUE * len(block[0]):
            return
        if rows > SAMPLE_ROWS:
            block = self._hashed(leading, rows if rows <= KEY_ROWS else ROWS_OF_LARGE)
        if (most := _distinct(block)) >= UNIQUE * len(block[0]):
            size = next(
                size
                for size in range(2, len(block) + 1)
                if size == len(block)
                or (
                    prod(each.distinct or 0 for each in leading[:size]) >= UNIQUE * rows
                    and _distinct(block[:size]) == most
                )
            )
            for at, (column, cells) in enumerate(zip(leading, block, strict=True)):
                column.row_hashes = packed(cells, KEY if at < size else BESIDE_KEY)

    def _is_in_order(self, name: str) -> bool:
        """Values of several types arrive sorted by their type."""
        kinds = {piece.type for piece in self._pieces.get(name, ())}
        return len(kinds - {pa.null()}) == 1 and pa.binary() not in kinds

    def _hashed(self, columns: list[Column], rows: int) -> list[RowHashes]:
        """Hash the cells as text, so that formats agree, and all in one call."""
        texts = []
        for column in columns:
            room = rows
            for piece in self._pieces[column.name]:
                if room:
                    head = piece if len(piece) <= room else piece.slice(0, room)
                    texts.append(head if head.type == STRING else _as_text(head))
                    room -= len(head)
        if not all(isinstance(each, Cells) and each.listed and each.trimmed() is each for each in texts):
            texts = [pc.ascii_trim_whitespace(concatenated(texts))]
        hashes = hash_bytes(*texts) >> np.uint64(32)
        return list(hashes.astype(np.uint32).reshape(len(columns), rows))


def _as_text(array: pa.Array) -> pa.Array:
    # A time's zone may be one that this machine does not know.
    return (array.view(pa.timestamp(array.type.unit)) if pa.types.is_timestamp(array.type) else array).cast(pa.string())


def _distinct(block: list[RowHashes]) -> int:
    return len(sorted_set(combined(block)))
