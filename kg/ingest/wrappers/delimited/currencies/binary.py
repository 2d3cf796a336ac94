"""Find the currencies of cells in xls and xlsb workbooks."""

import io
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from kg.ingest.wrappers.delimited.currencies.shown import Currencies, are_several, currencies_of_styles
from kg.ingest.wrappers.delimited.currencies.zipped import linked_parts

# The numbers of records in [MS-XLSB].
_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES = 0, 44, 47, 156, 617
_NUMBERS = (2, 5, 9)


def read_xls(path: Path, skips: Callable[[str], bool]) -> dict[str, Currencies] | None:
    """Return `None` if the formats cannot be read."""
    # The library for cells is the judge of whether a file is sound, and this one has errors of every class.
    with suppress(Exception):
        return _read_xls(path, skips)
    return None


def _read_xls(path: Path, skips: Callable[[str], bool]) -> dict[str, Currencies]:
    import xlrd

    sheets: dict[str, Currencies] = {}
    lenient = {"on_demand": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, **lenient) as book:
        codes = {number: each.format_str or "" for number, each in book.format_map.items()}
        # A named style has a place among those of cells, but no cell is shown by it.
        styles = currencies_of_styles((-1 if each.is_style else each.format_key for each in book.xf_list), codes)
        for name in book.sheet_names() if are_several(styles.values()) else ():
            if skips(name):
                continue
            sheet, found = book.sheet_by_name(name), sheets.setdefault(name, defaultdict(dict))
            for row, cells in enumerate(sheet.get_rows()):
                for column, cell in enumerate(cells):
                    if cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in styles:
                        found[column][row] = styles[cell.xf_index]
            book.unload_sheet(name)
    return sheets


def read_xlsb(path: Path, skips: Callable[[str], bool]) -> dict[str, Currencies]:
    sheets: dict[str, Currencies] = {}
    with ZipFile(path) as archive, suppress(struct.error):
        if not are_several((styles := _styles(archive)).values()):
            return {}
        parts = linked_parts(archive, "xl/_rels/workbook.bin.rels")
        for kind, data in _records(archive, "xl/workbook.bin"):
            if kind == _SHEET:
                link, end = _text(data, 8)
                if not skips(name := _text(data, end)[0]) and link in parts:
                    sheets[name] = _styled_cells(archive, parts[link], styles)
    return sheets


def _styles(archive: ZipFile) -> dict[int, str]:
    """Map the number of each cell style that shows a currency to it."""
    codes: dict[int, str] = {}
    formats: list[int] = []
    for kind, data in _records(archive, "xl/styles.bin"):
        if kind == _FORMAT:
            codes[struct.unpack_from("<H", data)[0]] = _text(data, 2)[0]
        elif kind == _CELL_STYLES:  # Those before it are the named styles.
            formats.clear()
        elif kind == _STYLE:
            formats += struct.unpack_from("<H", data, 2)
    return currencies_of_styles(formats, codes)


def _styled_cells(archive: ZipFile, part: str, styles: dict[int, str]) -> Currencies:
    found: Currencies = defaultdict(dict)
    row = 0
    for kind, data in _records(archive, part):
        if kind == _ROW:
            [row] = struct.unpack_from("<I", data)
        elif kind in _NUMBERS:
            column, style = struct.unpack_from("<II", data)
            if currency := styles.get(style & 0xFFFFFF):
                found[column][row] = currency
    return found


def _records(archive: ZipFile, part: str) -> Iterator[tuple[int, bytes]]:
    if part in archive.namelist():
        with archive.open(part) as stream:
            while (kind := _number(stream.read)) is not None:
                yield kind, stream.read(_number(stream.read) or 0)


def _number(read: Callable[[int], bytes]) -> int | None:
    """Read a record's kind or size: seven bits from each of up to four bytes, the lowest first."""
    number = 0
    for shift in range(0, 28, 7):
        if not (byte := read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def _text(data: bytes, at: int) -> tuple[str, int]:
    """Read a string that follows its length, and give the place after it."""
    end = at + 4 + 2 * max(struct.unpack_from("<i", data, at)[0], 0)
    return data[at + 4 : end].decode("utf-16-le", "replace"), end
