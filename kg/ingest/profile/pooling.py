"""Measure the values of several small parts together, which costs little more than measuring one.

A part that is read with `ReadOptions.pooled` is only outlined: it decides its own types, and has its nulls, bounds and
mean. Its columns hand on their values in place of sketches, samples and histograms.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kg.ingest.profile.column import ColumnProfiler
from kg.ingest.profile.outlines import Unmeasured
from kg.ingest.profile.value_counts import Counted, Summary
from kg.model.reading import Column, ReadOptions, Table
from kg.values.cells import Cells, to_numpy


def pool_values(tables: Iterable[Table], options: ReadOptions) -> None:
    """Measure the values of like columns in the first of them. The others keep only their nulls, for merging."""
    pools: dict[Hashable, list[Column]] = defaultdict(list)
    for column in (column for table in tables for column in table.columns if column.unmeasured):
        pools[_kind(column)].append(column)
    for first, *others in pools.values():
        profiler, is_open = ColumnProfiler(first.name, options, "opaque"), first.unmeasured.is_open
        run = _united([column.unmeasured for column in (first, *others)])
        profiler.counted, profiler.present = [run], int(run.counts.sum())
        profiler.measure(first, Summary.of(run.values, statistics=True), is_open)
        first.unmeasured = None
        for column in others:
            column.distinct, column.unmeasured = 0, None


def _kind(column: Column) -> Hashable:
    """Tell apart the columns whose values cannot lie in one array, or would not merge alike."""
    if column.is_all_null:  # whether its cells are nulls is decided for each part
        return id(column)
    values, _, is_open = column.unmeasured
    held_as = values.data.dtype if isinstance(values.data, np.ndarray) else None
    return column.name, column.datatype, values.datatype, held_as, values.tick, values.zoned, values.symbols, is_open


def _united(parts: list[Unmeasured]) -> Counted:
    values, arrays = parts[0].values, [part.values.data for part in parts]
    counts = np.concatenate([part.counts for part in parts])
    if isinstance(values.data, np.ndarray) and counts.max() == 1:  # sorting alone is several times quicker
        data, counts = np.unique(np.concatenate(arrays), return_counts=True)
        return Counted(replace(values, data=data), counts)
    if isinstance(values.data, np.ndarray):
        data, places = np.unique(np.concatenate(arrays), return_inverse=True)
    else:
        encoded = pa.concat_arrays(arrays).dictionary_encode()
        data, places = encoded.dictionary, to_numpy(encoded.indices)
    counts = np.bincount(places, counts).astype(np.int64)
    return Counted(replace(values, data=Cells(data) if values.datatype == "string" else data), counts)
