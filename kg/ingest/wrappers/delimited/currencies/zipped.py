"""Find the currencies of cells in xlsx and ods workbooks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from kg.ingest.profile.currencies import SYMBOLS
from kg.ingest.wrappers.delimited.currencies.shown import Currencies, are_several, currencies_of_styles
from kg.ingest.wrappers.xml_parsing import parse_xml, whole_number, without_prefixes
from kg.model.errors import Unreadable

_Visitor = Callable[[str, dict[str, str]], None]
_ODS_CURRENCY = re.compile(rb":currency=[\"']([A-Z]{3})")


def read_xlsx(path: Path, skips: Callable[[str], bool]) -> dict[str, Currencies]:
    with ZipFile(path) as archive:
        if not are_several((styles := _styles(archive)).values()):
            return {}
        parts = linked_parts(archive, "xl/_rels/workbook.xml.rels")
        return {
            name: _styled_cells(archive, part, styles)
            for sheet in _elements(archive, "xl/workbook.xml", "sheet")
            if not skips(name := sheet.get("name", "")) and (part := parts.get(sheet.get("id", "")))
        }


def linked_parts(archive: ZipFile, links: str) -> dict[str, str]:
    """Map the id of each of a workbook's links to the part that it leads to."""
    return {
        link.get("Id", ""): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
        for link in _elements(archive, links, "Relationship")
    }


def _styles(archive: ZipFile) -> dict[str, str]:
    """Map the number of each cell style that shows a currency to it."""
    codes: dict[int, str] = {}
    formats: list[int] = []
    section = ""

    def visit(name: str, given: dict[str, str]) -> None:
        nonlocal section
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif (section, name) == ("numFmts", "numFmt"):
            codes[whole_number(given.get("numFmtId"), -1)] = given.get("formatCode", "")
        elif (section, name) == ("cellXfs", "xf"):
            formats.append(whole_number(given.get("numFmtId"), -1))

    with suppress(Unreadable):  # The cells can be read without their styles.
        _walk(archive, "xl/styles.xml", visit)
    return {str(at): currency for at, currency in currencies_of_styles(formats, codes).items()}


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


def read_ods(path: Path) -> dict[str, Currencies]:
    with ZipFile(path) as archive:
        return _valued_cells(archive) if are_several(_named_currencies(archive)) else {}


def _named_currencies(archive: ZipFile) -> set[str]:
    codes, tail = set[str](), b""
    for chunk in _chunks(archive, "content.xml"):
        codes.update(code.decode() for code in _ODS_CURRENCY.findall(tail + chunk))
        tail = chunk[-16:]
    return codes


def _valued_cells(archive: ZipFile) -> dict[str, Currencies]:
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
