"""`load` gives the rows that the crawler profiled."""

import gzip
import io
import json
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc

import kg
from kg.ingest.profile.values import datatype_of

pytestmark = pytest.mark.usefixtures("read_here")
MESSY = (
    "Stock report\n\nno;städte;price;day;ok;at;code\n1; Köln ;1.234,5;02.03.2031;yes;9:30;007\n"
    "2;NA;n/a;25.03.2031;no;;010\n\n3;;7,25;;yes;17:00\n"
)
DOCUMENTS = [
    {"no": 1, "who": {"town": "Ulm"}, "items": [{"sku": "a", "n": 2}, {"n": 1.5}], "at": "2031-01-05T10:00:00+02:00"},
    {"no": "NA", "items": [], "odd": 1},
    {"no": 3, "who": None, "odd": "x", "big": 2**70},
]
TYPED = pa.table(
    {
        "no": pa.array([1, None, 3], pa.int32()),
        "price": pa.array([Decimal("1.50"), None, Decimal("2.25")]),
        "who": [{"town": "Ulm", "tags": ["a", None]}, None, {"town": None, "tags": []}],
        "day": ["2031-01-05", "", "2031-01-07"],
    }
)


def assert_as_profiled(client, name):
    shown, table = client.show(name), client.load(name)
    loaded = []
    for label, cells in zip(table.column_names, table.columns, strict=True):
        while pa.types.is_list(cells.type):
            cells = pc.list_flatten(cells)
        loaded.append((label, datatype_of(cells.type), cells.null_count))
    # Text has no declared precision, and Arrow has no integers beyond 64 bits.
    same = {"decimal": "double", "integer": "decimal"}
    assert table.num_rows == shown.rows
    assert [(label, nulls) for label, _, nulls in loaded] == [(each.name, each.nulls) for each in shown.columns]
    for (_, kind, _), column in zip(loaded, shown.columns, strict=True):
        assert kind in (column.datatype, same.get(column.datatype)), column.name
    return table


def written(write_to):
    write_to(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(buffer):
    book = openpyxl.Workbook()
    for row in (["Title"], [], ["no", "day", "size"], [1, date(2031, 1, 5), 1.125], [2, None, "n/a"]):
        book.active.append(row)
    book.create_sheet("other").append(["a", "b"])
    book.save(buffer)


def avro(buffer):
    fields = [{"name": "no", "type": ["null", "long"]}, {"name": "m", "type": {"type": "map", "values": "int"}}]
    schema = {"type": "record", "name": "r", "fields": fields}
    fastavro.writer(buffer, schema, [{"no": 1, "m": {"a": 1}}, {"no": None, "m": {}}])


def archives(buffer):
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as archive:
        archive.writestr("in/b.xlsx", written(workbook))
        archive.writestr("c.csv", MESSY)
    with tarfile.open(fileobj=buffer, mode="w:gz") as outer:
        member = tarfile.TarInfo("a.zip")
        member.size = inner.tell()
        outer.addfile(member, io.BytesIO(inner.getvalue()))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", MESSY.encode("cp1252")),
        ("t.tsv.gz", gzip.compress(b"1\t2.5\n3\tNA\n4\t5\n")),
        ("t.csv", "a,b\n" + "1,x\n2\n" * 30 + "3,y,late\n"),
        ("t.csv", "a,b\n"),
        ("t.json", json.dumps(DOCUMENTS)),
        ("t.json", json.dumps({"count": 3, "reply": {"data": DOCUMENTS}})),
        ("t.json", '{"no": {"4": 1, "7": null}, "town": {"4": "Ulm", "7": "Jena"}}'),
        ("t.xls", "<table><tr><th>no<th>town<tr><td>1<td rowspan=2>Ulm<tr><td>2<tr><td><td>Jena</table>"),
        ("t.jsonl", "\n".join(map(json.dumps, DOCUMENTS))),
        ("t.parquet", written(lambda buffer: pq.write_table(TYPED, buffer))),
        ("t.orc", written(lambda buffer: orc.write_table(TYPED, buffer))),
        ("t.feather", written(lambda buffer: feather.write_feather(TYPED, buffer))),
        ("t.avro", written(avro)),
        ("t.xlsx#Sheet", written(workbook)),
        ("t.tar.gz#a.zip#c.csv", written(archives)),
        ("t.tar.gz#a.zip#in/b.xlsx#Sheet", written(archives)),
    ],
    ids=lambda value: value if value[:2] == "t." else "",
)
def test_rows_types_and_nulls_are_the_profiles(client, write, name, content):
    client.crawl(write({name.partition("#")[0]: content}))

    table = assert_as_profiled(client, name)
    assert client.load(name, limit=1).to_pylist() == table.slice(0, 1).to_pylist()
    last = table.column_names[-1]
    assert client.load(name, columns=[last]).to_pylist() == table.select([last]).to_pylist()


