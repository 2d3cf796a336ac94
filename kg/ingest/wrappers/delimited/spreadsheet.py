"""Read xlsx, xlsb, xls and ods workbooks, one table per sheet."""

import datetime
import io
import re
import zipfile
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from kg.ingest.wrappers.delimited.currencies.shown import Currencies, with_currencies
from kg.ingest.wrappers.delimited.markup.workbook import is_markup_workbook, read_markup_workbook
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, ReadOptions, Remark, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_ZIP = b"PK\x03\x04"
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument.spreadsheet"
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_EXCEL_PART = re.compile(rb"xl/(?:workbook|worksheets|_rels|styles|theme|sharedStrings|drawings|media)")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_UNREAD_FORMATS = Remark(
    "The number formats cannot be read, so a column of numbers may mix currencies. Save the file again.", ambiguous=True
)


class Spreadsheet(Wrapper):
    """Reads the values of every sheet that has any. A formula counts as the value that was saved with it."""

    name = "spreadsheet"
    extensions = ("xlsx", "xlsm", "xlsb", "xls", "ods")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        head = source.head
        if is_markup_workbook(source):
            return True
        if head.startswith(_ZIP):
            return source.extension in self.extensions or bool(_EXCEL_PART.search(head)) or _OPEN_DOCUMENT in head[:200]
        if not head.startswith(_COMPOUND):
            return False
        streams = (name.encode("utf-16-le") for name in ("Workbook\0", "Book\0"))
        # The directory of a large compound file lies beyond the head, but the workbook's first record does not.
        is_workbook = any(name in head for name in streams) or b"\x09\x08\x10\x00\x00\x06\x05\x00" in head
        return source.extension in self.extensions or is_workbook

    def read(self, source: Source) -> Reading:
        from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

        if is_markup_workbook(source):
            return read_markup_workbook(source, lambda cell: _spell(cell, source.options.decimal or "."))
        tables = []
        try:
            # Opened as a stream, since a path would make the library trust the extension.
            with source.on_disk() as path, _open(path) as file, CalamineWorkbook.from_filelike(file) as book:
                format_name = _format(path)
                currencies = _currencies(path, format_name, source.options)
                for sheet in book.sheets_metadata:
                    if sheet.typ != SheetTypeEnum.WorkSheet or source.options.skips(sheet.name):
                        continue
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    for table in _read_sheet(cells, (currencies or {}).get(sheet.name, {}), source.options):
                        if currencies is None:
                            table.remarks.append(_UNREAD_FORMATS)
                        if sheet.visible != SheetVisibleEnum.Visible:
                            table.remarks.append(Remark("The sheet is hidden."))
                        tables.append(table)
        except PasswordError as error:
            raise Unreadable("the workbook is protected by a password", "Save a copy without one.") from error
        except (CalamineError, zipfile.BadZipFile) as error:
            remedy = "It may be cut short or protected by a password; save it again from a spreadsheet program."
            raise Unreadable(f"not a readable workbook: {error}", remedy) from error
        remarks = [] if tables else [Remark("Every sheet is empty.")]
        return Reading(format=format_name, structure="structured", tables=tables, remarks=remarks)


def _format(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(len(_ZIP)) != _ZIP:
            return "xls"
    with zipfile.ZipFile(path) as archive:
        parts = set(archive.namelist())
    return next((name for part, name in _WORKBOOK_PARTS.items() if part in parts), "xlsx")


def _open(path: Path) -> BinaryIO:
    """Open the workbook, adding the `mimetype` entry that some ods files lack and the library insists on."""
    if _format(path) == "ods":
        with zipfile.ZipFile(path) as archive:
            complete = "mimetype" in archive.namelist()
        if not complete:
            copy = io.BytesIO(path.read_bytes())
            with zipfile.ZipFile(copy, "a") as archive:
                archive.writestr("mimetype", _OPEN_DOCUMENT)
            copy.seek(0)
            return copy
    return path.open("rb")


def _currencies(path: Path, format_name: str, options: ReadOptions) -> dict[str, Currencies] | None:
    from kg.ingest.wrappers.delimited.currencies import binary, zipped

    if format_name == "ods":  # Its sheets lie in one part, so none can be left unread.
        return zipped.read_ods(path)
    readers = {"xlsx": zipped.read_xlsx, "xls": binary.read_xls, "xlsb": binary.read_xlsb}
    return readers[format_name](path, options.skips)


def _read_sheet(sheet: "CalamineSheet", currencies: Currencies, options: ReadOptions) -> list[Table]:
    from kg.ingest.wrappers.delimited.tables import read_sheet

    if sheet.start is None:
        return []
    point = options.decimal or "."
    spelled = ([cell if isinstance(cell, str) else _spell(cell, point) for cell in row] for row in sheet.iter_rows())
    # The library gives the empty rows above a sheet's first cell, but not the empty columns beside it.
    rows = with_currencies(spelled, currencies, margin=sheet.start[1])
    return read_sheet(sheet.name, islice(rows, options.skip_rows or 0, None), options)


def _spell(cell: object, point: str) -> str:
    """Write a typed cell as a text file would hold it, so that a sheet and its export get the same profile."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is binary noise.
        text = f"{cell:.15g}"
        if "e" in text and 1e-15 < abs(cell) < 1e18:
            text = f"{Decimal(text):f}"
        # A fourth decimal place keeps 1.125 from being mistaken for a number with a thousands separator.
        return (text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", point)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, datetime.timedelta):
        return f"{'-' if cell.days < 0 else ''}PT{_spell(abs(cell).total_seconds(), '.')}S"
    return str(cell)
