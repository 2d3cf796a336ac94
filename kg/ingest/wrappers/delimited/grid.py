"""Gather the rows under a header into columns for the profiler, so that no cell is lost."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from string import whitespace

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.delimited.rows import Row
from kg.model.reading import Remark, Table
from kg.values.amounts import counted
from kg.values.cells import Cells, as_array


class Grid:
    """Takes the data of one table in portions, as rows or as Arrow columns of strings."""

    def __init__(self, header: list[str], profiler: TableProfiler) -> None:
        self._profiler = profiler
        self._header = header
        self._named = max((at + 1 for at, name in enumerate(header) if name), default=0)
        self._names: list[str] = []
        self._taken = set(header)
        self._seen: set[str] = set()
        self._used = {at for at, name in enumerate(header) if name}
        self.rows = self._short = 0
        self._widen(self._named)

    def add_rows(self, rows: Sequence[Row]) -> None:
        """Add rows of any length."""
        self._short += sum(count for width, count in Counter(map(len, rows)).items() if width < self._named)
        self._add(list(map(Cells, zip_longest(*rows, fillvalue=""))), len(rows))

    def add_columns(self, columns: list[pa.Array]) -> None:
        """Add rows of equal length."""
        if len(columns) < self._named:
            self._short += len(columns[0])
        self._add(columns, len(columns[0]))

    def has_enough(self) -> bool:
        return self._profiler.has_enough(self.rows)

    def has_margin(self) -> bool:
        return min(self._used, default=0) > 0

    def finish(self) -> Table:
        table = self._profiler.finish(self.rows)
        table.columns = table.columns[min(self._used, default=0) :]
        table.remarks = [*self._remarks(), *table.remarks]
        return table

    def _add(self, columns: list[pa.Array] | list[Cells], rows: int) -> None:
        for at, column in enumerate(columns):
            if at not in self._used and _has_values(column):
                self._used.add(at)
        self._widen(max(self._used, default=-1) + 1)
        for name, column in zip(self._names, columns, strict=False):
            self._profiler.add(name, column)
        for name in self._names[len(columns) :]:
            self._profiler.add(name, pa.nulls(rows))
        self.rows += rows

    def _widen(self, width: int) -> None:
        for at in range(len(self._names), width):
            written = self._header[at] if at < len(self._header) else ""
            name = stem = written or f"column_{at + 1}"
            copy = 1
            while name in self._seen or (name != written and name in self._taken):
                copy += 1
                name = f"{stem}_{copy}"
            self._seen.add(name)
            self._names.append(name)
            self._profiler.declare(name)
            if self.rows:  # so that its cells line up with the others'
                self._profiler.add(name, pa.nulls(self.rows))

    def _remarks(self) -> list[Remark]:
        written = self._header[min(self._used, default=0) : len(self._names)]
        blank = written.count("")
        repeated = len(written) - blank - len(set(written) - {""})
        extra = max(len(self._names) - len(self._header), 0) if self._header else 0
        empty = max(len(self._header) - len(self._names), 0) + min(self._used, default=0)
        notes = (
            (blank, f"Numbered {counted(blank, 'column')} without a name."),
            (repeated, f"Added a number to {counted(repeated, 'repeated column name')}."),
            (empty, f"Left out {counted(empty, 'column')} with neither a name nor a value."),
            (self._short, f"Filled {counted(self._short, 'short row')} with nulls."),
        )
        remarks = [Remark(text) for count, text in notes if count]
        if extra:
            text = f"Some rows are longer than the header; their extra cells are in {counted(extra, 'added column')}."
            remarks.append(Remark(f"{text} Set `delimiter` or `skip_rows` if that is wrong.", ambiguous=True))
        return remarks


def _has_values(column: pa.Array | Cells) -> bool:
    if isinstance(column, Cells) and column.listed:
        return bool("".join(column.listed).strip(whitespace))
    return bool(pc.any(pc.not_equal(pc.ascii_trim_whitespace(as_array(column)), "")).as_py())
