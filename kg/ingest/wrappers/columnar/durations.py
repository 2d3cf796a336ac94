"""Restore the durations of a Parquet file that Arrow hands over as bytes or as times of day."""

import struct
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

_INTERVAL = struct.Struct("<iii")
"""Months, days and milliseconds."""
_STAND_INS = frozenset((pa.binary(_INTERVAL.size).id, pa.time64("us").id))


def duration_restorer(file: pq.ParquetFile, schema: pa.Schema) -> Callable[[pa.RecordBatch], pa.RecordBatch] | None:
    """Return a function that retypes such columns in a batch of the file, if it may have any."""
    if _STAND_INS.isdisjoint(kind.id for kind in schema.types):
        return None
    intervals = {leaf.path for leaf in file.schema if str(leaf.logical_type) == "Interval"}
    timedeltas: set[str] = set()
    with suppress(ValueError, LookupError, TypeError):  # fastparquet stores a timedelta as a time
        described = schema.pandas_metadata["columns"]
        timedeltas = {each["name"] for each in described if str(each["numpy_type"]).startswith("timedelta64")}

    def restore(batch: pa.RecordBatch) -> pa.RecordBatch:
        for at, field in enumerate(batch.schema):
            if field.name in intervals and field.type == pa.binary(_INTERVAL.size):
                batch = batch.set_column(at, field.name, _intervals(batch[at]))
            elif field.name in timedeltas and pa.types.is_time64(field.type):
                batch = batch.set_column(at, field.name, batch[at].view(pa.duration(field.type.unit)))
        return batch

    return restore


def _intervals(array: pa.Array) -> pa.Array:
    parts = (raw and _INTERVAL.unpack(raw) for raw in array.to_pylist())
    return pa.array([each and (*each[:2], each[2] * 10**6) for each in parts], pa.month_day_nano_interval())
