import os
import subprocess
import sys

import pytest

import kg
from kg.cli.recording import files
from kg.cli.recording.hook._kg_run.sql import files_named

pytestmark = pytest.mark.slow
INPUTS = ["a.csv", "b.csv", "c.csv", "d.csv", "e.csv", "days/1.csv", "days/2.csv", "unread.csv"]
POLARS = """
import pathlib, pickle, polars as pl
from polars.io.csv import read_csv
frame = read_csv("a.csv"); frame.write_parquet("made.parquet"); pl.read_parquet("made.parquet")
pl.scan_csv(source="days/*.csv").sink_ipc(pathlib.Path("made.arrow"))
pl.scan_csv(["b.csv", pathlib.Path("c.csv")]).collect().write_ndjson(file="made.jsonl")
pl.sql("SELECT * FROM read_csv('d.csv')").sink_csv(pl.PartitionBy("parts", key="n"), mkdir=True)
pickle.loads(pickle.dumps(pl.read_csv))("e.csv"); pl.read_csv(b"n\\n1"); frame.write_csv()
"""
DUCKDB = """
import duckdb
duckdb.sql("SELECT 'unread.csv' FROM 'a.csv', b.csv -- FROM 'unread.csv'").write_parquet("made.parquet")
with duckdb.connect("made.duckdb") as database:
    database.execute("CREATE TABLE t AS FROM read_csv(?, header = true)", [["c.csv", "days/*.csv"]])
    database.cursor().execute("COPY t FROM 'd.csv'; COPY (FROM t) TO 'made.csv'; FROM 'made.csv'")
    database.read_csv("e.csv").to_csv(file_name="made.tsv")
everywhere = duckdb.sql("SELECT 1 AS n").to_arrow_table()
def use(query, result):
    for run in (duckdb.sql, duckdb.execute, duckdb.connect().sql, duckdb.connect().execute):
        assert run("FROM query, result, everywhere").fetchall() == [(1, 1, 1)]
use(everywhere, everywhere)
"""
PYARROW = """
import pandas, pathlib, pickle
import pyarrow as pa, pyarrow.csv as csv, pyarrow.dataset as ds, pyarrow.fs as fs, pyarrow.parquet as pq
local = fs.LocalFileSystem()
assert isinstance(fs.FileSystem.from_uri("/")[0], fs.LocalFileSystem) and pickle.loads(pickle.dumps(local)) == local
table = csv.read_csv(local.open_input_stream("a.csv"))
with local.open_output_stream("made.parquet") as sink: pq.write_table(table, sink)
with csv.CSVWriter("made.csv", table.schema) as writer: writer.write(table)
with pa.ipc.new_file("made.arrow", table.schema) as writer: writer.write(table)
pa.ipc.open_file("made.arrow").read_all(); ds.dataset("days", format="csv", filesystem=local).to_table()
system, path = fs.FileSystem.from_uri(pathlib.Path("b.csv").resolve()); system.open_input_file(path)
ds.FileSystemDataset.from_paths(["c.csv"], table.schema, ds.CsvFileFormat(), local).to_table()
csv.open_csv("d.csv"); pq.read_table("made.parquet"); pandas.read_parquet("made.parquet"); pa.memory_map("e.csv")
"""


@pytest.fixture
def watch(write, tmp_path):
    def run(script):
        root = write(dict.fromkeys(INPUTS, "n\n1\n"))
        (log := tmp_path / "log").touch()
        subprocess.run([sys.executable, "-c", script], cwd=root, env=files.watching(os.environ, log), check=True)
        seen = files.touched(log.read_bytes(), 0, tmp_path / "store")
        return [{str(path.relative_to(root)) for path in paths} for paths in (seen.read, seen.written)], seen.doubts

    return run


@pytest.mark.parametrize(
    ("script", "made"),
    [
        (POLARS, {"made.parquet", "made.arrow", "made.jsonl", "parts/n=1/00000000.csv"}),
        (DUCKDB, {"made.parquet", "made.duckdb", "made.csv", "made.tsv"}),
        (PYARROW, {"made.parquet", "made.csv", "made.arrow"}),
    ],
    ids=["polars", "duckdb", "pyarrow"],
)
def test_files_opened_in_native_code_are_seen(watch, script, made):
    assert watch(script) == ([set(INPUTS[:-1]), made], set())


def test_what_cannot_be_seen_is_said(watch):
    _, doubts = watch("""
import duckdb, h5py, psycopg, pyarrow.fs as fs, subprocess
fs.SubTreeFileSystem("days", fs.LocalFileSystem()).open_input_file("1.csv")
duckdb.sql("FROM read_csv('a' || '.csv')")
for _ in range(2): duckdb.connect("kept.duckdb").close()
subprocess.run(["cp", "a.csv", "copy.csv"])
""")
    causes = ("expression", "views", "started cp", "h5py", "psycopg", "file system")
    assert [sum(word in doubt for doubt in doubts) for word in causes] == [1] * 6


