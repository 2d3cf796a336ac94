import datetime
import io
import zipfile

import openpyxl
import pytest
import xlwt

from kg.ingest.wrappers.delimited.spreadsheet import Spreadsheet
from kg.ingest.wrappers.source import Source
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions

CATCH = [["boat", 2022, 2023], ["Tern", 1.125, 40], ["Skua", 2.375, 55]]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def source(data, name="fleet.xlsx", **options):
    return Source(name, lambda: io.BytesIO(data), ReadOptions(**options))


def tables(data, **options):
    return Spreadsheet().read(source(data, **options)).tables


def test_each_sheet_with_cells_is_a_table():
    found = tables(workbook(catch=CATCH, empty=[], crew=[["role"], ["mate"]]))
    assert [(table.name, table.rows) for table in found] == [("catch", 2), ("crew", 1)]
    assert [column.name for column in found[0].columns] == ["boat", "2022", "2023"]


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_number_cells_are_never_in_doubt(decimal):
    [table] = tables(workbook(catch=CATCH), decimal=decimal)
    assert [(column.datatype, column.maximum) for column in table.columns[1:]] == [
        ("decimal", "2.375"),
        ("integer", "55"),
    ]
    assert not any(remark.ambiguous for remark in table.remarks)


def test_cells_keep_their_types():
    day, noon = datetime.date(2024, 5, 1), datetime.datetime(2024, 5, 1, 12)
    rows = [list("abcde"), [day, noon, True, "007", noon.time()], [day, day, False, "012", noon.time()]]
    [table] = tables(workbook(log=rows))
    assert [column.datatype for column in table.columns] == ["date", "dateTime", "boolean", "string", "time"]


def test_titles_margins_and_footnotes_change_nothing():
    untidy = [[], *([None, *row] for row in [["Catch in tonnes"], [], *CATCH, [], ["Note: provisional"]])]
    [found], [clean] = tables(workbook(catch=untidy)), tables(workbook(catch=CATCH))
    assert (found.rows, found.columns) == (2, clean.columns)


def test_skipped_rows_count_from_the_top_of_the_sheet():
    [table] = tables(workbook(catch=[[], [], ["x", "y", "z"], *CATCH]), skip_rows=3)
    assert (table.columns[0].name, table.rows) == ("boat", 2)


@pytest.mark.parametrize("name", ["fleet", "fleet.xls", "fleet.csv"])
def test_content_decides_the_format(name):
    misnamed = source(workbook(catch=CATCH), name)
    assert Spreadsheet().applies(misnamed)
    assert Spreadsheet().read(misnamed).format == "xlsx"


@pytest.mark.parametrize(("name", "labelled"), [("fleet", True), ("fleet.ods", False)])
def test_open_document_sheets_are_read(name, labelled):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("boat", "Tern", "Skua"))
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        if labelled:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="fleet">{rows}</table:table></office:body>'
        )
    file = source(saved.getvalue(), name)
    reading = Spreadsheet().read(file)
    assert Spreadsheet().applies(file)
    assert (reading.format, reading.tables[0].name, reading.tables[0].rows) == ("ods", "fleet", 2)


@pytest.mark.parametrize("name", ["fleet.xls", "fleet"])
def test_the_old_binary_format_is_read(name):
    book, saved = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("catch")
    rows = [["boat", "landed", "crates"], *(["Tern", datetime.date(2024, 3, day), day] for day in (1, 2))]
    for number, row in enumerate(rows):
        for at, cell in enumerate(row):
            sheet.write(number, at, cell, xlwt.easyxf(num_format_str="DD/MM/YYYY" if at == 1 else "General"))
    book.save(saved)
    file = source(saved.getvalue(), name)
    reading = Spreadsheet().read(file)
    assert Spreadsheet().applies(file) and reading.format == "xls"
    assert [(column.name, column.datatype, column.maximum) for column in reading.tables[0].columns] == [
        ("boat", "string", "Tern"),
        ("landed", "date", "2024-03-02"),
        ("crates", "integer", "2"),
    ]


def test_a_truncated_workbook_is_unreadable():
    with pytest.raises(Unreadable, match="cut short"):
        tables(workbook(catch=CATCH)[:900])
