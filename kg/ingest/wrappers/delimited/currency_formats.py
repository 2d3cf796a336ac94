"""Find the currencies that a workbook shows by number formats alone, which the library for cells does not read."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from kg.ingest.profile.currencies import SYMBOLS, common_symbol
from kg.ingest.wrappers.delimited.markup.sheets import whole_number
from kg.ingest.wrappers.xml_parsing import parse_xml, without_prefixes
from kg.model.errors import Unreadable

Currencies = dict[int, dict[int, str]]
"""The currency of a sheet's cells, by column and then by row, both counted from 0."""
_Visitor = Callable[[str, dict[str, str]], None]

# In a format, `[$€-407]` names a currency, other brackets hold colours, and `_€` only leaves room for a sign.
_TOKEN = re.compile(r'\[\$([^\]-]*+)[^\]]*+\]|\[[^\]]*+\]|[_*].|"([^"]*+)"|\\?(.)', re.DOTALL)
_BUILT_IN = dict.fromkeys(("5", "6", "7", "8", "42", "44"), "$")
_LONGEST_FORMAT = 255
_ODS_CURRENCY = re.compile(rb":currency=[\"']([A-Z]{3})")


def mixed_currencies(path: Path, format_name: str, skips: Callable[[str], bool]) -> dict[str, Currencies]:
    """Return, for each sheet, the columns whose cells are shown in more than one currency."""
    if format_name not in ("xlsx", "ods"):
        return {}
    with ZipFile(path) as archive:
        sheets = _read_xlsx(archive, skips) if format_name == "xlsx" else _read_ods(archive)
    return {
        name: {at: cells for at, cells in columns.items() if _are_several(set(cells.values()))}
        for name, columns in sheets.items()
    }


def _are_several(symbols: set[str]) -> bool:
    return len(symbols) > 1 and common_symbol(symbols) is None


def _currency_of(code: str) -> str | None:
    shown = "".join(map("".join, _TOKEN.findall(code[:_LONGEST_FORMAT])))
    words = (word.strip(".") for word in re.split(r"[-+0#?,;()\s]+", shown))
    return next((word for word in words if word in SYMBOLS), None)


def _read_xlsx(archive: ZipFile, skips: Callable[[str], bool]) -> dict[str, Currencies]:
    styles = _styles(archive)
    if not _are_several(set(styles.values())):
        return {}
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    parts = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:] for link in links}
    return {
        name: _styled_cells(archive, part, styles)
        for sheet in _elements(archive, "xl/workbook.xml", "sheet")
        if not skips(name := sheet.get("name", "")) and (part := parts.get(sheet.get("id")))
    }


def _styles(archive: ZipFile) -> dict[str, str]:
    """Map the number of each cell style that shows a currency to it."""
    currencies: dict[str, str | None] = dict(_BUILT_IN)
    formats: list[str] = []
    section = ""

    def visit(name: str, given: dict[str, str]) -> None:
        nonlocal section
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif (section, name) == ("numFmts", "numFmt"):
            currencies[given.get("numFmtId", "")] = _currency_of(given.get("formatCode", ""))
        elif (section, name) == ("cellXfs", "xf"):
            formats.append(given.get("numFmtId", ""))

    with suppress(Unreadable):  # The cells can be read without their styles.
        _walk(archive, "xl/styles.xml", visit)
    return {str(at): currency for at, each in enumerate(formats) if (currency := currencies.get(each))}


def _styled_cells(archive: ZipFile, part: str, styles: dict[str, str]) -> Currencies:
    found: Currencies = defaultdict(dict)
    row = column = -1
    currency: str | None = None

    def visit(name: str, given: dict[str, str]) -> None:
        nonlocal row, column, currency
        if name == "row":
            row, column = whole_number(given.get("r"), row + 2) - 1, -1
        elif name == "c":
            column = _column(given["r"].rstrip("0123456789")) if "r" in given else column + 1
            currency = styles.get(given.get("s", "0")) if given.get("t", "n") == "n" else None
        elif name == "v" and currency:
            found[column][row] = currency

    _walk(archive, part, visit)
    return found


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(letters.upper()[:-4:-1])) - 1


def _read_ods(archive: ZipFile) -> dict[str, Currencies]:
    codes, tail = set[str](), b""
    for chunk in _chunks(archive, "content.xml"):
        codes.update(code.decode() for code in _ODS_CURRENCY.findall(tail + chunk))
        tail = chunk[-16:]
    if not _are_several(codes):
        return {}
    sheets: dict[str, Currencies] = {}
    found: Currencies = {}
    rows = columns = range(0)

    def visit(name: str, given: dict[str, str]) -> None:
        nonlocal found, rows, columns
        if name == "table":
            found, rows = sheets.setdefault(given.get("name", ""), {}), range(0)
        elif name == "table-row":
            rows, columns = range(rows.stop, rows.stop + whole_number(given.get("number-rows-repeated"), 1)), range(0)
        elif name in ("table-cell", "covered-table-cell"):
            columns = range(columns.stop, columns.stop + whole_number(given.get("number-columns-repeated"), 1))
            for column in columns if "value" in given and given.get("currency") in SYMBOLS else ():
                found.setdefault(column, {}).update(dict.fromkeys(rows, given["currency"]))

    _walk(archive, "content.xml", visit)
    return sheets


def _elements(archive: ZipFile, part: str, wanted: str) -> list[dict[str, str]]:
    found: list[dict[str, str]] = []
    _walk(archive, part, lambda name, given: found.append(given) if name == wanted else None)
    return found


def _walk(archive: ZipFile, part: str, visit: _Visitor) -> None:
    """Visit each element of a part, with the prefixes taken off its name and its attributes."""

    def start(name: str, given: dict[str, str]) -> None:
        visit(*without_prefixes(name, given))

    if part in archive.namelist():
        parse_xml(_chunks(archive, part), start, lambda _: None, lambda _: None)


def _chunks(archive: ZipFile, part: str) -> Iterator[bytes]:
    with archive.open(part) as stream:
        yield from iter(lambda: stream.read(1 << 16), b"")
