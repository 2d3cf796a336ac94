"""Profiles the rows of a snapshot."""

from collections.abc import Iterable

import pyarrow as pa

from kg.ingest.profile.table import TableProfiler
from kg.model.reading import ReadOptions, Table


def profile_rows(schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int | None, options: ReadOptions) -> Table:
    """Given the number of `rows`, no batch is drawn."""
    profiler = TableProfiler(options, strings="dates")
    profiler.add_batch(schema.empty_table())
    if rows is None:
        rows = 0
        for batch in batches:
            rows += batch.num_rows
            if options.statistics:
                profiler.add_batch(batch.cast(schema))
    return profiler.finish(rows)
