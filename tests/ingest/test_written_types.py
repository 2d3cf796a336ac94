"""Amounts, dates and durations as people write them: one file, a feed of it, and `load` all agree."""

import io
import json
from datetime import UTC, date, datetime, timedelta

import duckdb
import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc
from pyiceberg.catalog.sql import SqlCatalog

pytestmark = pytest.mark.usefixtures("read_here")
FAR = [datetime.fromisoformat(text) for text in ("0001-01-01", "2020-05-06 07:08:09", "9999-12-31 23:59:59")]


def saved(writer, table, **options):
    writer(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def figures(client, name, label):
    column = next(each for each in client.show(name).columns if each.name == label)
    return column.datatype, column.minimum, column.maximum


def both_ways(label, cells):
    """Write cells as `one.csv`, and as the feed `feed` with a row in each part."""
    rows = [f'{at},"{cell}"\n' for at, cell in enumerate(cells)]
    parts = {f"feed/part-{at:05}.csv": f"no,{label}\n{row}" for at, row in enumerate(rows, 1)}
    return parts | {"one.csv": f"no,{label}\n{''.join(rows)}"}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("label", "cells", "wanted", "loaded"),
    [
        ("cost", [" $1,200.50 ", " $(3.00)", " $-   "], ("decimal", "-3", "1200.5"), [1200.5, -3, 0]),
        ("cost", ["5 €", "EUR 7", "9"], ("integer", "5", "9"), [5, 7, 9]),
        (
            "took",
            ["7:30:00", "40:00:00", "0:00:01"],
            ("duration", "PT1S", "P1DT16H"),
            [timedelta(hours=7.5), timedelta(hours=40), timedelta(seconds=1)],
        ),
        ("took", ["P1M", "P2D", "P3D"], ("duration", None, None), ["P1M", "P2D", "P3D"]),
        (
            "hireDate",
            ["13/02/68", "01/02/35", "20/03/04"],
            ("date", "1935-02-01", "2004-03-20"),
            [date(1968, 2, 13), date(1935, 2, 1), date(2004, 3, 20)],
        ),
        (
            "matures",
            ["13-Feb-55", "01-Feb-29", "01-Feb-99"],
            ("date", "1999-02-01", "2055-02-13"),
            [date(2055, 2, 13), date(2029, 2, 1), date(1999, 2, 1)],
        ),
    ],
)
def test_a_file_and_a_feed_agree(client, write, label, cells, wanted, loaded):
    client.crawl(write(both_ways(label, cells)))
    assert figures(client, "one.csv", label) == figures(client, "feed", label) == wanted
    assert client.load("feed")[label].to_pylist() == loaded
    assert client.load("one.csv")[label].to_pylist()[0] == loaded[0]


def test_two_currencies_are_no_amount(client, write):
    client.crawl(write(both_ways("cost", ["$5", "€5", "$6"]) | {"euros.csv": "cost\n€5\n7 €\n"}))
    for name in ("one.csv", "feed"):
        shown = client.show(name)
        assert (shown.columns[1].datatype, shown.columns[1].mean, shown.columns[1].distinct) == ("string", None, 3)
        assert any("different currencies" in text for text in shown.assumptions)
        assert client.load(name)["cost"].to_pylist() == ["$5", "€5", "$6"]
    assert client.show("euros.csv").columns[0].unit == "€"