def test_text_is_parsed_as_it_was_profiled(client, write):
    client.crawl(write({"t.csv": MESSY, "t.json": json.dumps(DOCUMENTS)}))

    assert client.load("t.csv").to_pydict() == {
        "no": [1, 2, 3],
        "städte": ["Köln", "NA", None],
        "price": [1234.5, None, 7.25],
        "day": [date(2031, 3, 2), date(2031, 3, 25), None],
        "ok": [True, False, True],
        "at": [time(9, 30), None, time(17)],
        "code": ["007", "010", None],
    }
    assert client.load("t.json", columns=["items[].sku", "items[].n", "odd", "at"]).to_pydict() == {
        "items[].sku": [["a", None], [], None],
        "items[].n": [[2, 1.5], [], None],
        "odd": [None, "1", "x"],
        "at": [datetime(2031, 1, 5, 8, tzinfo=UTC), None, None],
    }


def test_a_limit_does_not_change_how_dates_read(client, write, monkeypatch):
    monkeypatch.setattr("kg.ingest.wrappers.delimited.text.BLOCK_CHARACTERS", 1000)
    client.crawl(write({"t.csv": "no,day\n" + "1,01/02/2031\n" * 9000 + "2,01/31/2031\n"}))

    assert client.load("t.csv", limit=1)["day"].to_pylist() == [date(2031, 1, 2)]


def test_the_rules_of_kg_toml_apply(client, folder, write):
    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "t.csv"\nday_first = false\nstatistics = false\n')
    client.crawl(write({"t.csv": "no,day\n1,01/02/2031\n"}))

    assert client.load("t.csv").to_pylist() == [{"no": 1, "day": date(2031, 1, 2)}]


def test_a_table_of_sqlite_keeps_its_rows_in_order(client, write):
    with closing(sqlite3.connect(write({"x.txt": ""}) / "shop.db")) as database, database:
        database.executescript("CREATE TABLE a (n, m, ok BOOL, d DATE); CREATE TABLE b (x)")
        database.executemany("INSERT INTO a VALUES (?, ?, ?, NULL)", [(1, "x", 1), (None, 2, 0), (2.5, None, None)])
    client.crawl(write({}))

    table = assert_as_profiled(client, "shop.db#a")
    assert table.select(["n", "m"]).to_pydict() == {"n": [1, None, 2.5], "m": ["x", "2", None]}
    with pytest.raises(kg.BadInput, match=r"holds 2 datasets[\s\S]*shop\.db#a"):
        client.load("shop.db")


def test_a_delta_table_gives_its_newest_state(client, write):
    deltalake = pytest.importorskip("deltalake")
    for rows in (TYPED, TYPED.slice(1)):
        deltalake.write_deltalake(write({"x.txt": ""}) / "t", rows, mode="overwrite")
    client.crawl(write({}))

    assert assert_as_profiled(client, "t")["no"].to_pylist() == [None, 3]


def test_an_iceberg_table_gives_its_newest_state(client, write, tmp_path):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    lake = write({"x.txt": ""})
    catalog = sql.SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=lake.as_uri())
    catalog.create_namespace("n")
    catalog.create_table("n.t", TYPED.schema).append(TYPED)
    catalog.close()
    client.crawl(lake)

    assert assert_as_profiled(client, "t")["no"].to_pylist() == [1, None, 3]


