"""Read what Excel opens as a workbook though it is markup, as many web sites export under the name `.xls`."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TextIO

from kg.ingest.wrappers.delimited.currencies.shown import with_currencies
from kg.ingest.wrappers.delimited.markup.html_tables import read_tables
from kg.ingest.wrappers.delimited.markup.xml_workbook import read_sheets
from kg.ingest.wrappers.documents.html import open_page
from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.xml_parsing import is_workbook
from kg.model.reading import Reading, Remark
from kg.values.encodings import xml_encoding

_EXTENSIONS = ("xls", "xlsx")
_MARKUP = re.compile(r"\s*+[^<\t,;\0]{0,200}+<")
_HTML = re.compile(r"<(!doctype html|html|style|t[dh])[\s>]", re.IGNORECASE)
_WEB_ARCHIVE = re.compile(rb"\s*+(?:[\w-]++:[^\n]*+\n){0,9}?MIME-Version:", re.IGNORECASE)
_LONGEST_NOTE = 300


def is_markup_workbook(source: Source) -> bool:
    if is_workbook(source.head):
        return True
    if source.extension not in _EXTENSIONS or source.head.startswith((b"PK", b"\xd0\xcf")):
        return False
    text = decode_head(source.head)
    return bool(_WEB_ARCHIVE.match(source.head) or (_MARKUP.match(text) and _HTML.search(text)))


def read_markup_workbook(source: Source, spell: Callable[[object], str]) -> Reading:
    """Read each sheet, or each table of a page. `spell` writes a typed cell as text."""
    from kg.ingest.wrappers.delimited.tables import read_sheet

    options = source.options
    if is_workbook(source.head):
        stream, remarks = open_text(source, xml_encoding(source.head))
        reading, sheets = Reading(format="xml"), read_sheets(_chunks(stream), spell)
        remarks.append(Remark("It is an XML Spreadsheet 2003."))
    else:
        stream, remarks = open_page(_unpacked(source) if _WEB_ARCHIVE.match(source.head) else source)
        reading, (sheets, around, is_cut) = Reading(format="html"), read_tables(_chunks(stream))
        remarks.append(Remark(f"Taken for html by its content; the name ends in .{source.extension}."))
        if is_cut:
            remarks.append(Remark("Its last table has no end tag, so the file may be cut short."))
        if around and options.values:
            # Whole words, so that no part of an address escapes its mask.
            words = around if len(around) <= _LONGEST_NOTE else around[:_LONGEST_NOTE].rpartition(" ")[0] + " ..."
            remarks.append(Remark(f"Set aside around the tables: {words}"))
    for sheet in (each for each in sheets if not options.skips(each.name)):
        width = max(map(len, sheet.rows), default=0)
        rows = with_currencies((row + [""] * (width - len(row)) for row in sheet.rows), sheet.currencies)
        for table in read_sheet(sheet.name, islice(rows, options.skip_rows or 0, None), options):
            table.remarks += [Remark("The sheet is hidden.")] * sheet.is_hidden
            reading.tables.append(table)
    reading.structure = "structured"
    reading.remarks = remarks if reading.tables else [*remarks, Remark("Every sheet is empty.")]
    return reading


def _chunks(stream: TextIO) -> Iterator[str]:
    with stream:
        yield stream.read(1 << 16).lstrip()
        yield from iter(lambda: stream.read(1 << 16), "")


def _unpacked(source: Source) -> Source:
    """Join the pages of a web archive (MHTML), which has one for each sheet."""
    from email import message_from_bytes

    with source.open() as stream:
        parts = message_from_bytes(stream.read().lstrip()).walk()
    pages = (part.get_payload(decode=True) for part in parts if part.get_content_type() == "text/html")
    content = b"".join(page for page in pages if isinstance(page, bytes))
    return Source("page.html", lambda: io.BytesIO(content), source.options)
