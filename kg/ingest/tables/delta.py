"""Reads Delta Lake tables through `deltalake`."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from kg.ingest.tables.snapshot import Snapshot, columns_only, profile_rows
from kg.model.reading import ReadOptions

_UNSUPPORTED = "Unsupported table features required"


def read_delta(delta: DeltaTable, options: ReadOptions, fetch_data: Callable[[], None] = lambda: None) -> Snapshot:
    """Profile a table. `fetch_data` is called before the first data file is opened."""
    files, schema = pa.table(delta.get_add_actions(flatten=True)), pa.schema(delta.schema().to_arrow())
    rows, cause = None, None
    if not options.statistics and not files["num_records"].null_count:
        rows = delta.count()

    def batches() -> Iterator[pa.RecordBatch]:
        fetch_data()
        # Unlike Arrow's reader, this one applies deletion vectors and column mapping.
        yield from pa.RecordBatchReader.from_stream(delta.scan())

    try:
        table = profile_rows(schema, batches(), rows, options)
    except DeltaError as error:
        if _UNSUPPORTED not in str(error):
            raise
        features = str(error).partition(_UNSUPPORTED)[2].strip(":[] ")
        table, cause = columns_only(schema, options), f"its rows cannot be read, as deltalake lacks {features}"
    commit = next(iter(delta.history(1)), {})
    milliseconds = commit.get("timestamp") or max(files["modification_time"].to_pylist(), default=0)
    return Snapshot(
        name=str(delta.version()),
        identity=f"{delta.metadata().id} {delta.version()}",
        seconds=milliseconds / 1000,
        size=sum(files["size_bytes"].to_pylist()),
        table=table,
        error=cause,
    )