@pytest.fixture
def feed(client, write):
    parts = ["no,day,size\n1,01/02/2031,4\n", "2,01/31/2031,NA\n3,01/30/2031,2.5\n", "No,day,shop\n4,02/03/2031,x\n"]
    client.crawl(root := write({f"t/dt=2031-01-0{n}/part-0.csv": text for n, text in enumerate(parts, 1)}))
    return root / "t"


def test_a_feed_is_read_by_its_conventions_with_its_keys_last(client, feed):
    assert assert_as_profiled(client, "t").to_pydict() == {
        "no": [1, 2, 3, 4],
        "day": [date(2031, 1, 2), date(2031, 1, 31), date(2031, 1, 30), date(2031, 2, 3)],
        "size": [4, None, 2.5, None],
        "shop": [None, None, None, "x"],
        "dt": [date(2031, 1, n) for n in (1, 2, 2, 3)],
    }


def test_a_limit_opens_no_more_files_than_it_needs(client, feed):
    (feed / "dt=2031-01-03/part-0.csv").unlink()

    assert client.load("t", columns=["dt", "no"], limit=3)["no"].to_pylist() == [1, 2, 3]
    assert client.load("t", limit=0).schema.field("day").type == pa.date32()
    with pytest.raises(kg.KgError, match=r"dt=2031-01-03/part-0\.csv cannot be opened"):
        client.load("t")


def test_since_opens_no_older_files(client, feed):
    (feed / "dt=2031-01-01/part-0.csv").unlink()

    assert client.load("t", since=date(2031, 1, 2))["no"].to_pylist() == [2, 3, 4]
    assert client.load("t", since="2031-02-01").num_rows == 0


def test_a_part_that_could_not_be_read_is_left_out_with_a_warning(client, write):
    good = written(lambda buffer: pq.write_table(TYPED, buffer))
    client.crawl(write({"t/part-0.parquet": good, "t/part-1.parquet": good[:50], "t/part-2.parquet": good}))

    with pytest.warns(UserWarning, match=r"part-1\.parquet"):
        assert_as_profiled(client, "t")


def test_only_the_wanted_columns_of_a_parquet_file_are_read(client, write):
    whole = written(lambda buffer: pq.write_table(TYPED, buffer))
    client.crawl(write({"t/n=7/part-0.parquet": whole}))
    chunk = pq.read_metadata(io.BytesIO(whole)).row_group(0).column(0)
    start, size = chunk.dictionary_page_offset, chunk.total_compressed_size
    expected = client.load("t")
    write({"t/n=7/part-0.parquet": whole[:start] + b"\xff" * size + whole[start + size :]})

    for names in (["who.tags[]", "price"], ["day", "who.town"], ["n"]):
        assert client.load("t", columns=names) == expected.select(names)
    with pytest.raises(kg.KgError, match="cannot be read"):
        client.load("t", columns=["no"])


def test_a_column_that_is_not_wanted_still_proves_the_order_of_dates(client, write):
    table = pa.table({"due": ["03/01/2031", "04/01/2031"], "sent": ["01/25/2031", "01/26/2031"]})
    client.crawl(write({"t.parquet": written(lambda buffer: pq.write_table(table, buffer))}))

    assert client.load("t.parquet", columns=["due"]) == client.load("t.parquet").select(["due"])


@pytest.mark.parametrize(("key", "days"), [("dt", (2, 3, 13)), ("date", (2, 3, 4))])
def test_a_key_with_the_month_first_is_one_date_in_the_column_the_partition_and_the_rows(client, write, key, days):
    client.crawl(write({f"t/{key}=01-{day:02}-2031/part-0.csv": f"no,item\n{day},x\n" for day in days}))
    dates = [date(2031, 1, day) for day in days]

    assert client.load("t", since=dates[1])[key].to_pylist() == dates[1:]
    assert [each.date for each in client.partitions("t")] == [str(each) for each in reversed(dates)]
    assert client.show("t").columns[-1].maximum == str(dates[-1])


