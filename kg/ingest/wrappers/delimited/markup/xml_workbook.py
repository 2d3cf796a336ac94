"""Read the sheets of an XML Spreadsheet 2003."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, time

from kg.ingest.wrappers.delimited.currencies.shown import currency_of
from kg.ingest.wrappers.delimited.markup.sheets import Cell, Padding, Sheet
from kg.ingest.wrappers.xml_parsing import parse_xml, whole_number, without_prefixes

_DAY_OF_TIMES = "1899-12-31"
_NAMED_FORMATS = {"Currency": "$", "Euro Currency": "€"}


class _Workbook:
    def __init__(self, spell: Callable[[object], str]) -> None:
        self.sheets: list[Sheet] = []
        self._spell = spell
        self._padding = Padding()
        self._path: list[str] = []
        self._cells: list[Cell] = []
        self._texts: list[str] | None = None
        self._type = self._open_style = self._row_style = self._cell_style = ""
        self._column_styles: list[tuple[int, str]] = []
        """Where each run of columns begins, and its style. A cell without one has its row's, or else its column's."""
        self._currencies: dict[str, str | None] = {}
        """By the id of each style."""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        local, given = without_prefixes(name, attributes)
        self._path.append(local)
        match self._path:
            case [_, "Styles", "Style"]:
                self._open_style = given.get("ID", "")
                self._currencies[self._open_style] = self._currencies.get(given.get("Parent", ""))
            case [_, "Styles", "Style", "NumberFormat"]:
                code = given.get("Format", "")
                self._currencies[self._open_style] = _NAMED_FORMATS.get(code) or currency_of(code)
            case [_, "Worksheet"]:
                self.sheets.append(Sheet(given.get("Name") or f"Sheet{len(self.sheets) + 1}", self._padding))
                self._column_styles = [(0, "")]
            case [_, "Worksheet", "Table", "Column"]:
                first = max(whole_number(given.get("Index"), 1) - 1, self._column_styles[-1][0])
                end = first + whole_number(given.get("Span"), 0) + 1
                self._column_styles += (first, given.get("StyleID", "")), (end, "")
            case [_, "Worksheet", "Table", "Row"]:
                self._row_style = given.get("StyleID", "")
                for _ in range(len(self.sheets[-1].rows) + 1, whole_number(given.get("Index"), 0)):
                    self.sheets[-1].add_row([])
            case [_, "Worksheet", "Table", "Row", "Cell"]:
                across, down = (whole_number(given.get(key), 0) + 1 for key in ("MergeAcross", "MergeDown"))
                after = self._cells[-1].column + self._cells[-1].across if self._cells else 0
                column = max(whole_number(given.get("Index"), 1) - 1, after)
                self._cells.append(Cell("", across, down, column))
                self._cell_style = given.get("StyleID") or self._row_style or self._style_of(column)
            case [_, "Worksheet", "Table", "Row", "Cell", "Data"] | [_, "Worksheet", "WorksheetOptions", "Visible"]:
                self._texts, self._type = [], given.get("Type", "")

    def text(self, more: str) -> None:
        if self._texts is not None:
            self._texts.append(more)

    def end(self, name: str) -> None:
        match self._path:
            case [_, "Worksheet", "Table", "Row", "Cell", "Data"]:
                text = self._typed("".join(self._texts or ()))
                currency = self._currencies.get(self._cell_style) if self._type == "Number" else None
                self._cells[-1] = self._cells[-1]._replace(text=text, currency=currency)
                self._texts = None
            case [_, "Worksheet", "Table", "Row"]:
                self.sheets[-1].add_row(self._cells)
                self._cells = []
            case [_, "Worksheet", "WorksheetOptions", "Visible"]:
                self.sheets[-1].is_hidden, self._texts = "Hidden" in "".join(self._texts or ()), None
        self._path.pop()

    def _style_of(self, column: int) -> str:
        return self._column_styles[bisect_right(self._column_styles, column, key=lambda run: run[0]) - 1][1]

    def _typed(self, text: str) -> str:
        with suppress(ValueError):
            if self._type == "Number":
                return text.strip() if text.strip().isdecimal() else self._spell(float(text))
            if self._type == "Boolean":
                return self._spell(bool(int(text)))
            if self._type == "DateTime":
                moment = datetime.fromisoformat(text.strip())
                is_time, is_date = text.startswith(_DAY_OF_TIMES), moment.time() == time()
                return self._spell(moment.time() if is_time else moment.date() if is_date else moment)
        return "" if self._type == "Error" else text


def read_sheets(chunks: Iterable[str], spell: Callable[[object], str]) -> list[Sheet]:
    """Read each sheet's cells. `spell` writes a number, a truth value or a date as text."""
    book = _Workbook(spell)
    parse_xml(chunks, book.start, book.text, book.end)
    return book.sheets
