"""Convert any Arrow array, or Python values, to the flat arrays of plain types that the profiler takes."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.durations import iso_duration

_PLAIN = frozenset({pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.binary(), pa.null()})
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_STAND_INS = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
    pa.float16(): pa.float32(),
}
_MOST_DIGITS = 76


def leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """Flatten structs into `a.b`, lists into `a[]` and maps into `a[].key` and `a[].value`."""
    kind = array.type
    if kind in _PLAIN:
        yield name, array
    elif isinstance(kind, pa.StructType) and kind.num_fields:
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from leaves(f"{name}.{field.name}", child)
    elif isinstance(kind, pa.MapType):
        yield from leaves(name, _as_entries(array))
    elif isinstance(kind, _LISTS):
        yield from leaves(f"{name}[]", array.flatten())
    elif isinstance(kind, pa.UnionType):
        codes = pa.Array.from_buffers(pa.int8(), len(array), [None, array.buffers()[1]], offset=array.offset)
        for at, code in enumerate(kind.type_codes):
            chosen = array.filter(pc.equal(codes, code))
            yield from leaves(
                name, chosen.field(at) if kind.mode == "sparse" else chosen.field(at).take(chosen.offsets)
            )
    elif (simpler := _simplify(array)) is not None:
        yield from leaves(name, simpler)
    else:
        yield name, array


def row_leaves(name: str, array: pa.Array, unite: Callable[[list[Any]], pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    """Yield the same leaves with a cell for each row, so that lists stay lists. `unite` takes a union's values."""
    kind = array.type
    if isinstance(kind, pa.StructType) and kind.num_fields:
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from row_leaves(f"{name}.{field.name}", child, unite)
    elif isinstance(kind, pa.MapType):
        yield from row_leaves(name, _as_entries(array), unite)
    elif isinstance(kind, _LISTS):
        for leaf, elements in row_leaves(f"{name}[]", array.flatten(), unite):
            yield leaf, with_elements(array, elements)
    elif isinstance(kind, pa.UnionType):
        yield name, unite(array.to_pylist())
    elif (simpler := _simplify(array)) is not None:
        yield from row_leaves(name, simpler, unite)
    else:
        yield name, array


def with_elements(lists: pa.Array, elements: pa.Array) -> pa.Array:
    """Make lists of the same lengths from other elements."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int32()))
    return pa.ListArray.from_arrays(pa.concat_arrays([pa.array([0], pa.int32()), ends]), elements, mask=lists.is_null())


def _as_entries(array: pa.Array) -> pa.Array:
    entries = pa.struct([pa.field("key", array.type.key_type, nullable=False), ("value", array.type.item_type)])
    return array.view(pa.list_(entries))


def _simplify(array: pa.Array) -> pa.Array | None:
    """Remove one layer of encoding from an array, or return None if it has none."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return _as_text(array)
        return array.storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else array.storage
    if isinstance(kind, pa.DictionaryType):
        return array.dictionary_decode()
    if isinstance(kind, pa.RunEndEncodedType):
        return pc.run_end_decode(array)
    if isinstance(kind, pa.StructType):
        return pa.nulls(len(array))
    if pa.types.is_decimal(kind):
        return array.cast(pa.decimal128(kind.precision, kind.scale)) if kind.bit_width < 128 else None
    if pa.types.is_fixed_size_binary(kind):
        return array.cast(pa.binary())
    if pa.types.is_timestamp(kind) or kind == pa.date32():
        return _without_infinity(array)
    if kind == pa.month_day_nano_interval():
        if array.null_count == len(array):
            return pa.nulls(len(array), pa.duration("us"))
        return pa.array([each and iso_duration(*each) for each in array.to_pylist()], pa.string())
    if pa.types.is_interval(kind):
        return _as_text(array)
    if kind in _STAND_INS:
        return array.cast(_STAND_INS[kind], safe=False)
    return None


def _without_infinity(array: pa.Array) -> pa.Array | None:
    """Make nulls of the last numbers that the type holds: DuckDB's `infinity` and numpy's `NaT`. None if none is."""
    bits = array.type.bit_width
    ticks, end = array.view(pa.int32() if bits == 32 else pa.int64()), 2 ** (bits - 1) - 1
    low, high = pc.min_max(ticks).as_py().values()
    if low is None or (-end < low and high < end):
        return None
    return pc.if_else(pc.and_(pc.greater(ticks, -end), pc.less(ticks, end)), array, None)


def _as_text(array: pa.Array) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in array.to_pylist()], pa.string())


def arrow_arrays(values: Sequence[Any], declared: pa.DataType | None = None) -> Iterator[pa.Array]:
    """Make one array for each type among the values. Together they hold every value, nulls included."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1:
        yield _array(values, declared)
        return
    for kind in sorted(kinds, key=lambda kind: kind.__name__):
        yield _array([value for value in values if type(value) is kind])
    if nulls := values.count(None):
        yield pa.nulls(nulls)


def _array(values: Sequence[Any], declared: pa.DataType | None = None) -> pa.Array:
    try:
        return pa.array(values, declared)
    except OverflowError:
        if all(value is None or abs(value) < 10**_MOST_DIGITS for value in values):
            whole = [None if value is None else Decimal(value) for value in values]
            return pa.array(whole, pa.decimal256(_MOST_DIGITS, 0))
    except (UnicodeEncodeError, pa.ArrowInvalid, pa.ArrowTypeError):
        pass
    return pa.array([None if value is None else str(value).encode(errors="replace") for value in values], pa.string())
