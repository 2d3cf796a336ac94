"""Typing `$5` in a spreadsheet stores 5, and puts the sign in the cell's number format."""

import io
import struct
import zipfile

import openpyxl
import pytest
import xlwt

from kg.ingest.wrappers.delimited.spreadsheet import Spreadsheet
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions

DOLLARS, EUROS = '"$"#,##0.00', "#,##0.00\\ [$€-407]"


def read(data, name="fares.xlsx", **options):
    return Spreadsheet().read(Source(name, lambda: io.BytesIO(data), ReadOptions(**options))).tables


def workbook(formats, top=1, left=1):
    """Give a sheet whose fares have the formats, and whose tips are all in pounds, after another sheet."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["route", "fare"])
    book.active.append(["ferry", 3])
    sheet = book.create_sheet("fares")
    for row, cells in enumerate([["route", "fare", "tip"], ["bus", 5, 1], ["tram", -7.5, 2], ["cab", 20, 4]]):
        for column, value in enumerate(cells):
            sheet.cell(top + row, left + column, value)
    for row, code in enumerate(formats, top + 1):
        sheet.cell(row, left + 1).number_format, sheet.cell(row, left + 2).number_format = code, "[$£-809]0"
    book.save(saved)
    return saved.getvalue()


def ranges(table):
    """Give each column's type, and its maximum if it is summarised as numbers."""
    return [(column.datatype, column.spread and column.maximum) for column in table.columns[1:]]


@pytest.mark.parametrize(
    "other",
    [EUROS, "[$CHF]\\ 0.00", '0\\ "kr."', "\\€0", "[Red]£0;(£0)", '_-* #,##0.00\\ "zł"_-;\\-* #,##0.00\\ "zł"_-'],
)
@pytest.mark.parametrize(("top", "left"), [(1, 1), (4, 28)])
def test_amounts_shown_in_several_currencies_are_strings(other, top, left):
    plain, fares = read(workbook([DOLLARS, other, DOLLARS], top, left))
    assert plain.columns[1].first == ["3"]
    assert ranges(fares) == [("string", None), ("integer", "4")]
    assert fares.columns[1].first[::2] == ["5 $", "20 $"]
    assert any("different currencies" in remark.text for remark in fares.remarks)


@pytest.mark.parametrize("other", ["[$$-409]0", "[$USD]\\ 0", "General", "0.00\\ _€", "[$-407]0", '0\\ "kg"'])
def test_formats_that_show_no_other_currency_leave_one_amount(other):
    assert ranges(read(workbook([DOLLARS, other, DOLLARS]))[1]) == [("decimal", "20"), ("integer", "4")]


def test_skipped_rows_do_not_shift_the_currencies():
    [fares] = read(workbook([DOLLARS, EUROS, DOLLARS], top=3), skip_rows=2)
    assert fares.columns[1].first == ["5 $", "-7.5 €", "20 $"]


def test_open_document_cells_name_their_currencies():
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    money = '<table:table-cell office:value-type="currency" office:currency="{}" office:value="{}"/>'.format
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        (3, ""),
        (1, text("route") + text("fare") + text("tip")),
        (2, text("bus") + money("USD", 5) + money("GBP", 1)),
        (1, text("tram") + money("EUR", 7) + money("GBP", 2)),
    ]
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">{margin}{cells}</table:table-row>'
        for times, cells in rows
    )
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="f">{body}</table:table></office:body>')
    [fares] = read(saved.getvalue(), "fares.ods")
    assert ranges(fares) == [("string", None), ("integer", "2")]
    assert fares.columns[1].first == ["5 USD", "5 USD", "7 EUR"]


FARES = [("bus", 5), ("tram", 7), ("cab", 20)]


def as_xls(formats):
    book, saved = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("fares")
    sheet.write(2, 1, "route")
    sheet.write(2, 2, "fare")
    for row, ((route, fare), code) in enumerate(zip(FARES, formats, strict=True), 3):
        sheet.write(row, 1, route)
        sheet.write(row, 2, fare, xlwt.easyxf(num_format_str=code))
    book.save(saved)
    return saved.getvalue()