@pytest.mark.parametrize(
    ("script", "library"),
    [
        ("import python_calamine", "python_calamine"),
        ("from lxml import etree, objectify", "lxml"),
        ("import ctypes, _sqlite3; ctypes.CDLL(_sqlite3.__file__)", "_sqlite3"),
    ],
)
def test_any_native_library_that_is_not_watched_is_named(watch, script, library):
    assert watch(script)[1] == {f"it uses {library}, whose data cannot be seen"}


def test_libraries_that_leave_their_files_to_python_raise_no_doubt(watch):
    script = "import csv, ctypes, matplotlib.pyplot, numpy, pandas, requests, scipy.stats, sqlite3, ssl, yaml"
    assert watch(script)[1] == set()


@pytest.mark.thorough
def test_a_file_in_a_fragment_of_sql_is_seen(watch):
    seen = watch("""import duckdb; duckdb.read_csv("a.csv").filter("n IN (SELECT n FROM 'b.csv')").fetchall()""")
    assert seen == ([{"a.csv", "b.csv"}, set()], set())


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("script", "flags", "cause"),
    [
        ("import sys; assert sys.stdin.read() == 'n'", [], "pipe"),
        ("assert input() == 'n'", [], "pipe"),
        ("assert open('/dev/stdin').read() == 'n'", [], "pipe"),
        ("assert open(0).read() == 'n'", [], "pipe"),
        ("import httpx; httpx.get('URL/health', trust_env=False)", [], "network"),
        ("input()", ["--input", "s3://port/in", "--output", "s3://port/out"], None),
        ("import subprocess, sys; subprocess.run([sys.executable, '-c', 'input()'], input=b'n')", [], None),
    ],
)
def test_data_that_comes_by_a_pipe_or_the_network_is_a_doubt(serve, client, script, flags, cause):
    url = str(serve().base_url)
    words = ["run", "--url", url, *flags, "--", sys.executable, "-c", script.replace("URL", url)]
    subprocess.run([sys.executable, "-m", "kg", *words], input=b"n", check=True)
    causes = [str(row["cause"]) for row in client.query("SELECT ?cause { [] kg:unknownLineage ?cause }")]
    assert [cause in each for each in causes] == [True] * bool(cause)


@pytest.mark.parametrize(
    ("sql", "parameters", "named"),
    [
        ("select 'a.csv', n from t where n in (1, 'b.csv') or n is distinct from 'c.csv'", None, []),
        ("from 'it''s.csv' a join $$b.csv$$ b using (n), 'c.csv'", None, ["r it's.csv", "r b.csv", "r c.csv"]),
        ("select ? from read_parquet([?, 's3://b/k'], filename = 'x.y')", [1, "a"], ["r a", "r s3://b/k"]),
        ("copy (from read_json($in)) to $out (format csv)", {"in": "a", "out": "b"}, ["r a", "w b"]),
        ("attach if not exists 'a.db' as a; export database 'dump'", None, ["d a.db", "w dump"]),
        ("from read_csv(getvariable('f')); copy t to (f()); set file_search_path = 'x'", None, ["?"] * 3),
        ("/* from 'a.csv' */ select ')))", None, []),
    ],
)
def test_sql_names_files_only_where_it_opens_them(sql, parameters, named):
    assert [use if use == "?" else f"{use} {name}" for use, name in files_named(sql, parameters)] == named


def test_a_run_shows_its_command_its_resources_and_that_files_may_be_missing(command, serve, folder):
    http, script = serve(), f"true '<i>'; exec {sys.executable} -c 1"
    done = command("run", "--url", str(http.base_url), "--", "sh", "-c", script, "--password", "hush")
    assert (done.returncode, "may have been missed" in done.stderr) == (0, True)
    with kg.connect(folder.path) as client:
        (row,) = client.query("SELECT ?id { [] kg:command [] ; dct:identifier ?id }")
        (run,) = client.operations(row["id"]).results
    assert (run.exit_status, run.peak_memory_bytes > 1 << 16, run.seconds > 0, run.cpu_seconds >= 0) == (0, *[True] * 3)
    page = http.get("/run", params={"iri": run.iri}).text
    for shown in (page, command("lineage", "--run", row["id"]).stdout):
        assert all(word in shown for word in ("--password", "CPU time", "eak memory", "may have been missed"))
        assert "hush" not in shown
    assert "&lt;i&gt;" in page
