"""What a table looks like, in the one literal of `kg:preview`."""

from collections.abc import Collection, Iterable
from itertools import zip_longest

import msgspec
from msgspec import Struct

from kg.model.reading import Spread, Table

ROWS = 5
_COLUMNS = 100
LONGEST_CELL = 40
LONGEST_UNSCREENED = 1000
"""How much of a value a wrapper hands on. The gate shortens it further, once it has seen any secret whole."""


class Preview(Struct, omit_defaults=True):
    """The first rows, and how the values of each column of numbers or dates spread."""

    columns: list[str] = []
    rows: list[list[str | None]] = []
    histograms: dict[str, list[int]] = {}
    """Counts in bins of equal width, from the column's minimum to its maximum."""
    spreads: dict[str, Spread] = {}
    """The mean, the deviation and the quartiles of each column of numbers."""

    @classmethod
    def of(cls, table: Table) -> "Preview":
        shown = [column for column in table.columns if column.first][:_COLUMNS]
        rows = [list(row) for row in zip_longest(*(column.first[:ROWS] for column in shown))]
        histograms = {column.name: column.histogram for column in table.columns if column.histogram}
        spreads = {column.name: _rounded(column.spread) for column in table.columns if column.spread}
        return cls([column.name for column in shown], rows, histograms, spreads)

    @classmethod
    def parse(cls, text: str | None) -> "Preview | None":
        """None for a pushed preview in some other form."""
        try:
            found = msgspec.json.decode(text or "", type=cls)
        except (msgspec.DecodeError, RecursionError):
            return None
        has_any = found.columns or found.histograms or found.spreads
        return found if has_any and all(len(row) == len(found.columns) for row in found.rows) else None

    def text(self) -> str | None:
        return msgspec.json.encode(self).decode() if self.columns or self.histograms or self.spreads else None

    def without(self, names: Collection[str]) -> "Preview":
        kept = [at for at, name in enumerate(self.columns) if name not in names]
        return Preview(
            [self.columns[at] for at in kept],
            [[row[at] for at in kept] for row in self.rows] if kept else [],
            {name: counts for name, counts in self.histograms.items() if name not in names},
            {name: spread for name, spread in self.spreads.items() if name not in names},
        )


def _rounded(spread: Spread) -> Spread:
    """Keep the figures that are shown, without the last digits, which depend on the order of the rows."""
    return Spread(
        mean=float(f"{spread.mean:.13g}"),
        deviation=spread.deviation and float(f"{spread.deviation:.10g}"),
        quartiles=[float(f"{each:.15g}") for each in spread.quartiles],
        is_estimate=spread.is_estimate,
    )


def cell(value: object) -> str | None:
    """Format one value for a preview."""
    if not isinstance(value, str):
        if value is None:
            return None
        if isinstance(value, bytes):
            return f"({len(value):,} bytes)"
        value = str(value).lower() if isinstance(value, bool) else str(value)
    value = shortened(value, LONGEST_UNSCREENED)
    return value if value.isascii() else value.encode(errors="replace").decode()


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def joined(cells: Iterable[str | None]) -> str | None:
    """The values that one row has in a list. A list of nothing but nulls is blank."""
    cells = list(cells)
    return cell(", ".join("null" if each is None else each for each in cells)) if any(cells) else None
