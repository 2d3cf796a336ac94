import gc
import io
import weakref

import pytest

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.delimited import text as delimited
from kg.ingest.wrappers.delimited.text import Delimited
from kg.ingest.wrappers.source import Source
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions

CLEAN = "pier,boats,depth\nNorth Quay,12,4.5\nÉcluse,7,3.25\nOld Dock,30,6.5\nFerry,2,8.75\n"
HEADER, BODY = CLEAN.split("\n", 1)


def source(content, name="piers.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    return Source(name, lambda: io.BytesIO(data), ReadOptions(**options))


def table(content, **options):
    [found] = Delimited().read(source(content, **options)).tables
    return found


def shape(content, **options):
    found = table(content, **options)
    return [column.name for column in found.columns], found.rows


def each_line(pattern, join=","):
    return "".join(join.join(pattern.format(cell) for cell in line.split(",")) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared delimiter": "sep=^\n" + CLEAN.replace(",", "^"),
    "padded bars": CLEAN.replace(",", " | "),
    "aligned": each_line("{:<12}", ""),
    "aligned right": each_line("{:>12}", ""),
    "single quotes": each_line("'{}'"),
    "spaces before quotes": each_line('"{}"', ", "),
    "title": "Harbour survey\n\n" + CLEAN,
    "title with a comma": "Harbour survey, spring\n" + CLEAN,
    "padded titles": "Harbour survey,,\nSpring,,\n,,\n" + CLEAN,
    "settings above": "Exported,2024-05-01\nUnit,metres\n\n" + CLEAN,
    "settings directly above": "Report,Piers\nExported,2024-05-01\n" + CLEAN,
    "comments": "# piers, boats, depths\n# second line\n" + CLEAN.replace("Old", "# checked\nOld"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + "\n" + BODY.replace("\n", ",,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "ruled header": f"{HEADER}\n---,---,---\n{BODY}",
    "footnote": CLEAN + "\nSource: harbour office\n",
    "end-of-file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("form", SAVED)
def test_an_untidy_file_reads_like_the_clean_one(form):
    found, clean = table(SAVED[form]), table(CLEAN)
    for column in (*found.columns, *clean.columns):
        column.first = [len(column.first)]  # A preview shows cells as they are written.
    assert (found.rows, found.columns) == (4, clean.columns)


def test_a_clean_file_has_no_remarks():
    reading = Delimited().read(source(CLEAN))
    assert (reading.format, reading.remarks, reading.tables[0].remarks) == ("csv", [], [])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 4),
        (HEADER, ["pier", "boats", "depth"], 0),
        ("pier\nNorth\nSouth\n", ["pier"], 2),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("fish,water\ncod,salt\npike,fresh\n", ["fish", "water"], 2),
        ("port,2022,2023\nHull,5,6\nCork,7,8\n", ["port", "2022", "2023"], 2),
        ("0,1,2\n0.5,0.25,7\n1.5,2.5,9\n", ["0", "1", "2"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        (",total\nx,1\ny,2\n", ["column_1", "total"], 2),
        ("# of boats,pier\n3,North\n4,South\n", ["# of boats", "pier"], 2),
        ("colour,uses\n#ff0000,3\n#00ff00,4\n", ["colour", "uses"], 2),
        (
            ",In,,Out,\nport,am,pm,am,pm\nHull,1,2,3,4\nCork,5,6,7,8\n",
            ["port", "In am", "In pm", "Out am", "Out pm"],
            2,
        ),
        ("depth,flow\nm,l/s\n1,2\n3,4\n5,6\n", ["depth m", "flow l/s"], 3),
        ("depth,flow\nn/a,n/a\n1,2\n3,4\n5,6\n", ["depth", "flow"], 4),
        ('id,note\n1,"two\nlines"\n2,"a ""b"", c"\n', ["id", "note"], 2),
        ('id,note,n\n1,"open,5\n2,nail,6\n3,"say "hi", then go",7\n', ["id", "note", "n"], 3),
        ('"10","20"\n1.5,2\n3.5,4\n', ["10", "20"], 2),
        ("pier,depth\n,m\nA,1\nB,2\nC,3\n", ["pier", "depth m"], 3),
        ("pier,owner\nNorth,town\n\nSouth,\n", ["pier", "owner"], 2),
        ("\x93pier\x94,n\nNorth,1\n", ["“pier”", "n"], 1),
        ("Piers, by depth\npier,depth\nNorth,4\nSouth,5\n", ["pier", "depth"], 2),
        ("Tide,Wind\nlow,top\nm,kn\n1,2\n3,4\n5,6\n", ["Tide low m", "Wind top kn"], 3),
        ("depth,flow\ndry,dry\ndry,dry\n1,2\n3,4\n5,6\n", ["depth", "flow"], 5),
        ("x y z\n1 2.5 3\n4 5.5 6\n", ["x", "y", "z"], 2),
    ],
)
def test_headers_and_rows_are_told_apart(text, names, rows):
    assert shape(text) == (names, rows)


def test_ragged_rows_lose_no_cell():
    found = table("a,b\n1,2\n3\n4,5,extra\n6,7\n")
    assert [(column.name, column.nulls) for column in found.columns] == [("a", 0), ("b", 1), ("column_3", 3)]
    assert any(remark.ambiguous and "longer" in remark.text for remark in found.remarks)


@pytest.mark.parametrize("copies", [1, 3000])
@pytest.mark.parametrize("joint", ["", "\ufeff", "\n"])
def test_a_header_that_is_repeated_further_down_is_not_data(copies, joint):
    found = table(joint.join([f"{HEADER}\n{BODY * copies}"] * 3))
    assert found.rows == 12 * copies
    assert [column.datatype for column in found.columns] == ["string", "integer", "decimal"]
    assert any("2 rows repeating the header" in remark.text for remark in found.remarks)


def test_a_row_that_shares_only_some_cells_with_the_header_is_data():
    assert table("word,sense\n" + "pier,a jetty\nword,a term\n" * 6000, header_rows=1).rows == 12000
    assert table("word\npier\nword\nquay\n").rows == 3


@pytest.mark.parametrize(
    ("content", "doubtful"),
    [
        ("Tern,Hull,ketch\nSkua,Cork,sloop\nAuk,Hull,yawl\n", True),
        ("HL-17,Tern\nCK-204,Skua\nHL-9,Auk\n", True),
        ("boat,port\nSkua,Cork\nAuk,Hull\n", False),
        ("code,address1\nCK-204,Quay Road\nHL-9,Dock Lane\n", False),
    ],
)
def test_a_header_of_texts_is_doubted_only_when_it_resembles_the_rows(content, doubtful):
    assert any(remark.ambiguous for remark in table(content).remarks) == doubtful
    assert not table(content, header_rows=1).remarks


def test_a_gap_in_aligned_columns_is_a_null():
    found = table("pier    boats   depth\nNorth   12      4.5\nSouth           3.5\n")
    assert [column.nulls for column in found.columns] == [0, 1, 0]


def test_settings_overrule_detection():
    assert shape("a;b,c\n1;2,3\n", delimiter=",") == (["a;b", "c"], 1)
    assert shape("a::b\n1::2\n", delimiter="::") == (["a", "b"], 1)
    assert shape("x,y,z\n" + CLEAN, skip_rows=1) == (["pier", "boats", "depth"], 4)
    assert shape("Title\n" + CLEAN, skip_rows=0, header_rows=1) == (["Title", "column_2", "column_3"], 5)
    assert shape("a,b\nc,d\n", header_rows=0) == (["column_1", "column_2"], 2)
    assert shape("a,b\nc,d\ne,f\n", header_rows=2) == (["a c", "b d"], 1)
    assert table(BODY, header_rows=0).remarks == []


def test_no_remark_quotes_a_cell():
    found = table('secret title\n\na,a,\n1,"secret" x,3,secret\n# secret\n2,3,4\n5,6,7\n\nNote: secret\n', values=False)
    assert len(found.remarks) > 3
    assert not any("secret" in remark.text for remark in found.remarks)


def test_reading_in_blocks_gives_the_same_table(monkeypatch):
    lines = [f'{n},"note {n}\nsecond, line",{n % 7}' for n in range(900)]
    lines[400:400] = [",,", '900,"stray,1']
    lines[700:700] = ["901,short", "902,long,1,extra"]
    text = "id,note,n\n" + "\n".join(lines) + "\n\nSource: a survey\n"
    whole = table(text)
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 3000)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    pieces = table(text)
    assert (whole.rows, len(whole.columns)) == (903, 4)
    assert (pieces.rows, pieces.remarks) == (whole.rows, whole.remarks)
    for found, wanted in zip(pieces.columns, whole.columns, strict=True):
        assert (found.datatype, found.nulls, found.maximum) == (wanted.datatype, wanted.nulls, wanted.maximum)


def test_binary_data_is_unreadable():
    with pytest.raises(Unreadable, match="binary"):
        table(bytes(range(256)) * 8)


@pytest.mark.parametrize("form", ["utf-16 with tabs", "decimal commas", "aligned", "title", "comments", "padded bars"])
def test_a_table_is_recognised_without_an_extension(form):
    assert Delimited().applies(source(SAVED[form], "export"))


@pytest.mark.parametrize(
    "text",
    [
        "The tide came in, and the boats rose.\nBy noon, all had left.\nAt dusk, they were back.\n",
        "# Piers\n\n| pier | boats |\n|---|---|\n| North | 12 |\n",
        "pier | boats\n:-: | -:\nNorth | 12\nSouth | 3\nWest | 5\n",
        "pier|boats\n-|-\nNorth|12\nSouth|3\n",
        "Piers\n\npier | boats\n---|---\nNorth | 12\nSouth | 3\n",
        "int a = 1;\nint b = 2;\nreturn a;\n",
        "move(1, 2)\nmove(3, 4)\nmove(5, 6)\n",
        "2024-05-01 10:00:00,120 INFO started\n2024-05-01 10:00:01,450 WARN slow\n2024-05-01 10:00:02,001 INFO done\n",
        '{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n',
        "<a>1,2</a>\n<a>3,4</a>\n",
        "port: 80\nworkers: 4\nretries: 2\n",
        "one line, no more\n",
    ],
)
def test_other_text_is_not_a_table(text):
    assert not Delimited().applies(source(text, "notes.txt"))


def test_a_files_values_are_freed_without_the_garbage_collector(monkeypatch):
    profilers, finish = [], TableProfiler.finish

    def watched(profiler, *arguments):
        profilers.append(weakref.ref(profiler))
        return finish(profiler, *arguments)

    monkeypatch.setattr(TableProfiler, "finish", watched)
    gc.disable()
    try:
        assert table(CLEAN).rows == 4
        assert [each() for each in profilers] == [None]
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("cells", "rows"),
    [
        ("ingrid halvorsen|anna nowak|mei tanaka|omar haddad", 4),
        ('"Halvorsen, Ingrid"|"Nowak, Anna"|"Tanaka, Mei"|"Haddad, Omar"', 4),
        ("Siobhan|Mateo|Giulia|Kwame|Priya", 5),
        ("김민준|이서연|박지호|최수아", 4),
        ("12 Alder Road|7 Mill Lane|4410 Cedar Avenue|3 Weir Street", 4),
        ("Nome Completo|Anna Nowak|Mei Tanaka|Omar Haddad", 3),
        ("ROSA ESPECIAL|Anna Nowak|Mei Tanaka|Omar Haddad", 3),
        ("Vorname|Mateo|Giulia|Kwame|Priya", 4),
        ("고객명|이서연|박지호|최수아", 3),
        ("Billing Street 1|7 Mill Lane|4410 Cedar Avenue|3 Weir Street", 3),
    ],
)
def test_a_name_or_an_address_above_others_is_no_header(cells, rows):
    metals = ("gold", "tin", "iron", "lead", "zinc")
    assert table("".join(f"{a},{b}\n" for a, b in zip(cells.split("|"), metals, strict=False))).rows == rows


def test_a_day_that_is_also_a_name_heads_a_rota():
    assert shape("Viernes,Domingo\nMateo,Giulia\nKwame,Priya\nHenrik,Chiara\n") == (["Viernes", "Domingo"], 3)
