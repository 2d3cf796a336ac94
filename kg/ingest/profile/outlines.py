"""Outline the columns of a pooled part: give them only what the part's record needs, and keep their values."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kg.ingest.profile.centuries import century_of
from kg.ingest.profile.dates import read_dates
from kg.ingest.profile.distribution import mean_only
from kg.ingest.profile.durations import read_times_or_durations
from kg.ingest.profile.leaves import leaves
from kg.ingest.profile.value_counts import NULL_SPELLINGS, Counted, Counts
from kg.ingest.profile.value_range import NUMBERS, ValueRange
from kg.ingest.profile.values import Values, datatype_of, from_arrow
from kg.model.parts import MOST_CATEGORIES
from kg.model.reading import Column, ReadOptions
from kg.values.cells import Cells, decoded, to_numpy

POOLED_BYTES = 1 << 20
"""A group holds the values of all its pooled parts. A larger part is measured alone, which then costs no more."""


class Unmeasured(NamedTuple):
    """The values of an outlined column. Strings are a bare Arrow array, which takes the least memory."""

    values: Values
    counts: Counts
    is_open: bool
    """Whether they were read by a guess, and so get no range."""


def outline(column: Column, run: Counted, value_range: ValueRange, options: ReadOptions, is_open: bool = False) -> None:
    """Give a column its bounds, and its mean or its few categories. Only strings need be distinct."""
    values, counts = run
    column.distinct, is_string = len(counts), values.datatype == "string"
    column.unmeasured = Unmeasured(Values("string", values.data.array) if is_string else values, counts, is_open)
    if is_string and len(counts) <= MOST_CATEGORIES:
        column.sample = values.data.listed or values.data.array.to_pylist()
    if options.values and not is_open:
        column.minimum, column.maximum = value_range.bounds()
        column.spread = mean_only(values.data, counts) if column.datatype in NUMBERS else None


def outline_typed(arrays: dict[str, pa.Array], options: ReadOptions) -> list[Column] | None:
    """Outline a whole part of a typed format. Return `None` if it is large, or a type has yet to be worked out."""
    columns: dict[str, Column] = {}
    size = 0
    for name, array in (leaf for each in arrays.items() for leaf in leaves(*each)):
        if name in columns or (size := size + array.get_total_buffer_size()) > POOLED_BYTES:
            return None
        nulls = array.null_count
        column = columns[name] = Column(name=name, datatype=datatype_of(array.type), nulls=nulls, distinct=0)
        if nulls == len(array):
            continue
        if (run := _counted(array.drop_null() if nulls else array, column, options)) is None:
            return None
        column.datatype = run.values.datatype
        outline(column, run, run.values.value_range(), options)
    return list(columns.values())


def _counted(array: pa.Array, column: Column, options: ReadOptions) -> Counted | None:
    if column.datatype != "string":
        return Counted(from_arrow(array), np.ones(len(array), np.uint8))
    encoded = array.dictionary_encode()
    cells = decoded(encoded.dictionary)
    # One cell that is no date or time makes the column one of strings.
    first = Cells(cells.array.slice(0, 1), [cells.first]).trimmed()
    century = century_of(column.name, options)
    if first.first in NULL_SPELLINGS or read_dates(first, century) or read_times_or_durations(first):
        return None
    return Counted(Values("string", cells), np.bincount(to_numpy(encoded.indices)))