def record(kind, layout="", *values, tail=b""):
    def number(value):
        return bytes([value] if value < 128 else [value & 127 | 128, value >> 7])

    body = struct.pack(f"<{layout}", *values) + tail
    return number(kind) + number(len(body)) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def as_xlsb(formats):
    styles = [record(615, "I", 3), *(record(44, "H", 164 + at, tail=wide(code)) for at, code in enumerate(formats))]
    styles += record(616), record(626, "I", 1), record(47, "HH12x", 0xFFFF, 0), record(627), record(617, "I", 4)
    styles += *(record(47, "HH12x", 0, number) for number in (0, 164, 165, 166)), record(618)
    cells = [record(129), record(148, "4I", 2, 5, 1, 2), record(145), record(0, "I21x", 2)]
    cells += record(6, "II", 1, 0, tail=wide("route")), record(6, "II", 2, 0, tail=wide("fare"))
    for at, (route, fare) in enumerate(FARES, 1):
        cells += record(0, "I21x", 2 + at), record(6, "II", 1, 0, tail=wide(route)), record(5, "IId", 2, at, fare)
    sheets = record(143), record(156, "II", 0, 1, tail=wide("rId1") + wide("fares")), record(144), record(132)
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.bin", b"".join(sheets))
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/styles.bin", b"".join(styles))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join([*cells, record(146), record(130)]))
    return saved.getvalue()


def as_xml(formats):
    """The first fare has the style of its column, the second its own, and the third that of its row."""
    styles = "".join(
        f"<Style ss:ID='s{at}'><NumberFormat ss:Format='{code}'/></Style>" for at, code in enumerate(formats)
    )
    text = "<Cell><Data ss:Type='String'>{}</Data></Cell>".format
    rows = [f"<Row>{text('route')}{text('fare')}</Row>"]
    own = [("", ""), ("", "ss:StyleID='s1'"), ("ss:StyleID='s2'", "")]
    for (route, fare), (of_row, of_cell) in zip(FARES, own, strict=True):
        rows.append(f"<Row {of_row}>{text(route)}<Cell {of_cell}><Data ss:Type='Number'>{fare}</Data></Cell></Row>")
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    return (
        f"<?xml version='1.0'?><Workbook xmlns='{space}' xmlns:ss='{space}'><Styles>{styles}</Styles>"
        f"<Worksheet ss:Name='fares'><Table><Column ss:Index='2' ss:StyleID='s0'/>{''.join(rows)}</Table></Worksheet>"
        "</Workbook>"
    ).encode()


@pytest.mark.parametrize(("saved", "name"), [(as_xls, "f.xls"), (as_xlsb, "f.xlsb"), (as_xml, "f.xls")])
def test_every_kind_of_workbook_shows_its_currencies(saved, name):
    [mixed] = read(saved([DOLLARS, EUROS, "[$£-809]0"]), name)
    assert (ranges(mixed), mixed.columns[1].first) == ([("string", None)], ["5 $", "7 €", "20 £"])
    [alike] = read(saved([EUROS, "0.00", "[$EUR] 0"]), name)
    assert ranges(alike) == [("integer", "20")]


def test_an_xls_whose_formats_cannot_be_read_says_so():
    sound = as_xls([DOLLARS, EUROS, DOLLARS])
    # An unused entry of the table of sectors, which only the library for formats looks at.
    [table] = read(sound[:84] + b"\0" + sound[85:], "f.xls")
    assert [each.ambiguous for each in table.remarks if "may mix currencies" in each.text] == [True]
    assert not any("cannot be read" in each.text for each in read(sound, "f.xls")[0].remarks)


def test_an_xls_whose_streams_overlap_keeps_its_currencies():
    data = bytearray(as_xls([DOLLARS, EUROS, DOLLARS]))
    # Some exporters let the root entry claim the workbook's own sectors.
    struct.pack_into("<iI", data, data.index("Root Entry".encode("utf-16-le")) + 116, 0, 4096)
    [table] = read(bytes(data), "f.xls")
    assert ranges(table) == [("string", None)]
