"""Profiles a file that a library reads as Arrow record batches."""

from collections.abc import Iterable

import pyarrow as pa

from kg.ingest.profile.table import TableProfiler
from kg.model.reading import ReadOptions, Table


def profile_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int, options: ReadOptions) -> Table:
    """Without statistics no batch is drawn, so a lazy `batches` leaves all but the file's footer unread."""
    profiler = TableProfiler(options, strings="dates")
    profiler.add_batch(pa.record_batch([pa.nulls(0, field.type) for field in schema], names=schema.names))
    for batch in batches if options.statistics else ():
        profiler.add_batch(batch)
    return profiler.finish(rows)
