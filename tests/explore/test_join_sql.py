"""The SQL of a join path gives the rows that `load` gives, or is not offered."""

import bz2
import gzip
import io
import json
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from kg.rdf.vocabulary import KG

pytestmark = pytest.mark.usefixtures("read_here")
SHOPS = "shop_id,town\n" + "".join(f"{n},town {n}\n" for n in range(1, 5))
ROWS = [{"shop_id": n % 4 + 1, "item": f"Käse {n}", "price": n + 0.5, "day": f"2031-01-{n + 1:02}"} for n in range(9)]


def text(delimiter=",", rows=ROWS, header=True):
    lines = [rows[0]] * header + [row.values() for row in rows]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def lines(rows=ROWS):
    return "".join(json.dumps(row) + "\n" for row in rows)


def packed(rows=ROWS, write=pq.write_table):
    write(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def feed(extension, encode):
    """Three days, of which the last has its columns in another order, and one more."""
    later = [{"note": "new", **dict(reversed(row.items()))} for row in ROWS[6:]]
    days = (ROWS[:3], ROWS[3:6], later)
    files = {f"t/dt=2031-01-0{n}/part-0.{extension}": encode(rows=rows) for n, rows in enumerate(days, 1)}
    return files | {"t/dt=2031-01-01/_SUCCESS": "", "t/README.md": "# Sales\n"}


def path_through(client, write, files, key="shop_id"):
    client.crawl(write({f"it's [a]/{name}": each for name, each in files.items()} | {"shops.csv": SHOPS}))
    table = client.show(f"it's [a]/{next(iter(files)).partition('/')[0]}")
    column, shops = next(each.iri for each in table.columns if each.name == key), client.show("shops.csv")
    client.push(f"<{column}> <{KG.references.value}> <{shops.columns[0].iri}> .")
    return table.iri, client.join_path(table.iri, shops.iri)


def run(sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}) as database:
        return database.sql(sql).fetchall()


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(files, id=name)
        for name, files in {
            "plain": {"t.csv": text()},
            "titles": {"t.csv": "Sales report\n\nMade weekly\n" + text(";")},
            "declared": {"t.csv": "sep=|\n" + text("|").replace("\n", "\r\n")},
            "tabs": {"t.tsv": text("\t")},
            "latin": {"t.csv": text().encode("cp1252")},
            "utf-16": {"t.csv": text().encode("utf-16")},
            "marked": {"t.csv": text().encode("utf-8-sig")},
            "gzip": {"t.csv.gz": gzip.compress(text().encode())},
            "misnamed gzip": {"t.csv": gzip.compress(text().encode())},
            "ragged": {"t.csv": text() + '\n2, x ,NA\n3,"a,""b""\nc",1.5,2031-02-02,\n'},
            "same names": {"t.csv": text().replace("price", "item")},
            "names in two cases": {"t.csv": text().replace("price", "Item").replace("day", "item_1")},
            "key in two cases": {"t.csv": "SHOP_ID,shop_id\n3,1\n4,2\n"},
            "fields in two cases": {"t.jsonl": lines([{"Shop_Id": 9} | row for row in ROWS])},
            "moments": {"t.csv": "shop_id,at,ok,code\n1,2031-01-05 10:00:00,yes,007\n2,2031-01-06T11:00:00,no,010\n"},
            "json": {"t.json": json.dumps(ROWS, indent=1)},
            "lines": {"t.jsonl.gz": gzip.compress(lines().encode())},
            "nested": {"t.jsonl": lines([row | {"a.b": 1, "c": {"d": "x"}, "e": [1, 2], "json": 1} for row in ROWS])},
            "parquet": {"t.parquet": packed([{"shop_id": 1, "a.b": 2}, {"shop_id": 2, "a.b": 3}])},
            "csv feed": feed("csv", text),
            "json feed": feed("jsonl", lines),
            "parquet feed": feed(
                "parquet", lambda rows: packed([{k: v for k, v in row.items() if k != "day"} for row in rows])
            ),
            "shards": {f"t/part-{n}.csv": text(";", ROWS[3 * n : 3 * n + 3]) for n in range(3)},
            "missing": {"t.csv": text() + "2,x,NA,n/a\n"},
            "missing in a feed": {
                "t/n=1/part-0.csv": "shop_id,no\n1,5\n2,6\n",
                "t/n=2/part-0.csv": "shop_id,no\n1,7\n2,NA\n",
            },
            "other key in files": {f"t/item={n}/part-0.csv": text(rows=ROWS[n - 1 :: 4]) for n in (1, 2)},
            "other key in documents": {f"t/item={n}/part-0.jsonl": lines(ROWS[n - 1 :: 4]) for n in (1, 2)},
            "key in files": {f"t/shop_id={n}/part-0.csv": text(rows=ROWS[n - 1 :: 4]) for n in (1, 2)},
        }.items()
    ],
)
def test_the_sql_gives_every_row_as_it_was_crawled(client, write, files):
    table, path = path_through(client, write, files)
    rows = client.load(table).to_pylist()

    assert path.no_sql is None
    assert len(rows) == client.show(table).rows > 1
    expected = [(*row.values(), row["shop_id"], f"town {row['shop_id']}") for row in rows]
    assert Counter(map(repr, run(path.sql))) == Counter(map(repr, expected))


