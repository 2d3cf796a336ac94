"""Keys of several columns: measured, declared, explained, rejected and withheld."""

import random
import sqlite3
from contextlib import closing

import duckdb
import msgspec
import pytest
from click.testing import CliRunner

from kg.cli import kg as command_line
from kg.ingest.profile import leading_rows
from kg.values import row_hashes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


GRID = [(hall, number) for hall in range(1, 9) for number in range(1, 16)]
BERTHS = sorted(random.Random(1).sample(GRID, 60))
FREE = sorted(set(GRID) - set(BERTHS))
HARBOUR = {
    "berths.csv": table("pier_no,berth_no,depth", [(*berth, 2.5) for berth in BERTHS]),
    "moorings.csv": table("id,fee,berth_no,pier_no", [(n, 9.5, *BERTHS[n % 50][::-1]) for n in range(120)]),
}
MOORED = ("moorings.csv", ("pier_no", "berth_no"), "berths.csv", ("pier_no", "berth_no"))


def keys(client, names):
    found = ((name, key) for name in names for key in client.joins(name).composite_keys if key.foreign_key)
    return {(name, tuple(key.columns), key.path, tuple(key.other_columns)) for name, key in found}


def hashed_columns(folder):
    with closing(sqlite3.connect(folder.path / "sidecar.sqlite")) as state:
        entries = [msgspec.msgpack.decode(row[0]) for row in state.execute("SELECT columns FROM sketches")]
    return {name[1:] for each in entries for name, data in each.items() if name[0] == "\0" and len(data) > 1}


def test_a_key_is_found_listed_explained_and_followed(client, write, folder):
    client.crawl(write(HARBOUR))
    assert keys(client, HARBOUR) == {MOORED}
    assert len(duckdb.sql(client.join_path("moorings.csv", "berths.csv").sql).fetchall()) == 120

    def run(*words):
        return CliRunner().invoke(command_line, ["--store", str(folder.path), *words]).output

    assert "pier_no, berth_no" in run("joins", "berths.csv").splitlines()[2]
    why = run("why", "moorings.csv")
    assert "composite-key" in why and "100% of 50 combinations" in why and "in all 60 rows" in why


def test_columns_that_each_lie_in_a_key_are_none_unless_their_rows_do(client, write):
    files = HARBOUR | {"wishes.csv": table("pier_no,berth_no,fee", [(*FREE[n % 40], 1.5) for n in range(90)])}
    client.crawl(write(files))
    assert keys(client, files) == {MOORED}


def test_a_key_comes_and_goes_with_its_table_and_stays_rejected(client, write):
    root = write({"moorings.csv": HARBOUR["moorings.csv"]})
    client.crawl(root)
    client.crawl(write(HARBOUR))
    [key] = client.joins("moorings.csv").composite_keys
    client.reject("moorings.csv", "kg:compositeKey", key.link)
    client.crawl(write({"berths.csv": HARBOUR["berths.csv"] + "9,1,3.5\n"}))
    assert not keys(client, HARBOUR)
    client.unreject("moorings.csv", "kg:compositeKey", key.link)
    assert keys(client, HARBOUR) == {MOORED}
    (root / "berths.csv").unlink()
    client.crawl(root)
    assert not client.query("ASK { ?link a ?kind FILTER (?kind IN (kg:CompositeKeyLink, kg:ColumnPair)) }")


def test_roles_share_a_column_across_formats_and_row_numbers(client, write):
    games = [(*BERTHS[n], other) for n in range(60) for pier, other in BERTHS[n + 1 : n + 3] if pier == BERTHS[n][0]]
    root = write({"berths.csv": table(",pier_no,berth_no", [(n, *berth) for n, berth in enumerate(BERTHS)])})
    shifts = f"FROM (VALUES {', '.join(map(str, games * 2))}) t(pier_no, from_berth_no, to_berth_no)"
    duckdb.sql(shifts).to_parquet(str(root / "shifts.parquet"))
    client.crawl(root)
    assert {key[1] for key in keys(client, ["shifts.parquet"])} == {
        ("pier_no", "from_berth_no"),
        ("pier_no", "to_berth_no"),
    }


def test_a_key_with_a_repeated_row_is_still_a_key_of_one_column(client, write):
    boats = [(n, n % 7 + 1) for n in range(1, 101)]
    files = {
        "boats.csv": table("boat_id,club_id", [*boats, (5, 1)]),
        "races.csv": table("boat_id,club_id,time", [(*boats[n % 80], 1.5) for n in range(200)]),
    }
    client.crawl(write(files))
    assert not keys(client, files)
    assert [join.column for join in client.joins("races.csv") if join.foreign_key] == ["boat_id"]


def test_of_a_large_table_only_columns_are_compared_and_that_is_said(client, write):
    size = leading_rows.KEY_ROWS + 100
    berths = table("pier_no,berth_no,depth", [(n // 20 + 1, n % 20 + 1, 2.5) for n in range(size)])
    client.crawl(write(HARBOUR | {"berths.csv": berths}))
    [key] = client.joins("moorings.csv").composite_keys
    assert (key.reason, key.score) == ("column containment", 0.7)
    [fact] = client.why("moorings.csv", "kg:compositeKey", key.link)
    assert "rows could not be compared" in str(fact) and f"first {row_hashes.ROWS_OF_LARGE:,}" in str(fact)


def test_no_rows_are_hashed_of_a_personal_column(client, write, folder):
    logins = [(f"user{n % 20}@example.org", n // 20 + 1) for n in range(60)]
    files = {
        "accounts.csv": table("email,site_id,plan", [(*login, "p") for login in logins]),
        "logins.csv": table("site_id,email,secs", [(*logins[n % 45][::-1], 0.5) for n in range(99)]),
    }
    root = write(files)
    client.crawl(root)
    assert hashed_columns(folder) == {"site_id", "plan"}
    assert keys(client, files) == {("logins.csv", ("email", "site_id"), "accounts.csv", ("email", "site_id"))}
    client.push(f"<{root.as_uri()}/accounts.csv#column=plan> <https://w3id.org/lake-kg#personal> true .")
    assert hashed_columns(folder) == {"site_id"}


def test_a_rule_that_withholds_values_erases_row_hashes_out_of_reach_too(client, write, folder):
    root = write({f"old/{name}": text for name, text in HARBOUR.items()} | {"new/a.txt": "a"})
    client.crawl(root)
    assert hashed_columns(folder)
    folder.settings.write_text('[[rule]]\nmatch = "*.csv"\nvalues = false')
    client.crawl(root / "new")
    assert not hashed_columns(folder)
    client.crawl(root)
    assert not hashed_columns(folder) and len(keys(client, HARBOUR)) == 1


def test_the_keys_that_sqlite_declares_count_without_any_rows(client, write):
    root = write({"keep.txt": "x"})
    with closing(sqlite3.connect(root / "rail.db")) as database:
        database.executescript(
            """CREATE TABLE Line (n INTEGER PRIMARY KEY);
            CREATE TABLE stop (l REFERENCES LINE, s, PRIMARY KEY (s, l));
            CREATE TABLE leg (l, a, b, x REFERENCES gone, y REFERENCES line (absent),
                FOREIGN KEY (a, l) REFERENCES stop, FOREIGN KEY (L, b) REFERENCES stop (L, S));"""
        )
    client.crawl(root)
    assert {key[1:] for key in keys(client, ["rail.db#leg"])} == {
        (("l", end), "rail.db#stop", ("l", "s")) for end in "ab"
    }
    assert [(join.column, join.path) for join in client.joins("rail.db#stop")] == [("l", "rail.db#Line")]
