import quopri

import pytest

from tests.ingest.wrappers.files import only_table, read, said, types

HEAD = "<tr><th>pier</th><th>berths</th><th>depth</th></tr>"
ROWS = ["<tr><td>Købke</td><td>4</td><td>7.5</td></tr>", "<tr><td>Quay &amp; Co</td><td>11</td><td>&nbsp;</td></tr>"]
ROWS += ["<tr><td><b>Mo</b>le</td><td> 2 </td><td>3.25</td></tr>", "<tr><td>Old<br>Ferry<td>6<td>5.5"]
BODY = "".join(ROWS)
TABLE = f"<table>{HEAD}{BODY}</table>"
CSV = "pier,berths,depth\nKøbke,4,7.5\nQuay & Co,11,\nMole,2,3.25\nOld Ferry,6,5.5\n"
BOOK = """<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
{}</Workbook>"""


def profile(table):
    return table.rows, [(c.name, c.datatype, c.nulls, c.minimum, c.maximum, c.first) for c in table.columns]


def cell(value, kind="String", more=""):
    return f'<Cell {more}><Data ss:Type="{kind}">{value}</Data></Cell>'


def sheet(name, *rows):
    return f'<Worksheet ss:Name="{name}"><Table>{"".join(f"<Row>{row}</Row>" for row in rows)}</Table></Worksheet>'


@pytest.mark.parametrize(
    "page",
    [
        TABLE,
        TABLE.replace("th>", "td>"),
        TABLE.replace("<t", "<T").encode("utf-16"),
        f'<meta charset="windows-1252">{TABLE}'.encode("cp1252"),
        f'<?xml version="1.0"?><html><style>td {{}}</style><h1>Piers</h1>{TABLE}<script>"<td>"</script></html>',
        f"<table><tr><td>Harbour report</table>{TABLE}",
        f"<table><tr><td>logo<tr><td>{TABLE}</td></tr></table>",
        f"<table>{HEAD}</table><table>{BODY}</table>",
        f"<table>{HEAD}{''.join(ROWS[:2])}</table><table>{HEAD}{''.join(ROWS[2:])}</table>",
        f"<table><thead>{HEAD}<tfoot>{ROWS[3]}<tbody>{''.join(ROWS[:3])}</table>",
        TABLE.replace("Købke", "<table><tr><td>Købke</table>"),
        b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n"
        b"Content-Transfer-Encoding: quoted-printable\n\n" + quopri.encodestring(TABLE.encode()) + b"\n--b--\n",
    ],
    ids=range(12),
)
def test_a_page_named_xls_has_the_profile_of_its_table(page):
    reading = read("a.xls", page)
    assert (reading.format, profile(only_table(reading))) == ("html", profile(only_table(read("a.csv", CSV))))


def test_merged_cells_keep_the_columns_in_line():
    header = "<tr><th rowspan=2>port<th colspan=2>ships<tr><th>in<th>out"
    body = "<tr><td rowspan=2>Ulm<td>1<td>5<tr><td>2<td rowspan=2>6<tr><td>Jena<td>3<tr><td colspan=2>Kiel<td>8"
    port, arrived, left = only_table(read("a.xls", f"<table>{header}{body}</table>")).columns
    assert (port.name, "in" in arrived.name, "out" in left.name) == ("port", True, True)
    assert (port.first, arrived.maximum, left.first) == (["Ulm", "Ulm", "Jena", "Kiel"], "3", ["5", "6", "6", "8"])


def test_several_tables_are_several_sheets():
    reading = read("a.xls", f"<p>May</p>{TABLE}<table><caption>Ships</caption><tr><th>ship<th>tons<tr><td>Ada<td>9")
    assert [(table.name, table.rows) for table in reading.tables] == [("Table 1", 4), ("Ships", 1)]
    assert "may be cut short" in said(reading)
    assert "around the tables: May" in said(reading)


def test_an_error_page_is_no_workbook():
    assert "web page with no table" in read("a.xls", "<html><table><tr><td>Please log in</table></html>").error


@pytest.mark.parametrize("name", ["a.xls", "a.xml", "a"])
def test_an_xml_spreadsheet_has_typed_cells_in_their_places(name):
    day, noted = cell("2031-01-05T00:00:00.000", "DateTime"), "<Cell><Comment><Data>ask</Data></Comment></Cell>"
    piers = sheet(
        "piers",
        "".join(map(cell, ("pier", "depth", "built", "open"))),
        cell("Mole", more='ss:MergeDown="1"') + cell("1.125", "Number") + day + cell(1, "Boolean"),
        cell("2.2999999999999998", "Number", 'ss:Index="2"') + cell(0, "Boolean", 'ss:Index="4"'),
        cell("Quay") + noted + day,
    )
    first, second = read(name, BOOK.format(piers + sheet("ships", cell("ship") + cell("tons")))).tables
    assert types(first) == {"pier": "string", "depth": "decimal", "built": "date", "open": "boolean"}
    assert [column.nulls for column in first.columns] == [0, 1, 1, 1]
    assert (first.rows, first.columns[1].maximum, second.name) == (3, "2.3", "ships")


@pytest.mark.parametrize("more", ['ss:Index="999999999"', 'ss:MergeAcross="999999999" ss:MergeDown="9"'])
def test_a_gap_without_bound_is_refused(more):
    assert "far larger" in read("a.xls", BOOK.format(sheet("s", cell(1, more=more)))).error
