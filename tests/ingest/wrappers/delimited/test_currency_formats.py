"""Typing `$5` in a spreadsheet stores 5, and puts the sign in the cell's number format."""

import io
import zipfile

import openpyxl
import pytest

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
