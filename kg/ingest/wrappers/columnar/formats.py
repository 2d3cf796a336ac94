"""Read ORC, Parquet and Arrow IPC (a file, which is Feather 2, or a stream)."""

import re
from typing import TYPE_CHECKING

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.file_layout import FileLayout
from kg.model.reading import Column, Reading, ReadOptions, Remark, Table, Wanted

if TYPE_CHECKING:
    from pyarrow.orc import ORCFile

# A text may start with the same letters, as ORCID does, but has no control character soon after them.
_ORC = re.compile(rb"ORC.{0,64}[\x00-\x08\x0e-\x1f]", re.DOTALL)
_PARQUET = re.compile(rb"PAR[1E].{0,64}[\x00-\x08\x0e-\x1f]", re.DOTALL)
_BATCH_BYTES = 16 * 1024 * 1024
_BATCH_ROWS = 65_536
_BEYOND = "out of range for nanosecond"
_FILE = b"ARROW1\0\0"
_CONTINUATION = b"\xff\xff\xff\xff"


class Orc(Wrapper):
    name = "orc"
    extensions = ("orc",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_ORC.match(source.head))

    def read(self, source: Source) -> Reading:
        import pyarrow as pa
        from pyarrow import orc

        from kg.ingest.profile.table import profile_batches

        try:
            with source.in_place() as stream:
                file = orc.ORCFile(stream)
                try:
                    stripes = map(file.read_stripe, range(file.nstripes))
                    table = profile_batches(file.schema, stripes, file.nrows, source.options)
                except pa.ArrowInvalid as error:
                    if _BEYOND not in str(error):
                        raise
                    table = _without_far_timestamps(file, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable ORC file: {error}") from error
        return Reading(format="orc", structure="structured", tables=[table])


def _without_far_timestamps(file: "ORCFile", options: ReadOptions) -> Table:
    """Profile the columns that Arrow can read. It holds ORC's timestamps as nanoseconds, which do not reach 9999."""
    import pyarrow as pa

    from kg.ingest.profile.table import profile_batches

    def is_far(name: str) -> bool:
        try:
            for stripe in range(file.nstripes):
                file.read_stripe(stripe, [name])
        except pa.ArrowInvalid as error:
            return _BEYOND in str(error)
        return False

    far = [field.name for field in file.schema if "timestamp" in str(field.type) and is_far(field.name)]
    near = [name for name in file.schema.names if name not in far]
    cause = f"The timestamps of {', '.join(far)} go beyond the years 1677 to 2262, and cannot be read from ORC"
    stripes = (file.read_stripe(stripe, near) for stripe in range(file.nstripes if near else 0))
    table = profile_batches(file.schema, stripes, file.nrows, options)
    for at, column in enumerate(table.columns):
        if any(f"{column.name}.".startswith((f"{name}.", f"{name}[")) for name in far):
            if options.wanted and options.wanted.has_column(column.name):
                raise Unreadable(cause, "Load the other columns, or save the table as Parquet.")
            table.columns[at] = Column(name=column.name, datatype=column.datatype)
    table.remarks.append(Remark(f"{cause}, so they have no statistics."))
    return table


class Parquet(Wrapper):
    name = "parquet"
    extensions = ("parquet", "geoparquet", "parq", "pq", "pqt")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_PARQUET.match(source.head))

    def read(self, source: Source) -> Reading:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from kg.ingest.profile.table import empty_batch, profile_batches
        from kg.ingest.wrappers.columnar.durations import duration_restorer
        from kg.ingest.wrappers.columnar.geoparquet import locate

        try:
            # Buffered reads keep a huge row group out of memory. Microseconds reach the year 9999 of old timestamps.
            with (
                pa.BufferReader(source.head) if source.complete else source.in_place() as stream,
                pq.ParquetFile(stream, buffer_size=65_536, pre_buffer=False, coerce_int96_timestamp_unit="us") as file,
            ):
                groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
                row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
                batch_rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(row_bytes, 1)))
                rows, schema = sum(group.num_rows for group in groups), file.schema_arrow

                restore = duration_restorer(file, schema)

                def profile(names: list[str] | None) -> Table:
                    fields = schema if names is None else pa.schema(map(schema.field, names))
                    is_needed = groups and fields
                    batches = file.iter_batches(batch_rows, columns=names, use_threads=False) if is_needed else ()
                    if restore:
                        fields, batches = restore(empty_batch(fields)).schema, map(restore, batches)
                    return profile_batches(fields, batches, rows, source.options)

                table = profile(chosen := _wanted_fields(schema.names, source.options.wanted))
                if chosen and table.open:  # another column may prove whether the day or the month comes first
                    table = profile(None)
                if source.compression:
                    table.layout = FileLayout(obstacle=f"it is compressed with {source.compression}")
                reading = Reading(format="parquet", structure="structured", tables=[table])
                if b"geo" in (schema.metadata or ()):
                    locate(reading, file, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable Parquet file: {error}") from error
        return reading


def _wanted_fields(names: list[str], wanted: Wanted | None) -> list[str] | None:
    """List the fields that hold the wanted columns. `None` is all, as where a column's name depends on the others."""
    if not wanted or wanted.columns is None:
        return None
    if len(set(names)) < len(names) or any("." in name or not name.strip() for name in names):
        return None
    paths = [f"{column}." for column in wanted.columns]
    starts = {name: (f"{name.casefold()}.", f"{name.casefold()}[") for name in names}
    return [name for name in names if any(path.startswith(starts[name]) for path in paths)]


class Arrow(Wrapper):
    name = "arrow"
    extensions = ("arrow", "arrows", "feather", "ipc")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        head = source.head
        return head.startswith(_FILE) or (head.startswith(_CONTINUATION) and head[7:12] == b"\0\x10\0\0\0")

    def read(self, source: Source) -> Reading:
        import pyarrow as pa

        from kg.ingest.profile.table import profile_batches

        is_file = source.head.startswith(_FILE)
        try:
            with source.in_place() as stream:

                def batches() -> "pa.RecordBatchReader":
                    stream.seek(0)
                    if not is_file:
                        return pa.ipc.open_stream(stream)
                    file = pa.ipc.open_file(stream)
                    every = map(file.get_batch, range(file.num_record_batches))
                    return pa.RecordBatchReader.from_batches(file.schema, every)

                rows = sum(batch.num_rows for batch in batches())
                reader = batches()
                table = profile_batches(reader.schema, reader, rows, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable Arrow file: {error}") from error
        facets = {"arrow_ipc": "file" if is_file else "stream"}
        return Reading(format="arrow", structure="structured", tables=[table], facets=facets)
