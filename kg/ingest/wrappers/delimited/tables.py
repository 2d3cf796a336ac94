"""Find the tables among rows of cells. Delimited text and every kind of sheet share this step."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, islice, pairwise

import pyarrow as pa
from msgspec.structs import replace

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.delimited.beside import find_edges
from kg.ingest.wrappers.delimited.body import LAST_ROWS, Body
from kg.ingest.wrappers.delimited.header import heads_groups
from kg.ingest.wrappers.delimited.layout import SAMPLE_ROWS, find_layout
from kg.ingest.wrappers.delimited.rows import Row, is_blank
from kg.ingest.wrappers.delimited.shape import SAMPLE
from kg.model.reading import TABLE_MARK, ReadOptions, Table

MOST_TABLES = 200
"""How many tables are told apart, one below the other, in a file or a sheet."""
_BATCH_CELLS = 500_000
_BATCH_ROWS = 200
_FEW_ROWS = 2000


def read_sheet(name: str, rows: Iterable[Row], options: ReadOptions) -> list[Table]:
    """Profile the tables of one sheet, whose cells are spelt as text. The caller has applied `skip_rows`."""
    finder = TableFinder(options, keep_sums=True)
    for batch in _batches(rows):
        finder.add_rows(batch)
    tables = finder.finish()
    for number, table in enumerate(tables, 1):
        table.name = name if number == 1 else f"{name}{TABLE_MARK}{number}"
    return tables


class TableFinder:
    """Takes the rows of a file or a sheet in portions, and profiles each table among them.

    Without `keep_sums`, a large table that may have a total raises `SumsNeeded`.
    """

    def __init__(self, options: ReadOptions, *, delimiter: str | None = None, keep_sums: bool) -> None:
        self._options, self._delimiter, self._keep_sums = options, delimiter, keep_sums
        self._stacks: list[tuple[slice, _Stack]] = []

    def add_rows(self, rows: Sequence[Row]) -> None:
        """Add rows of any length. The first portion shows whether tables stand side by side."""
        if not self._stacks:
            is_open = self._options.header_rows is None and self._options.footer_rows is None
            edges = find_edges(rows[: 10 * SAMPLE_ROWS]) if is_open else []
            parts = (slice(*ends) for ends in pairwise([0, *edges, None]))
            self._stacks = [(part, _Stack(self._options, self._delimiter, self._keep_sums)) for part in parts]
        for part, stack in self._stacks:
            stack.add_rows([row[part] for row in rows] if len(self._stacks) > 1 else rows)

    def add_columns(self, columns: list[pa.Array]) -> None:
        """Add rows of equal length."""
        for part, stack in self._stacks:
            if columns[part]:
                stack.add_columns(columns[part])

    def has_enough(self) -> bool:
        """Tell whether the rest need not be read, since only the first rows of a file's one table are wanted."""
        wanted = self._options.wanted
        return bool(wanted and not wanted.within and all(stack.has_enough() for _, stack in self._stacks))

    def finish(self) -> list[Table]:
        """Return the tables, which are numbered if there are several."""
        tables = [table for _, stack in self._stacks for table in stack.finish() if table.columns]
        for number, table in enumerate(tables if len(tables) > 1 else (), 1):
            table.name, table.layout = str(number), replace(table.layout, obstacle="its file holds several tables")
        return tables


class _Stack:
    """Tables that stand one below the other. The last rows wait until it is known what follows them."""

    def __init__(self, options: ReadOptions, delimiter: str | None, keep_sums: bool) -> None:
        self._options, self._delimiter, self._keep_sums = options, delimiter, keep_sums
        self._waiting: list[Row] = []
        self._leading = 0
        self._body: Body | None = None
        self._tables: list[Table] = []

    def add_rows(self, rows: Sequence[Row]) -> None:
        self._waiting += rows
        full: Iterator[Row] = filterfalse(is_blank, self._waiting[-10 * SAMPLE_ROWS :])
        if self._body or any(islice(full, SAMPLE_ROWS - 1, None)) or len(self._waiting) > _FEW_ROWS:
            self._advance(min(len(self._waiting) - SAMPLE, self._footer_start()))

    def add_columns(self, columns: list[pa.Array]) -> None:
        count, body = len(columns[0]), self._body
        if body and count > 3 * SAMPLE and not self._options.footer_rows and body.is_plain(columns):
            self.add_rows(_rows([column[:SAMPLE] for column in columns]))
            if self._body is body:
                self._waiting = []  # They are the first of these rows.
                body.take_columns([column[:-LAST_ROWS] for column in columns])
                self._waiting = _rows([column[-LAST_ROWS:] for column in columns])
            else:
                self.add_columns([column[SAMPLE:] for column in columns])
        elif count > _FEW_ROWS:
            step = count // 8 + 1
            for start in range(0, count, step):
                self.add_columns([column[start : start + step] for column in columns])
        else:
            self.add_rows(_rows(columns))

    def has_enough(self) -> bool:
        return self._body is not None and self._body.grid.has_enough()

    def finish(self) -> list[Table]:
        while self._waiting and is_blank(self._waiting[-1]):
            self._waiting.pop()
        self._advance(self._footer_start())
        if not self._body:
            return []
        self._body.skip_footer(self._waiting)
        return [*self._tables, self._body.finish()]

    def _footer_start(self) -> int:
        at, left = len(self._waiting), self._options.footer_rows or 0
        while at and left:
            at -= 1
            left -= not is_blank(self._waiting[at])
        return at

    def _advance(self, stop: int) -> None:
        rows, at = self._waiting, 0
        while at < stop:
            if not self._body:
                at = next((place for place in range(stop) if not is_blank(rows[place])), stop)
                self._leading += at
                if at == stop:
                    break
                at = self._open(at, self._options, [])
            assert self._body is not None
            at = self._body.take(rows, at, stop, may_end=len(self._tables) < MOST_TABLES - 1)
            if at < stop:
                titles = self._body.take_titles()
                self._tables.append(self._body.finish())
                if at and titles and titles[-1] is rows[at - 1] and heads_groups(titles[-1], rows[at : at + SAMPLE]):
                    at, titles = at - 1, titles[:-1]
                at = self._open(at, replace(self._options, skip_rows=0, header_rows=None), titles)
        del rows[:at]

    def _open(self, at: int, options: ReadOptions, titles: list[Row]) -> int:
        """Begin the table at a place among the waiting rows, and return the place of its first row of data."""
        layout = find_layout(self._waiting[at : at + 10 * SAMPLE_ROWS], options, titles)
        start = at + layout.start
        layout.start += self._leading
        profiler = TableProfiler(options, strings="text", delimiter=self._delimiter)
        sample = self._waiting[start : start + SAMPLE]
        self._body = Body(layout, sample, profiler, self._keep_sums, verbatim=options.footer_rows is not None)
        return start


def _rows(columns: list[pa.Array]) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in columns), strict=True))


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
