"""Rewrites the INT96 timestamps of Hive and Spark for `pyiceberg`, in whose nanoseconds the year 9999 wraps to 1816."""

import tempfile
from contextlib import ExitStack
from typing import BinaryIO, cast

import pyarrow.parquet as pq


def without_int96(stream: BinaryIO) -> BinaryIO:
    """Return a Parquet file as it is or, if it has such timestamps, a temporary copy that has microseconds."""
    with ExitStack() as closing:
        closing.enter_context(stream)
        file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        if all(leaf.physical_type != "INT96" for leaf in file.schema):
            closing.pop_all()
            return stream
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with pq.ParquetWriter(copy, file.schema_arrow) as writer:
            for batch in file.iter_batches():
                writer.write_batch(batch)
        return cast("BinaryIO", copy)
