"""Describes and profiles the newest state of a Delta or Iceberg table."""

from collections.abc import Iterable

import pyarrow as pa
from msgspec import Struct

from kg.ingest.profile.table import TableProfiler
from kg.model.reading import Column, ReadOptions, Table


class Snapshot(Struct, kw_only=True):
    """The newest state of a table."""

    name: str | None
    """The format's own name for it, unless nothing was ever written."""
    identity: str
    """Differs between any two states, also of a table that was dropped and made again."""
    seconds: float
    """When it was committed."""
    size: int
    """Of the data files that it holds."""
    table: Table
    error: str | None = None
    """Why only its columns are known."""


def columns_only(schema: pa.Schema, options: ReadOptions) -> Table:
    """Describe a table whose rows cannot be counted."""
    columns = profile_rows(schema, (), 0, options).columns
    return Table(columns=[Column(name=column.name, datatype=column.datatype) for column in columns])


def profile_rows(schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int | None, options: ReadOptions) -> Table:
    """Profile a snapshot's batches. If the number of `rows` is given, no batch is drawn."""
    profiler = TableProfiler(options, strings="dates")
    profiler.add_batch(schema.empty_table())
    if rows is None:
        rows = 0
        for batch in batches:
            rows += batch.num_rows
            if options.statistics:
                profiler.add_batch(batch.cast(schema))
            if profiler.has_enough(rows):
                break
    return profiler.finish(rows)
