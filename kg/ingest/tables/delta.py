"""Reads Delta Lake tables through `deltalake`."""

from collections.abc import Iterator

import pyarrow as pa
from deltalake import DeltaTable

from kg.ingest.tables.snapshot import Snapshot, profile_rows
from kg.model.reading import ReadOptions


def read_delta(address: str, settings: dict[str, str], options: ReadOptions) -> Snapshot:
    delta = DeltaTable(address, storage_options=settings)
    files = pa.table(delta.get_add_actions(flatten=True))
    rows = None
    if not options.statistics and not files["num_records"].null_count:
        rows = delta.count() if callable(delta.count) else delta.count

    def batches() -> Iterator[pa.RecordBatch]:
        # Unlike Arrow's reader, this one applies deletion vectors and column mapping.
        yield from pa.RecordBatchReader.from_stream(delta.scan())

    commit = next(iter(delta.history(1)), {})
    milliseconds = commit.get("timestamp") or max(files["modification_time"].to_pylist(), default=0)
    return Snapshot(
        name=str(delta.version()),
        identity=f"{delta.metadata().id} {delta.version()}",
        seconds=milliseconds / 1000,
        size=sum(files["size_bytes"].to_pylist()),
        table=profile_rows(pa.schema(delta.schema().to_arrow()), batches(), rows, options),
    )
