"""Apache Parquet."""

import re

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

# A text may start with the same letters, but has no control character soon after them.
_MAGIC = re.compile(rb"PAR[1E].{0,64}[\x00-\x08\x0e-\x1f]", re.DOTALL)
_BATCH_BYTES = 16 * 1024 * 1024
_BATCH_ROWS = 65_536


class Parquet(Wrapper):
    name = "parquet"
    extensions = ("parquet", "geoparquet", "parq", "pq", "pqt")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_MAGIC.match(source.head))

    def read(self, source: Source) -> Reading:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from kg.ingest.wrappers.arrow_batches import profile_batches
        from kg.ingest.wrappers.geoparquet import locate

        try:
            # Buffered reads keep a huge row group out of memory. Microseconds reach the year 9999 of old timestamps.
            with (
                source.in_place() as stream,
                pq.ParquetFile(stream, buffer_size=65_536, pre_buffer=False, coerce_int96_timestamp_unit="us") as file,
            ):
                groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
                row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
                batch_rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(row_bytes, 1)))
                batches = file.iter_batches(batch_rows, use_threads=False) if groups else ()
                rows = sum(group.num_rows for group in groups)
                table = profile_batches(file.schema_arrow, batches, rows, source.options)
                reading = Reading(format="parquet", structure="structured", tables=[table])
                if b"geo" in (file.schema_arrow.metadata or ()):
                    locate(reading, file, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable Parquet file: {error}") from error
        return reading
