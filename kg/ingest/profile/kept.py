"""Keep a table's cells in row order, and give them the type that the profile found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.centuries import Century
from kg.ingest.profile.dates import read_dates, read_times
from kg.ingest.profile.durations import MONTHS, read_times_or_durations
from kg.ingest.profile.leaves import arrow_arrays, row_leaves, with_elements
from kg.ingest.profile.numbers import read_booleans, read_numbers
from kg.ingest.profile.spill import spilled
from kg.ingest.profile.value_counts import AS_IS, NULL_SPELLINGS
from kg.ingest.profile.value_range import ValueRange, widen
from kg.ingest.profile.values import Values, datatype_of
from kg.model.reading import Datatype
from kg.values.cells import Cells, decoded

ARROW_TYPES: dict[Datatype, pa.DataType] = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "decimal": pa.float64(),
    "double": pa.float64(),
    "date": pa.date32(),
    "dateTime": pa.timestamp("us"),
    "time": pa.time64("us"),
    "duration": pa.duration("us"),
    "base64Binary": pa.binary(),
}
_READERS = {
    **dict.fromkeys(("integer", "decimal", "double"), read_numbers),
    "time": read_times,
    "duration": read_times_or_durations,
    "boolean": read_booleans,
}
_MICROSECONDS_A_DAY = 86_400_000_000


class Misfit(Exception):
    """Some cells are not of the type that was asked for."""


@dataclass
class KeptCells:
    """One column of one file, with a cell for each row. The leaf of a list has a list for each row."""

    is_text: bool = False
    """Whether its format has only text, so that a blank cell is a null."""
    chunks: list[pa.Array] = field(default_factory=list)
    rows: int = 0
    notation: str = AS_IS
    datatype: Datatype = "string"
    """What this file alone shows it to be."""
    century: Century = field(default_factory=Century)
    is_guess: bool = False
    """Whether its dates could be read otherwise."""
    on_disk: int = 0
    """How many of the first chunks are."""

    def add(self, array: pa.Array, limit: int | None) -> None:
        if len(array := array if limit is None else array[: max(limit - self.rows, 0)]) or not self.chunks:
            self.chunks.append(array)
            self.rows += len(array)

    def spill(self) -> None:
        """Move the cells that are still in memory to disk."""
        self.chunks[self.on_disk :] = spilled(self.chunks[self.on_disk :]) if self.chunks[self.on_disk :] else []
        self.on_disk = len(self.chunks)

    def slices(self, size: int) -> Iterator["KeptCells"]:
        """Yield the cells of so many rows at a time."""
        part = replace(self, chunks=[], rows=0)
        for chunk in self.chunks:
            while len(chunk):
                taken = size - part.rows
                part.add(chunk[:taken], None)
                chunk = chunk[taken:]
                if part.rows == size:
                    yield part
                    part = replace(self, chunks=[], rows=0)
        yield from [part] if part.rows else []

    def typed(self, datatype: Datatype) -> list[pa.Array]:
        """Convert the cells to their table's type, which may be wider than this file's."""
        return [self._typed(chunk, datatype) for chunk in self.chunks]

    def _typed(self, array: pa.Array, datatype: Datatype) -> pa.Array:
        if pa.types.is_list(array.type):
            return with_elements(array, self._typed(array.flatten(), datatype))
        if array.type == pa.string():
            return self._parsed(array, datatype)
        own = datatype_of(array.type)
        if (own == datatype and array.type != pa.null()) or (own, datatype) == ("double", "decimal"):
            return array
        if (own, datatype) == ("time", "duration"):
            ticks = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
            return ticks.cast(pa.int64()).cast(pa.duration(array.type.unit))
        is_widened = widen([ValueRange(own), ValueRange(datatype)]).datatype == datatype
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if is_widened or array.null_count == len(array):
                return array.cast(ARROW_TYPES[datatype], safe=own != "integer")
        if own == "decimal" and datatype == "integer":  # beyond 64 bits
            return array
        if datatype == "string":
            return decoded(array.view(pa.string())).array if own == "base64Binary" else _texts(array.to_pylist())
        raise Misfit

    def _parsed(self, array: pa.Array, datatype: Datatype) -> pa.Array:
        """Parse each distinct text once, as the profiler does."""
        encoded = array.dictionary_encode()
        written = decoded(encoded.dictionary)
        cells = written.trimmed()
        if datatype != "string" or self.datatype != "string":
            nulls = cells.among(NULL_SPELLINGS)
        else:
            nulls = cells.among(frozenset({""})) if self.is_text else None
        present = np.ones(len(cells), np.bool_) if nulls is None else ~nulls
        readings = self._read(cells.where(present), datatype) if present.any() else {}
        # An interval of months has no length that Arrow could hold.
        has_months = any(MONTHS in each.assumed for each in readings.values())
        if datatype == "string" or has_months or (datatype == "duration" and present.any() and not readings):
            values = (cells if self.is_text else written).array.filter(present)
        elif not present.any():
            return pa.nulls(len(array), ARROW_TYPES[datatype])
        elif readings:
            values = self._typed(_as_arrow(readings.get(self.notation) or next(iter(readings.values()))), datatype)
        else:
            raise Misfit
        return values.take(pa.array(present.cumsum() - 1, mask=~present).take(encoded.indices))

    def _read(self, cells: Cells, datatype: Datatype) -> dict[str, Values]:
        if datatype in ("date", "dateTime"):
            return read_dates(cells, self.century)
        return _READERS[datatype](cells) if datatype in _READERS else {}


def _as_arrow(values: Values) -> pa.Array:
    if not values.tick:
        return pa.array(values.data.tolist() if values.data.dtype == object else values.data)
    microseconds = values.data * (values.tick // 1000)
    if values.datatype == "date":
        return pa.array((microseconds // _MICROSECONDS_A_DAY).astype(np.int32), pa.date32())
    if values.datatype == "duration":
        return pa.array(microseconds, pa.duration("us"))
    zone = "UTC" if values.zoned else None
    return pa.array(microseconds, pa.time64("us") if values.datatype == "time" else pa.timestamp("us", zone))


def kept_leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    return row_leaves(name, array, array_of)


def array_of(values: Sequence[Any], declared: pa.DataType | None = None, depth: int = 0) -> pa.Array:
    """Make one array of values, which lie within `depth` lists. Those of unrelated types become text."""
    if depth:
        shape = pa.array([None if each is None else [None] * len(each) for each in values], pa.list_(pa.null()))
        return with_elements(shape, array_of([item for each in values for item in each or ()], declared, depth - 1))
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:
        return pa.array([None if value is None else float(value) for value in values])
    return _texts(values) if len(kinds) > 1 else next(kept_leaves("", next(arrow_arrays(values, declared))))[1]


def _texts(values: Sequence[Any]) -> pa.Array:
    def text(value: Any) -> bytes:
        if isinstance(value, bytes):
            return value.decode(errors="replace").encode()
        return (str(value).lower() if isinstance(value, bool) else str(value)).encode(errors="replace")

    return pa.array([None if value is None else text(value) for value in values], pa.string())


def joined(chunks: list[pa.Array], datatype: Datatype, depth: int) -> pa.ChunkedArray:
    """Lay the typed cells of a column end to end, in one Arrow type that holds them all."""
    usual = ARROW_TYPES[datatype]
    for _ in range(depth):
        usual = pa.list_(usual)
    if datatype == "duration" and any(chunk.type == pa.string() for chunk in chunks):
        chunks = [_iso_durations(chunk) if pa.types.is_duration(chunk.type) else chunk for chunk in chunks]
    kinds = list({chunk.type: None for chunk in chunks if chunk.null_count < len(chunk)})
    kinds = kinds or [chunk.type for chunk in chunks if chunk.type != pa.null()][:1] or [usual]
    try:
        kind = pa.unify_schemas([pa.schema([("", each)]) for each in kinds], promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        kind = pa.timestamp("us", "UTC") if datatype == "dateTime" and not depth else usual
    try:
        return _cast(chunks, kind, pc.CastOptions.safe(kind))
    except pa.ArrowInvalid:
        if not pa.types.is_timestamp(kind):
            raise
    # Nanoseconds reach only from 1677 to 2262, and another file goes beyond.
    kind = pa.timestamp("us", kind.tz)
    return _cast(chunks, kind, pc.CastOptions(kind, allow_time_truncate=True))


def _cast(chunks: list[pa.Array], kind: pa.DataType, options: pc.CastOptions) -> pa.ChunkedArray:
    cast = (pa.nulls(len(c), kind) if c.null_count == len(c) else pc.cast(c, options=options) for c in chunks)
    return pa.chunked_array(list(cast), kind)


def _iso_durations(array: pa.Array) -> pa.Array:
    ticks = array.cast(pa.duration("us"), safe=False).cast(pa.int64()).to_pylist()
    lexical = ValueRange("duration").lexical
    return pa.array([None if each is None else lexical(each * 1000) for each in ticks], pa.string())
