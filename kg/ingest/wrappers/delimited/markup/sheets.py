"""Lay out cells that span rows and columns, as rows of text."""

from typing import NamedTuple

from kg.ingest.wrappers.delimited.currencies.shown import Currencies
from kg.model.errors import Unreadable

_FREE_PADDING = 100_000
_PADDING_PER_CELL = 1000
_MOST_PADDING = 50_000_000


class Cell(NamedTuple):
    text: str
    across: int = 1
    down: int = 1
    column: int = 0
    """Its place in the row, counted from 0, if it leaves a gap before it."""
    is_heading: bool = False
    currency: str | None = None
    """The one that its number format shows."""


class Padding:
    """Counts the cells that a file's spans and gaps add, since a few bytes can ask for any number."""

    def __init__(self) -> None:
        self.written = self._added = 0

    def add(self, cells: int) -> None:
        self._added += cells
        if self._added > min(_FREE_PADDING + _PADDING_PER_CELL * self.written, _MOST_PADDING):
            raise Unreadable("its merged cells and gaps are far larger than its values", "Save it as xlsx or CSV.")


class Sheet:
    def __init__(self, name: str, padding: Padding) -> None:
        self.name = name
        self.rows: list[list[str]] = []
        self.currencies: Currencies = {}
        self.has_headings = self.is_hidden = False
        self._padding = padding
        self._spans: dict[int, tuple[str, int]] = {}
        """For each column that a cell above reaches into, its text and the number of the row where it stops."""

    def add_row(self, cells: list[Cell]) -> None:
        """Add a row. A value that spans rows holds for each of them; a heading is written once, as in a workbook."""
        number, at = len(self.rows), 0
        self._spans = {column: span for column, span in self._spans.items() if span[1] > number}
        placed = {column: text for column, (text, _) in self._spans.items()}
        is_header = bool(cells) and all(cell.is_heading or not cell.text for cell in cells)
        self.has_headings |= len(cells) > 1 and is_header and any(cell.text for cell in cells)
        is_header |= not number or any(cell.across > 1 for cell in cells)
        self._padding.written += len(cells)
        for cell in cells:
            at = max(at, cell.column)
            while at in placed:
                at += 1
            placed[at] = cell.text
            if cell.currency:
                self.currencies.setdefault(at, {})[number] = cell.currency
            if cell.down > 1:
                self._padding.add(cell.across)
                self._spans |= dict.fromkeys(range(at, at + cell.across), ("", number + cell.down))
                self._spans[at] = "" if is_header else cell.text, number + cell.down
            at += cell.across
        width = max(at, max(placed, default=-1) + 1)
        self._padding.add(max(width - len(cells), not cells))
        self.rows.append([placed.get(column, "") for column in range(width)])

    def end_spans(self) -> None:
        self._spans = {}

    @property
    def width(self) -> int:
        return max((sum(map(bool, row)) for row in self.rows), default=0)
