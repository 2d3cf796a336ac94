import pyarrow as pa
import pytest

from kg.ingest.profile.table import TableProfiler
from kg.model.reading import ReadOptions


@pytest.fixture(scope="session")
def profile():
    """Profile columns given as lists of strings or as Arrow arrays, optionally cut into pieces of `step` rows."""

    def run(columns, strings="text", delimiter=None, step=None, **options):
        table = pa.table({n: pa.array(v, pa.string()) if isinstance(v, list) else v for n, v in columns.items()})
        profiler = TableProfiler(ReadOptions(**options), strings=strings, delimiter=delimiter)
        for start in range(0, max(table.num_rows, 1), step or table.num_rows or 1):
            profiler.add_batch(table.slice(start, step))
        return profiler.finish(table.num_rows)

    return run