@pytest.mark.parametrize(
    ("cells", "setting", "low", "high"),
    [
        (["01/02/2024", "03/04/2024", "03/04/2024"], "day_first = false", "2024-01-02", "2024-03-04"),
        (["13/02/49", "14/02/68", "14/02/68"], "last_year = 2000", "1949-02-13", "1968-02-14"),
    ],
)
def test_open_dates_have_no_range_until_a_rule_decides(client, folder, write, cells, setting, low, high):
    client.crawl(root := write(both_ways("day", cells)))
    for name in ("one.csv", "feed"):
        shown = client.show(name)
        assert figures(client, name, "day") == ("date", None, None)
        assert not shown.columns[1].frequent and not shown.columns[1].histogram
        assert setting.split()[0] in shown.ambiguities[0]
        with pytest.warns(UserWarning, match="ambiguous"):
            client.load(name)
    (folder.path / "kg.toml").write_text(f'[[rule]]\nmatch = "**"\n{setting}\n')
    client.crawl(root)
    for name in ("one.csv", "feed"):
        assert figures(client, name, "day") == ("date", low, high) and not client.show(name).ambiguities
        assert str(client.load(name)["day"][0]) == low


def test_a_short_year_that_may_stand_first_gives_no_range(client, write):
    client.crawl(write({"a.csv": "no,day,paid\n1,24-01-15,15.01.24\n2,24-01-16,16.01.24\n3,24-02-03,03.02.25\n"}))
    assert figures(client, "a.csv", "day") == ("date", None, None)
    assert figures(client, "a.csv", "paid") == ("date", "2024-01-15", "2025-02-03")
    assert "year first or last" in client.show("a.csv").ambiguities[0]


def test_nobody_is_born_in_the_future(client, write):
    client.crawl(write({"a.csv": "no,DOB\n1,13-FEB-68\n2,01-JAN-31\n3,05-MAY-04\n"}))
    assert [day.year for day in client.load("a.csv")["DOB"].to_pylist()] == [1968, 1931, 2004]


def test_a_placeholder_in_json_is_a_null(client, write):
    records = [{"area": "n/a", "in": {"days": ["N/A", "2031-01-02"]}}, {"area": 2.5}, {"area": None}, {"area": 1}]
    client.crawl(write({"a.json": json.dumps(records)}))
    assert [(each.datatype, each.nulls) for each in client.show("a.json").columns] == [("double", 2), ("date", 1)]
    assert client.load("a.json")["area"].to_pylist() == [None, 2.5, None, 1]


def test_durations_in_sheets_and_typed_files(client, write):
    lengths = [timedelta(hours=7.5), timedelta(hours=40)]
    book = openpyxl.Workbook()
    for row in [["no", "took"], *enumerate(lengths)]:
        book.active.append(row)
    times = pa.array([27_000 * 10**6, 144_000 * 10**6]).view(pa.time64("us"))
    files = {
        "a.xlsx": saved(lambda _, sink: book.save(sink), None),
        "arrow.parquet": saved(pq.write_table, pa.table({"took": lengths})),
        "times.parquet": saved(pq.write_table, pa.table({"took": times})),
    }
    root = write(files)
    with duckdb.connect(root / "d.duckdb") as database:
        database.sql("CREATE TABLE t AS FROM (VALUES (INTERVAL 450 MINUTE), (INTERVAL '1 day 16 hours')) v(took)")
        database.sql(f"COPY t TO '{root}/interval.parquet'")
    client.crawl(root)
    for name in (*files, "interval.parquet", "d.duckdb#t"):
        assert figures(client, name, "took") == ("duration", "PT7H30M", "P1DT16H"), name
        assert client.load(name)["took"].to_pylist() == lengths, name


