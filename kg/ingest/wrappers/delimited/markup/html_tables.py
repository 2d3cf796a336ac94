"""Read the tables of a web page as sheets."""

from collections.abc import Iterable
from html.parser import HTMLParser

from kg.ingest.wrappers.delimited.markup.sheets import Cell, Padding, Sheet
from kg.ingest.wrappers.documents.html import INLINE, UNSEEN
from kg.ingest.wrappers.xml_parsing import whole_number
from kg.model.errors import Unreadable

# The limits of the HTML standard.
_MOST_ACROSS = 1000
_MOST_DOWN = 65_534
_DEEPEST = 50
_SECTIONS = ("thead", "tbody", "tfoot")


class _Table:
    """A table that is being parsed. The end tags of its cells and rows may be left out."""

    def __init__(self, padding: Padding) -> None:
        self.sheet = Sheet("", padding)
        self.inner: list[Sheet] = []
        self.texts: list[str] | None = None
        """The text of the open cell or caption."""
        self._section = ""
        self._cell: Cell | None = None
        self._row: list[Cell] | None = None
        self._footer: list[list[Cell]] = []

    def start(self, tag: str, attributes: dict[str, str | None]) -> None:
        self.end(tag)
        if tag in _SECTIONS:
            self._section = tag
        elif tag == "tr":
            self._row = []
        else:
            self.texts = []
        if tag in ("td", "th"):
            across = min(whole_number(attributes.get("colspan"), 1) or 1, _MOST_ACROSS)
            down = whole_number(attributes.get("rowspan"), 1) or _MOST_DOWN
            self._cell = Cell("", across, down, is_heading=tag == "th" or self._section == "thead")

    def end(self, tag: str) -> None:
        if self.texts is not None and self._cell:
            self._row = self._row or []
            self._row.append(Cell(_joined(self.texts), *self._cell[1:]))
        elif self.texts is not None:
            self.sheet.name = _joined(self.texts)
        self.texts = self._cell = None
        if tag not in ("td", "th") and self._row is not None:
            (self._footer.append if self._section == "tfoot" else self.sheet.add_row)(self._row)
            self._row = None
        if tag in _SECTIONS:
            self.sheet.end_spans()
            self._section = ""

    def finish(self) -> list[Sheet]:
        """Return the table, or those inside it if it only arranges them on the page."""
        self.end("tbody")
        for row in self._footer:  # HTML 4 puts the footer before the body
            self.sheet.add_row(row)
        frames = not self.sheet.has_headings and any(map(_is_table, self.inner))
        is_frame = frames and max(map(_size, self.inner)) >= _size(self.sheet)
        return self.inner if is_frame else [self.sheet]


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[Sheet] = []
        self.around: list[str] = []
        self.open: list[_Table] = []
        self._padding = Padding()
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in UNSEEN or tag == "xml"
        if tag == "table":
            if self.open and self.open[-1].texts is None:  # outside a cell, a table ends the one before it
                self.handle_endtag(tag)
            if len(self.open) >= _DEEPEST:
                raise Unreadable(f"its tables are nested over {_DEEPEST} levels deep")
            self.open.append(_Table(self._padding))
        elif self.open and tag in ("td", "th", "tr", "caption", *_SECTIONS):
            self.open[-1].start(tag, dict(attrs))
        elif tag not in INLINE:
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in UNSEEN or tag == "xml"))
        if self.open and tag == "table":
            sheets = self.open.pop().finish()
            (self.open[-1].inner if self.open else self.sheets).extend(sheets)
            if self.open:
                self.handle_data(" ".join(cell for sheet in sheets for row in sheet.rows[:100] for cell in row))
        elif self.open and tag in ("td", "th", "tr", "caption", *_SECTIONS):
            self.open[-1].end(tag)
        elif tag not in INLINE:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            texts = self.open[-1].texts if self.open else None
            if texts is not None:
                texts.append(data)
            elif data.strip():
                self.around.append(f"{data} ")


def read_tables(chunks: Iterable[str]) -> tuple[list[Sheet], str, bool]:
    """Return a page's sheets, the text around them, and whether its last table has no end."""
    page = _Page()
    for chunk in chunks:
        page.feed(chunk)
    page.close()
    is_cut = bool(page.open)
    while page.open:
        page.handle_endtag("table")
    sheets = _gathered(page.sheets)
    if not any(sheet.has_headings or len(sheet.rows) > 2 or _is_table(sheet) for sheet in sheets):
        remedy = "If it is an error page, download it again; if Excel saved it beside a folder, save it as xlsx."
        raise Unreadable("not a workbook, but a web page with no table", remedy)
    names: set[str] = set()
    for number, sheet in enumerate(sheets, 1):
        name = sheet.name[:100] or f"Table {number}"
        sheet.name = f"{name} ({number})" if name in names else name
        names.add(sheet.name)
    return sheets, _joined(page.around), is_cut


def _gathered(tables: list[Sheet]) -> list[Sheet]:
    """Join the pages of one table, and put titles and notes that are written as tables on its sheet."""
    sheets: list[Sheet] = []
    above: list[list[str]] = []
    header: list[str] = []
    for table in (each for each in tables if each.width):
        if len(table.rows) < 2 or not (table.has_headings or table.name or table.width > 2):
            above += table.rows if table.has_headings else [*table.rows, []]
        elif sheets and table.rows[0] == header and table.name in ("", sheets[-1].name) and not above:
            sheets[-1].rows += table.rows[1:]
        else:
            header = table.rows[0]
            table.rows[:0], above = above, []
            sheets.append(table)
    if above and sheets:
        sheets[-1].rows += [[], *above]
    elif above:
        sheets = [Sheet("", Padding())]
        sheets[0].rows, sheets[0].has_headings = above[: None if above[-1] else -1], tables[-1].has_headings
    return sheets


def _is_table(sheet: Sheet) -> bool:
    return len(sheet.rows) > 1 and sheet.width > 1


def _size(sheet: Sheet) -> int:
    return sum(map(len, sheet.rows))


def _joined(texts: list[str]) -> str:
    """Collapse white space as a browser does. A no-break space within the text may group a number's digits."""
    return "\xa0".join(" ".join(part.split()) for part in "".join(texts).strip().split("\xa0"))