@pytest.mark.parametrize("values", [("13-01-2031", "14-01-2031"), ("1", "NA")])
@pytest.mark.parametrize(("extension", "encode"), [("csv", text), ("parquet", packed)])
def test_a_key_that_is_written_for_people_stays_text(client, write, values, extension, encode):
    files = {f"t/k={value}/part-0.{extension}": encode() for value in values}

    assert Counter(row[4] for row in run(path_through(client, write, files)[1].sql)) == dict.fromkeys(values, len(ROWS))


def test_files_without_a_header_are_joined_by_position(client, write):
    files = {f"t/part-{n}.csv": text(rows=ROWS[3 * n : 3 * n + 3], header=False) for n in range(3)}

    assert len(run(path_through(client, write, files, "column_1")[1].sql)) == len(ROWS)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"t.csv.bz2": bz2.compress(text().encode())}, "compressed with bz2"),
        ({"t.csv": text().replace("Käse", "Käse €").encode("cp1252")}, "encoded in cp1252"),
        ({"t.csv": text() + text()}, "repeated headers"),
        ({"t.csv": text() + "Source: the tills\n"}, "notes, totals"),
        ({"t.csv": text().replace("\n1,", '\n"$1",')}, "cannot parse the values of shop_id"),
        ({"t.jsonl": lines() + "cut off\n"}, "not plain JSON"),
        ({"t.json": json.dumps({"data": ROWS})}, "not whole JSON objects"),
        ({"t.orc": packed(write=orc.write_table)}, "no built-in reader for orc"),
        ({"t/part-0.csv": text(), "t/part-1.csv": text(";")}, "differ in their delimiter"),
        ({"t/part-0.csv": text(), "t/part-1.csv": text(header=False)}, "differ in their header"),
        ({"t/part-0.parquet": packed(), "t/part-1.parquet": packed()[:40]}, "cannot be read"),
        ({"t/part-0.parquet": packed(), "t/part-1.parquet": b""}, "files are empty"),
        ({"t/part-0.jsonl": lines(), "t/part-1.jsonl": lines().replace("shop_id", "Shop_ID")}, "letter case"),
        ({"t/item=a/n=1/part-0.csv": text()}, "differ in their values of item"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_sql_is_offered_that_would_read_other_rows(client, write, files, reason):
    path = path_through(client, write, files)[1]

    assert (path.sql, len(path.steps)) == (None, 1)
    assert reason in path.no_sql


@pytest.mark.parametrize("layout", ["web/{name}_2031-01-0{n}.csv", "web/2031/01/0{n}/{name}.csv"])
def test_the_sql_reads_one_feed_of_those_that_share_a_folder(client, write, layout):
    files = {layout.format(name="sales", n=n + 1): text(rows=[row]) for n, row in enumerate(ROWS)}
    others = {name.replace("sales", "visits"): f"x,y\n{n},z\n" for n, name in enumerate(files)}
    client.crawl(write(files | others | {"shops.csv": SHOPS}))

    assert len(run(client.join_path(min(files), "shops.csv").sql)) == len(ROWS)
