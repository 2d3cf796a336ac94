"""Reads from a table's profile what its columns hold, and which of them names its rows."""

import re
from pathlib import PurePosixPath

from kg.api.profile import ColumnProfile, DatasetProfile
from kg.explore.suggestions.ranges import Holds, column_holds

_TELLING_COLUMNS, _CELLS = 50, 12
_WORD = re.compile(r"[^\W\d_]{3}")


class Outline:
    def __init__(self, table: DatasetProfile) -> None:
        self.table = table
        self.name = table.title or PurePosixPath(table.name).stem
        self.columns = table.columns[:_TELLING_COLUMNS]
        """Those that are taken to say what the table is about."""
        texts = [column for column in self.columns if self.holds(column) == "text"]
        self.fitness = {column.iri: self._naming(column) * 0.8**rank for rank, column in enumerate(texts)}
        """How well each column of text would do as the subject. The further left, the better."""
        self.subject = max(texts, key=lambda column: self.fitness[column.iri], default=None)

    def cells(self, column: ColumnProfile) -> list[str]:
        """Return some of the values that the catalog shows. It has none of a personal column."""
        first: list[str | None] = []
        if (preview := self.table.preview) and column.name in preview.columns:
            first = [row[preview.columns.index(column.name)] for row in preview.rows]
        shown = (*first, column.minimum, column.maximum, *(value for value, _ in column.frequent))
        return [*dict.fromkeys(filter(None, shown))][:_CELLS]

    def holds(self, column: ColumnProfile) -> Holds | None:
        return column_holds(column.datatype, self.cells(column))

    def _naming(self, column: ColumnProfile) -> float:
        """Score a column by how seldom its values repeat, and by how few are codes."""
        cells, distinct = self.cells(column), min((column.distinct or 0) / (self.table.rows or 1), 1)
        wordy = sum(bool(_WORD.search(cell)) and not _is_code(cell) for cell in cells)
        return distinct * (0.3 + 0.7 * wordy / len(cells) if cells else 1)


def _is_code(cell: str) -> bool:
    return "://" in cell or (" " not in cell and (any(map(str.isdigit, cell)) or (cell.isupper() and len(cell) < 7)))
