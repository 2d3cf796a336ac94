"""Hold typed values in one form, whatever format or spelling they came from."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kg.ingest.profile.currencies import common_symbol
from kg.ingest.profile.value_range import DAY, SECOND, ValueRange
from kg.model.reading import Datatype
from kg.values import hashing
from kg.values.cells import FEW, Cells, as_array, parsed, to_numpy

_NANOSECONDS = {"s": SECOND, "ms": 10**6, "us": 1000, "ns": 1}
_DATATYPES: tuple[tuple[Any, Datatype], ...] = (
    (pa.types.is_string, "string"),
    (pa.types.is_integer, "integer"),
    (pa.types.is_floating, "double"),
    (pa.types.is_boolean, "boolean"),
    (pa.types.is_decimal, "decimal"),
    (pa.types.is_date, "date"),
    (pa.types.is_timestamp, "dateTime"),
    (pa.types.is_time, "time"),
    (pa.types.is_duration, "duration"),
    (pa.types.is_binary, "base64Binary"),
)


@dataclass(slots=True, eq=False)
class Values:
    """Values without nulls: `Cells` for strings, an Arrow array for bytes, and a numpy array for the rest."""

    datatype: Datatype
    data: Any
    tick: int = 0
    """For temporal values, the nanoseconds in one unit of `data`."""
    zoned: bool = False
    assumed: frozenset[str] = frozenset()
    """The kinds of remark that reading them calls for."""
    symbols: frozenset[str] = frozenset()
    """The currencies and the percent sign that they are written with."""
    _hashes: hashing.Hashes | None = field(default=None, init=False)
    _order: NDArray[np.intp] | None = field(default=None, init=False)

    def key(self, at: int) -> Any:
        """Return one value, as `ValueRange` orders and writes it."""
        if self.datatype == "string":
            return self.data.listed[at] if self.data.listed else self.data.array[at].as_py()
        if self.datatype == "base64Binary":
            return self.data[at].as_py()
        return self.data.item(at) * self.tick if self.tick else self.data.item(at)

    def value_range(self) -> ValueRange:
        if self.datatype == "base64Binary":
            return ValueRange(self.datatype)
        if self.datatype == "string":
            if self.data.listed:
                return ValueRange("string", min(self.data.listed), max(self.data.listed))
            return ValueRange("string", *pc.min_max(self.data.array).as_py().values())
        symbol = common_symbol(self.symbols)
        if self.symbols and not symbol:
            return ValueRange("string")
        data = self.data[self.data == self.data] if self.datatype == "double" else self.data
        if not len(data):
            return ValueRange(self.datatype)
        low, high = data.item(data.argmin()), data.item(data.argmax())
        if self.tick:
            low, high = low * self.tick, high * self.tick
        return ValueRange(self.datatype, low, high, self.zoned, symbol)

    def hashes(self) -> hashing.Hashes:
        if self._hashes is None:
            self._hashes = self._hash()
        return self._hashes

    def by_hash(self) -> NDArray[np.intp]:
        """Order the values by their hashes: a uniform order that the order of the rows cannot change."""
        if self._order is None:
            self._order = self.hashes().argsort()
        return self._order

    def _hash(self) -> hashing.Hashes:
        if self.datatype == "string":
            return hashing.hash_strings(self.data)
        if self.datatype == "base64Binary":
            return hashing.hash_bytes(self.data)
        if self.datatype == "boolean":
            false, true = hashing.hash_bytes(pa.array(["false", "true"]))
            return np.asarray(np.where(self.data, true, false), np.uint64)
        if self.tick:
            return hashing.hash_ticks(self.data, self.tick)
        if self.data.dtype == object:
            return hashing.hash_wide_numbers(self.data.tolist())
        return hashing.hash_floats(self.data) if self.data.dtype.kind == "f" else hashing.hash_integers(self.data)


def hash_together(several: Iterable[Values]) -> None:
    """Hash the short runs of each kind in one call, since a call costs as much as hundreds of values do."""
    kinds: dict[Hashable, list[Values]] = defaultdict(list)
    for values in dict.fromkeys(several):
        if values.datatype != "base64Binary" and len(values.data) <= FEW:
            kinds[values.datatype, values.tick, getattr(values.data, "dtype", None)].append(values)
    for alike in kinds.values():
        first, runs = alike[0], [each.data for each in alike]
        if first.datatype == "string":
            hashes = hashing.hash_strings(*runs)
        else:
            hashes = Values(first.datatype, np.concatenate(runs), first.tick).hashes()
        end = 0
        for values in alike:
            values._hashes = hashes[end : (end := end + len(values.data))]


@cache
def datatype_of(arrow_type: pa.DataType) -> Datatype:
    return next((datatype for test, datatype in _DATATYPES if test(arrow_type)), "string")


def from_arrow(array: pa.Array) -> Values:
    """Convert the values of a leaf array that holds neither strings nor nulls."""
    match datatype := datatype_of(array.type):
        case "base64Binary":
            return Values(datatype, array)
        case "boolean":
            return Values(datatype, to_numpy(array))
        case "integer" if array.type != pa.uint64():
            return Values(datatype, to_numpy(array).astype(np.int64, copy=False))
        case "integer" | "decimal":
            return from_digits(array.cast(pa.string()), datatype)
        case "double":
            # By way of text, the single-precision 0.1 stays 0.1.
            wide = array if array.type == pa.float64() else array.cast(pa.string()).cast(pa.float64())
            return Values(datatype, to_numpy(wide))
    ticks = to_numpy(array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())).astype(np.int64, copy=False)
    if datatype == "date":
        return Values(datatype, ticks if array.type == pa.date32() else ticks // 86_400_000, DAY)
    if datatype == "time" and ((ticks < 0) | (ticks >= DAY // _NANOSECONDS[array.type.unit])).any():
        datatype = "duration"  # which some writers of Parquet store as a time
    return Values(datatype, ticks, _NANOSECONDS[array.type.unit], bool(getattr(array.type, "tz", None)))


def from_digits(texts: pa.Array | Cells, datatype: Datatype) -> Values:
    """Parse plain numbers exactly, into a machine type where one can hold them."""
    if datatype == "integer":
        try:
            return Values(datatype, parsed(texts, pa.int64()))
        except (ValueError, OverflowError):
            pass
    elif pc.max(pc.binary_length(pc.ascii_rtrim(as_array(texts), "0"))).as_py() <= 16:
        floats = parsed(texts, pa.float64())
        if np.abs(floats).max() < 2**53:
            return Values(datatype, floats)
    return Values(datatype, np.array([Decimal(text) for text in texts.to_pylist()], object))
