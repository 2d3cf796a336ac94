"""Find the tables among rows of cells. Delimited text and every kind of sheet share this step."""

from collections.abc import Iterable, Iterator

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.delimited.grid import Grid
from kg.ingest.wrappers.delimited.layout import Row, find_layout
from kg.model.reading import ReadOptions, Table

_BATCH_CELLS = 500_000
_BATCH_ROWS = 200


def read_sheet(name: str, rows: Iterable[Row], options: ReadOptions) -> list[Table]:
    """Profile the tables of one sheet, whose cells are spelt as text. The caller has applied `skip_rows`."""
    batches = _batches(rows)
    batch = next(batches, [])
    layout = find_layout(batch, options)
    grid = Grid(layout, TableProfiler(options, strings="text"))
    batch = batch[layout.start :]
    for following in batches:
        grid.add_rows(batch)
        batch = following
    grid.add_rows(batch, last=True)
    table = grid.finish(name)
    return [table] if table.columns else []


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, cells = [], 0
    for row in rows:
        batch.append(row)
        cells += len(row) + 1
        if cells > _BATCH_CELLS and len(batch) >= _BATCH_ROWS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch
