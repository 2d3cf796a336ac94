"""Compute the statistics, sketches and samples of columns from their counted values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kg.ingest.profile.distribution import Distribution
from kg.ingest.profile.histogram import CHARTED, Histogram
from kg.ingest.profile.samples import columns_term_hashes, long_texts_of, sample_of
from kg.ingest.profile.value_counts import Counted, Counts, Summary
from kg.ingest.profile.value_range import FREQUENT_VALUES, NUMBERS, ValueRange, most_frequent
from kg.model.reading import Column, ReadOptions, Spread
from kg.values.hashing import Hashes
from kg.values.long_texts import is_long_text
from kg.values.sketch import size_for


@dataclass(slots=True)
class CountedColumn:
    """A column with what is held of its values."""

    column: Column
    runs: list[Counted]
    summary: Summary
    present: int
    is_open: bool
    """Whether they were read by a guess, and so get no range."""
    histograms: Sequence[Histogram] = ()
    """With `distributions`, these tell where the values lay that are held no more."""
    distributions: Sequence[Distribution] = ()


def measure(columns: Sequence[CountedColumn], options: ReadOptions) -> None:
    """Give columns their statistics. Each step is taken for all of them, which keeps its code cached."""
    for each in columns:
        column, summary = each.column, each.summary
        column.distinct = min(summary.distinct(), each.present)
        sketch = summary.sketch(size_for(summary.value_range.datatype, column.distinct, each.present))
        column.sketch = sketch.to_bytes(compress=not options.pooled)  # a pooled one is merged at once
    for each in columns:
        each.column.sample = sample_of(each.runs)
    for each, hashes in zip(columns, columns_term_hashes([each.runs for each in columns]), strict=True):
        each.column.tokens = hashes
    shown = [each for each in columns if not each.is_open] if options.values else []
    for each in shown:
        column, value_range = each.column, each.summary.value_range
        column.minimum, column.maximum = value_range.bounds()
        column.frequent = frequent_values(each.runs, value_range, column.distinct or 0, each.present)
        if column.datatype == "string" and is_long_text(column.sample):
            column.texts = long_texts_of(each.runs)
    for each in shown:
        if each.summary.value_range.datatype in CHARTED:
            each.column.histogram = _histogram(each)
    for each in shown:
        if each.summary.value_range.datatype in NUMBERS:
            each.column.spread = _spread(each)


def _spread(counted: CountedColumn) -> Spread | None:
    distribution = Distribution()
    for earlier in counted.distributions:
        distribution.include(earlier)
    for values, counts in counted.runs:
        distribution.add(values.data, counts)
    return distribution.spread()


def _histogram(counted: CountedColumn) -> list[int]:
    histogram = Histogram()
    for earlier in counted.histograms:
        histogram.include(earlier)
    for values, counts in counted.runs:
        histogram.add(values.data, counts, values.tick)
    return histogram.counts(counted.summary.value_range)


def frequent_values(runs: list[Counted], value_range: ValueRange, distinct: int, present: int) -> list[tuple[str, int]]:
    """List the few values that repeat most, with their counts."""
    if distinct == present or not (runs := [run for run in runs if run.values.datatype != "base64Binary"]):
        return []
    if len(runs) == 1 and len(runs[0].counts) == distinct:
        values, counts = runs[0]
        best = _top(values.hashes(), counts)
        return most_frequent({value_range.lexical(values.key(at)): counts.item(at) for at in best})
    # Different spellings of one value count together.
    every = np.concatenate([run.values.hashes() for run in runs])
    hashes, places, groups = np.unique(every, return_index=True, return_inverse=True)
    counts = np.bincount(groups, np.concatenate([run.counts for run in runs])).astype(np.int64)
    return most_frequent({_text(runs, places.item(at), value_range): counts.item(at) for at in _top(hashes, counts)})


def _top(hashes: Hashes, counts: Counts) -> list[int]:
    """Find the indices of the greatest counts. Ties go to the least hash, which row order cannot change."""
    repeated = (counts > 1).nonzero()[0]
    return list(repeated[np.lexsort((hashes[repeated], -counts[repeated]))[:FREQUENT_VALUES]].tolist())


def _text(runs: list[Counted], at: int, value_range: ValueRange) -> str:
    """Return the lexical form of the value at one place in several runs laid end to end."""
    values, counts = runs[0]
    if at >= len(counts):
        return _text(runs[1:], at - len(counts), value_range)
    own = ValueRange(values.datatype, zoned=values.zoned) if value_range.datatype == "string" else value_range
    return own.lexical(values.key(at))
