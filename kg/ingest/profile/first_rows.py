"""Collect the first cells of each column, as they are written, for the preview."""

from collections import defaultdict
from contextlib import suppress

import pyarrow as pa

from kg.ingest.profile.leaves import leaves
from kg.model.preview import LONGEST_CELL, ROWS, cell, joined

_AS_THEY_ARE = frozenset({pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.binary(), pa.null()})
_STRING = pa.string()
_ELEMENTS = 20


class FirstRows:
    def __init__(self) -> None:
        self.cells: dict[str, list[str | None]] = defaultdict(list)
        """By leaf."""
        self._seen: dict[str, int] = {}

    def add(self, name: str, array: pa.Array) -> None:
        seen = self._seen.get(name, 0)
        if seen >= ROWS:
            return
        head = array.slice(0, ROWS - seen)
        self._seen[name] = seen + len(head)
        if head.type == _STRING and seen == len(self.cells[name]):  # most of a crawl, so spared the general way
            with suppress(UnicodeDecodeError):
                self.cells[name] += [
                    text if text and len(text) <= LONGEST_CELL else cell(text) for text in head.to_pylist()
                ]
                return
        for leaf, values in leaves(name, head):
            cells = self.cells[leaf]
            cells += [None] * (seen - len(cells))
            if "[]" in leaf[len(name) :] or len(values) != len(head):
                cells += [_of_row(name, leaf, head.slice(row, 1)) for row in range(len(head))]
            else:
                cells += _texts(values)


def _of_row(name: str, leaf: str, row: pa.Array) -> str | None:
    return joined(text for each, values in leaves(name, row) if each == leaf for text in _texts(values[:_ELEMENTS]))


def _texts(array: pa.Array) -> list[str | None]:
    try:
        if pa.types.is_duration(array.type):
            return [
                None if ticks is None else f"{ticks} {array.type.unit}" for ticks in array.cast(pa.int64()).to_pylist()
            ]
        return list(map(cell, (array if array.type in _AS_THEY_ARE else array.cast(pa.string())).to_pylist()))
    except (pa.ArrowException, UnicodeDecodeError):  # such as an unknown time zone, which need not fail the reading
        return ["?"] * len(array)