def test_far_timestamps_never_wrap(client, write):
    table = pa.table({"at": FAR, "no": [1, 2, 3]})
    kind = {"type": "long", "logicalType": "local-timestamp-micros"}
    schema = {"type": "record", "name": "r", "fields": [{"name": "at", "type": kind}]}
    ticks = [{"at": each} for each in table["at"].cast(pa.int64()).to_pylist()]
    files = {
        "a.parquet": saved(pq.write_table, table),
        "spark.parquet": saved(pq.write_table, table, use_deprecated_int96_timestamps=True, store_schema=False),
        "b.feather": saved(feather.write_feather, table),
        "c.avro": saved(lambda _, sink: fastavro.writer(sink, schema, ticks), None),
        "d.csv": "at\n" + "".join(f"{each.isoformat()}.000000000\n" for each in FAR),
        "e.json": json.dumps([{"at": each.isoformat()} for each in FAR]),
    }
    near = pa.table({"at": pa.array(FAR[1:2], pa.timestamp("ns"))})
    parts = {
        f"feed/part-0000{day}.parquet": saved(pq.write_table, pa.table({"at": [FAR[day - 1]]}) if day != 2 else near)
        for day in (1, 2, 3)
    }
    client.crawl(write(files | parts | {"f.orc": saved(orc.write_table, table)}))
    for name in (*files, "feed"):
        assert figures(client, name, "at") == ("dateTime", FAR[0].isoformat(), FAR[2].isoformat()), name
        assert client.load(name)["at"].to_pylist() == FAR, name
    assert [figures(client, "f.orc", each) for each in ("at", "no")] == [
        ("dateTime", None, None),
        ("integer", "1", "3"),
    ]
    assert client.show("f.orc").columns[0].nulls is None and "2262" in client.show("f.orc").assumptions[0]
    assert client.load("f.orc", columns="no")["no"].to_pylist() == [1, 2, 3]


def test_far_timestamps_of_a_table_that_was_migrated_to_iceberg(client, write, tmp_path):
    root, table = write({"a.txt": "words"}), pa.table({"at": FAR})
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=root.as_uri())
    catalog.create_namespace("n")
    catalog.create_table("n.t", table.schema).append(table)
    catalog.close()
    [part] = root.rglob("*.parquet")
    pq.write_table(pq.read_table(part), part, use_deprecated_int96_timestamps=True, store_schema=False)
    client.crawl(root)
    assert figures(client, "t", "at") == ("dateTime", FAR[0].isoformat(), FAR[2].isoformat())
    assert client.load("t")["at"].to_pylist() == FAR


def test_infinity_is_no_year(client, write):
    root = write({"a.txt": "words"})
    values = "(VALUES ('infinity'::TIMESTAMPTZ), ('-infinity'), ('2031-01-02 00:00:00+00')) v(ends)"
    duckdb.sql(f"COPY (FROM {values}) TO '{root}/a.parquet'")
    client.crawl(root)
    assert figures(client, "a.parquet", "ends") == ("dateTime", "2031-01-02T00:00:00Z", "2031-01-02T00:00:00Z")
    assert client.load("a.parquet")["ends"].to_pylist() == [None, None, datetime(2031, 1, 2, tzinfo=UTC)]


def test_a_profile_has_the_mean_the_deviation_and_the_quartiles(client, write, serve, command):
    client.crawl(write(both_ways("weight", ["1", "2", "6"])))
    for name in ("one.csv", "feed"):
        column = client.show(name).columns[1]
        assert (column.mean, column.quartiles, column.quartiles_estimated) == (3, [1.5, 2, 4], False)
        assert column.deviation == pytest.approx(7**0.5)
    assert ["weight", "3", "2.64575", "1.5;", "2;", "4"] in map(str.split, command("show", "feed").stdout.splitlines())
    client.close()
    page = serve().get("/dataset", params={"iri": "feed"}).text
    assert "mean 3, deviation 2.64575" in page and "quartiles 1.5; 2; 4" in page


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_a_day_of_nothing_but_no_is_boolean_like_the_others(client, write, read_here, order):
    for day, kind in enumerate(order, 1):
        rows = "".join(f"{day}{n:02},{'Y' if n < kind else 'N'},NO\n" for n in range(30))
        client.crawl(write({f"fees/dt=2024-05-0{day}/part-0.csv": f"fee_id,waived,land\n{rows}"}))
    _, waived, land, _ = client.show("fees").columns
    assert (waived.datatype, waived.distinct, land.datatype) == ("boolean", 2, "string")
    assert not client.anomalies(kind="schema")
    assert sum(client.load("fees")["waived"].to_pylist()) == 3
