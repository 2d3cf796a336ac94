import gzip
import sqlite3
from contextlib import closing

import pytest

from kg.ingest.wrappers import sqlite
from tests.ingest.wrappers.files import nulls, only_table, read, read_path, said, types


@pytest.fixture
def database(tmp_path):
    def database(script):
        path = tmp_path / "shop ?#%.db"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return path

    return database


def test_each_table_and_view_is_a_table(database):
    reading = read_path(
        database("""
            CREATE TABLE "odd ""name""; --" (id INTEGER PRIMARY KEY AUTOINCREMENT, "a b" TEXT);
            INSERT INTO "odd ""name""; --" VALUES (1, 'x'), (2, 'y');
            CREATE VIEW first AS SELECT id FROM "odd ""name""; --" LIMIT 1;
            CREATE VIRTUAL TABLE notes USING fts5(body);
        """)
    )
    assert (reading.format, reading.category, reading.remarks) == ("sqlite", "database", [])
    assert [(table.name, table.rows, list(types(table))) for table in reading.tables] == [
        ('odd "name"; --', 2, ["id", "a b"]),
        ("first", 1, ["id"]),
        ("notes", 0, ["body"]),
    ]


@pytest.mark.parametrize("statistics", [True, False])
def test_values_decide_the_type_and_the_declaration_where_there_are_none(database, statistics):
    path = database("""
        CREATE TABLE t (mixed INTEGER, number, flag BOOLEAN, day TEXT, unset DATETIME, raw BLOB, broken TEXT, odd);
        INSERT INTO t VALUES (1, 1, 0, '2024-03-01', NULL, x'00ff', CAST(x'ff' AS TEXT), x'ff'),
                             ('many', 2.5, 1, '2024-03-02', NULL, NULL, 'x', 1);
    """)
    table = only_table(read_path(path, statistics=statistics))
    assert list(types(table).values()) == [
        *("string", "double", "boolean", "date", "dateTime", "base64Binary", "string", "string")
    ]
    assert nulls(table)["unset"] == (2 if statistics else None)


def test_a_broken_or_endless_view_is_a_remark(database, monkeypatch):
    monkeypatch.setattr(sqlite, "VIEW_SECONDS", 0.05)
    reading = read_path(
        database("""
            CREATE VIEW orphan AS SELECT * FROM dropped;
            CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
            CREATE TABLE t (a);
        """)
    )
    assert only_table(reading).name == "t"
    assert '"orphan" is left out: no such table' in said(reading)
    assert '"endless" is left out: it takes more than' in said(reading)


def test_a_database_is_read_with_its_log_and_nothing_beside_it_changes(database, tmp_path):
    def files():
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.iterdir()}

    path = database("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1);")
    before = files()
    assert (only_table(read_path(path)).rows, files()) == (1, before)
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("INSERT INTO t VALUES (2);")
        before = files()
        assert (only_table(read_path(path)).rows, files()) == (2, before)


def test_a_compressed_database_is_read_and_a_damaged_one_is_an_error(database):
    content = database("CREATE TABLE t (a); INSERT INTO t VALUES (zeroblob(20000));").read_bytes()
    assert only_table(read("a.db.gz", gzip.compress(content))).rows == 1
    damaged = read("a.db", content[:9000])
    assert (damaged.format, damaged.category) == ("sqlite", "database")
    assert "malformed" in damaged.error