@pytest.mark.parametrize(
    "layout", ["date={d:%Y%m%d}", "year=2031/month=1/date={d.day}", "dt={d}/email=ola{d.day}%40example.org"]
)
def test_partitions_are_dated_whatever_their_keys_are_called_or_hold(client, write, layout):
    days = [date(2031, 1, day) for day in (8, 9, 10)]
    client.crawl(write({f"t/{layout.format(d=day)}/part-0.csv": f"no,item\n{day.day},x\n" for day in days}))

    assert [each.date for each in client.partitions("t")] == [str(day) for day in reversed(days)]
    assert client.load("t", since="2031-01-09")["no"].to_pylist() == [9, 10]


def test_what_cannot_be_loaded_says_why(client, write):
    client.crawl(write({"a.md": "# Notes\n", "t.csv": "size,b\n1,2\n"}))
    write({"t.csv": "size,b\nlarge,2\n"})

    for name, options, said in (
        ("a.md", {}, "is no table"),
        ("t.csv", {"columns": ["sise"]}, "Did you mean 'size'"),
        ("t.csv", {"since": "2031-01-01"}, "no dated partitions"),
        ("t.csv", {"since": "soon"}, "not a date"),
        ("t.csv", {"limit": -1}, "no number of rows"),
        ("t.csv", {}, "Crawl it again"),
    ):
        with pytest.raises(kg.KgError, match=said):
            client.load(name, **options)


def test_a_reader_loads_only_what_it_may_read(client, feed, write, serve):
    client.create_catalog("sales", [feed])
    client.crawl(write({"hr/pay.csv": "no,pay\n1,2\n"}))
    token = client.create_token("ann", read=["sales"])
    client.close()

    with kg.connect(str(serve().base_url), token=token) as reader:
        assert reader.load(feed / "dt=2031-01-01").num_rows == 4
        with pytest.raises(kg.NotFound):
            reader.load("pay.csv")


@pytest.mark.parametrize(
    "layout", ["web/visits_{d}.csv", "web/{d:%Y/%m/%d}/visits.csv", "web/visits_{d:%Y%m%d}_000{n}.csv"]
)
def test_dated_files_beside_another_feed_are_picked_by_their_day(client, write, layout):
    days = [(date(2031, 1, day), n) for day in range(1, 9) for n in range(1 + ("{n}" in layout))]
    files = {layout.format(d=day, n=n): f"visit_no,day\n{day.day}{n},{day}\n" for day, n in days}
    others = {name.replace("visits", "clicks"): f"x,y,z\n{at},b,c\n" for at, name in enumerate(files)}
    client.crawl(lake := write(files | others))

    assert assert_as_profiled(client, lake / min(files)).num_rows == len(days)
    assert client.load(max(files), since="2031-01-07")["day"].to_pylist() == [day for day, _ in days if day.day >= 7]


def test_each_table_of_a_report_loads_without_its_totals(client, write):
    piers = [["Piers"], ["pier", "boats"], ["North", 12], ["South", 7], ["Total", 19], []]
    rows = [*piers, ["mate", "age", "watch"], ["Ada", 31, "dawn"], ["Bo", 44, "dusk"], ["Cy", 29, "noon"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    text, day = ("".join(",".join(map(str, row)) + "\n" for row in some) for some in (rows, piers))
    files = {"a.csv": text, "b.xlsx": written(book.save), "log/day=1/part-0.csv": day, "log/day=2/part-0.csv": text}
    client.crawl(write(files))
    for first, second in (("a.csv#1", "a.csv#2"), ("b.xlsx#Sheet", "b.xlsx#Sheet:2")):
        assert assert_as_profiled(client, first)["boats"].to_pylist() == [12, 7]
        assert assert_as_profiled(client, second)["age"].to_pylist() == [31, 44, 29]
        assert client.load(second, limit=1).num_rows == 1
    assert "Skipped 1 row of totals. Set aside: “Total”" in client.show("a.csv#1").assumptions
    assert assert_as_profiled(client, "log")["boats"].drop_null().to_pylist() == [12, 7, 12, 7]
