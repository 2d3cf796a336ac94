"""Measure the values of several small parts together, which costs little more than measuring one.

A part that is read with `ReadOptions.pooled` is only outlined: it decides its own types, and has its nulls, bounds and
mean. Its columns hand on their values in place of sketches, samples and histograms.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, islice, pairwise

import numpy as np
import pyarrow as pa

from kg.ingest.profile.outlines import Unmeasured
from kg.ingest.profile.samples import sample_at
from kg.ingest.profile.statistics import CountedColumn, measure
from kg.ingest.profile.value_counts import Counted, Summary
from kg.ingest.profile.values import Values
from kg.model.reading import SAMPLE_SIZE, Column, ReadOptions, Table
from kg.values.cells import Cells, to_numpy
from kg.values.hashing import Hashes
from kg.values.sketch import sorted_set


def pool_values(tables: Iterable[Table], options: ReadOptions) -> None:
    """Measure the values of like columns in the first of them. The others keep their nulls and samples."""
    pools: dict[Hashable, list[Column]] = defaultdict(list)
    for column in (column for table in tables for column in table.columns if column.unmeasured):
        pools[_kind(column)].append(column)
    for columns in pools.values():
        first, parts = columns[0], [column.unmeasured for column in columns]
        run, hashes = _united(parts)
        samples = _samples(run.values, hashes, [len(part.counts) for part in parts])
        summary = Summary.of(run.values, statistics=True)
        measure([CountedColumn(first, [run], summary, int(run.counts.sum()), parts[0].is_open)], options)
        for column, sample in zip(columns, samples, strict=True):
            column.distinct, column.sample, column.unmeasured = first.distinct if column is first else 0, sample, None


def _kind(column: Column) -> Hashable:
    """Tell apart the columns whose values cannot lie in one array, or would not merge alike."""
    if column.is_all_null:  # whether its cells are nulls is decided for each part
        return id(column)
    values, _, is_open = column.unmeasured
    held_as = values.data.dtype if isinstance(values.data, np.ndarray) else None
    return column.name, column.datatype, values.datatype, held_as, values.tick, values.zoned, values.symbols, is_open


def _united(parts: list[Unmeasured]) -> tuple[Counted, Hashes]:
    """Count the values of all parts. Also return the hashes of the parts' own values, laid end to end."""
    values, arrays = parts[0].values, [part.values.data for part in parts]
    weights = np.concatenate([part.counts for part in parts])
    if not isinstance(values.data, np.ndarray):
        encoded = pa.concat_arrays(arrays).dictionary_encode()
        data, places = encoded.dictionary, to_numpy(encoded.indices)
    elif weights.max() > 1:
        data, places = np.unique(np.concatenate(arrays), return_inverse=True)
    else:  # sorting alone is several times quicker
        data, counts = np.unique(every := np.concatenate(arrays), return_counts=True)
        return Counted(replace(values, data=data), counts), replace(values, data=every).hashes()
    united = replace(values, data=Cells(data) if values.datatype == "string" else data)
    return Counted(united, np.bincount(places, weights).astype(np.int64)), united.hashes()[places]


def _samples(values: Values, hashes: Hashes, sizes: list[int]) -> Iterator[list[str | int | float]]:
    """Sample each part apart, so that a few large ones cannot hide the personal values of the others."""
    order, ends = values.by_hash(), list(accumulate(sizes))
    least = [sorted_set(hashes[start:end])[:SAMPLE_SIZE] for start, end in pairwise([0, *ends])]
    ranks = values.hashes()[order].searchsorted(np.concatenate(least))
    found = iter(sample_at(values, order.take(ranks, mode="clip")))
    return (list(islice(found, len(each))) for each in least)
