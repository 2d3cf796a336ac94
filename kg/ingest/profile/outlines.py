"""Outline the columns of a pooled part: give them only what the part's record needs, and keep their values."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kg.ingest.profile.centuries import Century, century_of
from kg.ingest.profile.dates import read_dates
from kg.ingest.profile.distribution import mean_only
from kg.ingest.profile.durations import read_times_or_durations
from kg.ingest.profile.leaves import leaves
from kg.ingest.profile.value_counts import NULL_SPELLINGS, Counted, Counts
from kg.ingest.profile.value_range import NUMBERS, ValueRange
from kg.ingest.profile.values import Values, datatype_of, from_arrow
from kg.model.parts import MOST_CATEGORIES
from kg.model.reading import Column, ReadOptions, Table
from kg.values.cells import Cells, decoded, value_counts

POOLED_BYTES = 1 << 20
"""A group holds the values of all its pooled parts. A larger part is measured alone, which then costs no more."""
_LONGEST_TIME = 200
"""A longer text is no date or time, and is kept out of the cache."""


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
        column.sample = values.data.to_pylist()
    if options.values and not is_open:
        column.minimum, column.maximum = value_range.bounds()
        column.spread = mean_only(values.data, counts) if column.datatype in NUMBERS else None


def declared_columns(arrays: dict[str, pa.Array], options: ReadOptions) -> list[Column] | None:
    """List the columns of a whole part of a typed format, each with its bare array for `outline_arrays`.

    Return `None` if the part is large, or if some type has yet to be worked out from the text.
    """
    columns: dict[str, Column] = {}
    size = 0
    for name, array in (leaf for each in arrays.items() for leaf in leaves(*each)):
        if name in columns or (size := size + array.get_total_buffer_size()) > POOLED_BYTES:
            return None
        column = columns[name] = Column(name=name, datatype=datatype_of(array.type), nulls=array.null_count, distinct=0)
        if column.nulls != len(array):
            column.unmeasured = array
            if column.datatype == "string" and _may_be_temporal(name, array, options):
                return None
    return list(columns.values())


def outline_arrays(tables: Iterable[Table], options: ReadOptions) -> None:
    """Outline the declared columns of many parts. One loop takes half the time that it would between their readings."""
    for column in (column for table in tables for column in table.columns if isinstance(column.unmeasured, pa.Array)):
        array = column.unmeasured.drop_null() if column.nulls else column.unmeasured
        if column.datatype == "string":
            distinct, counts = value_counts([array])
            run = Counted(Values("string", decoded(distinct)), counts)
        else:
            run = Counted(from_arrow(array), np.ones(len(array), np.uint8))
        column.datatype = run.values.datatype
        outline(column, run, run.values.value_range(), options)


def _may_be_temporal(name: str, strings: pa.Array, options: ReadOptions) -> bool:
    """Judge by the first value, since one that is no date or time makes the column one of strings."""
    first = decoded((strings if strings[0].is_valid else strings.drop_null()).slice(0, 1)).trimmed().first
    return first in NULL_SPELLINGS or (len(first) <= _LONGEST_TIME and _is_temporal(first, century_of(name, options)))


@lru_cache(1024)
def _is_temporal(text: str, century: Century) -> bool:
    return bool(read_dates(cells := Cells([text]), century) or read_times_or_durations(cells))
