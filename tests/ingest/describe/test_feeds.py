"""A table in many files has the profile that it would have in one, and a record of each partition."""

import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg.api.crawling import GROUP_PARTS, Fault
from kg.ingest.crawl import task

pytestmark = pytest.mark.usefixtures("read_here")


def part(number):
    return f"t/part-{number:05}.csv"


def day(number, name="part-0.csv"):
    return f"t/dt=2031-{1 + number // 28:02}-{1 + number % 28:02}/{name}"


def profile(client, name="t"):
    shown = client.show(name)
    return shown.rows, [(c.name, c.datatype, c.nulls, c.minimum, c.maximum) for c in shown.columns]


def records(client):
    rows = client.query("SELECT ?name ?summary { ?unit a kg:DataUnit ; rdfs:label ?name ; kg:columnSummary ?summary }")
    return {row["name"]: {name: known(each) for name, each in json.loads(row["summary"]).items()} for row in rows}


def known(record):
    return record if record[2] is not None else record[:2]


def kinds_of_events(client, after=0):
    return [event.type for event in client.events(after=after, limit=1000).results]


def exported(client):
    client.export(export := io.BytesIO())
    return export.getvalue()


@pytest.mark.parametrize("one_crawl", [True, False])
def test_a_part_of_nulls_changes_no_type(client, write, one_crawl):
    for files in ({part(0): "n,depth\n1,NA\n2,n/a\n"}, {part(1): "n,depth\n3,7\n4,12\n"}, {part(2): "n,depth\n5,\n"}):
        lake = write(files)
        if not one_crawl:
            client.crawl(lake)
    client.crawl(lake)

    assert profile(client)[1][1] == ("depth", "integer", 3, "7", "12")


@pytest.mark.parametrize("one_crawl", [True, False])
@pytest.mark.parametrize("parts", [2, GROUP_PARTS + 1])
def test_one_part_settles_the_order_of_day_and_month_for_all(client, write, parts, one_crawl):
    lake = write({part(n): "n,seen\n1,03/04/2031\n" for n in range(parts - 1)})
    if not one_crawl:
        assert client.crawl(lake).ambiguous
    write({part(parts): "n,seen\n1,03/25/2031\n"})

    assert client.crawl(lake).ambiguous == []
    assert profile(client)[1][1] == ("seen", "date", 0, "2031-03-04", "2031-03-25")
    assert client.show("t").ambiguities == []


def test_a_later_part_is_read_once_by_the_conventions_that_are_known(client, write):
    client.crawl(write({part(0): "n,seen\n1,03/25/2031\n"}))

    assert client.crawl(write({part(1): "n,seen\n1,04/05/2031\n"})).files_read == 1
    assert profile(client)[1][1][3:] == ("2031-03-25", "2031-04-05")


@pytest.mark.parametrize("one_crawl", [True, False])
def test_parts_of_text_without_a_header_invent_no_columns(client, write, one_crawl):
    for number, text in enumerate(["pine,bog\nelm,ridge\n", "yew,scree\nash,shore\n", "fir,moor\n"]):
        lake = write({part(number): text})
        if not one_crawl:
            client.crawl(lake)
    client.crawl(lake)

    assert profile(client) == (5, [("column_1", "string", 0, "ash", "yew"), ("column_2", "string", 0, "bog", "shore")])


@pytest.mark.parametrize("parts", [3, GROUP_PARTS + 3])
def test_a_header_in_the_first_part_alone_names_the_columns_of_all(client, write, parts):
    client.crawl(write({part(n): "tree,height\n" * (n == 0) + f"elm,{n}\nash,{n + 1}\n" for n in range(parts)}))

    assert profile(client) == (
        2 * parts,
        [("tree", "string", 0, "ash", "elm"), ("height", "integer", 0, "0", str(parts))],
    )


def test_a_part_that_takes_the_names_of_the_others_is_not_said_to_be_numbered(client, write):
    summary = client.crawl(write({part(0): "n,depth\n1,2\n3,4\n", part(1): "5,6\n7,8\n"}))

    assert (summary.ambiguous, profile(client)[0]) == ([], 4)


def test_an_error_page_in_place_of_a_part_is_reported_and_an_empty_part_is_not(client, write):
    page = "<html><body>Bad gateway</body></html>"
    client.crawl(write({day(0): "n,depth\n1,2\n", day(1): "\n", day(2): page}))

    found = [(each.rows, each.read_error) for each in client.partitions("t")]
    assert found == [(None, "it holds html, and no table"), (0, None), (1, None)]


def test_a_withheld_key_does_not_date_its_partition(client, write):
    client.crawl(write({f"t/date_of_birth=1971-03-0{n}/part-0.csv": f"n,depth\n{n},2\n" for n in (1, 2)}))
    client.tag("t", column="date_of_birth", personal=True)

    assert [each.date for each in client.partitions("t")] == [None, None]


def test_a_header_of_text_that_the_parts_repeat_is_kept(client, write):
    files = {part(n): f"tree,site\nelm,ridge{n}\n" for n in range(3)}
    client.crawl(write(files | {part(3): "yew,scree\n"}))

    assert profile(client) == (4, [("tree", "string", 0, "elm", "yew"), ("site", "string", 0, "ridge0", "scree")])


@pytest.mark.thorough
def test_any_order_of_arrivals_and_changes_gives_the_profile_of_one_file(client, write):
    draw, parts = random.Random(5), {}
    for step in range(14):
        for number in draw.sample(range(400), 150 if step == 1 else draw.randint(1, 4)):
            parts[number] = [f"{draw.randint(0, 999)},{draw.choice(['NA', '1.5', '-4', '12'])}\n" for _ in range(3)]
            lake = write({part(number): "n,depth\n" + "".join(parts[number])})
        if step % 3 == 2:
            (lake / part(gone := draw.choice(sorted(parts)))).unlink()
            del parts[gone]
        write({"whole.csv": "n,depth\n" + "".join(row for rows in parts.values() for row in rows)})

        assert client.crawl(lake).unreadable == []
        assert profile(client) == profile(client, "whole.csv")


def test_each_partition_has_a_record_of_its_columns(client, write):
    files = {day(0): "n,depth,site\n1,2.5,bog\n2,,moor\n", day(0, "part-1.csv"): "n,depth,site\n6,4.5,bog\n"}
    client.crawl(write(files | {day(1): "n,depth,site\n7,NA,fen\n"}))

    assert records(client) == {
        "dt=2031-01-01": {
            "n": ["integer", 0, "1", "6", 3, None],
            "depth": ["decimal", 1, "2.5", "4.5", 3.5, None],
            "site": ["string", 0],
        },
        "dt=2031-01-02": {"n": ["integer", 0, "7", "7", 7, None], "depth": [None, 1], "site": ["string", 0]},
    }


@pytest.mark.parametrize("how", ["domain", "mark", "rule"])
def test_withheld_values_reach_no_record_of_a_partition(client, folder, write, how):
    name = "date_of_birth" if how == "domain" else "seen"
    lake = write({day(n): f"n,{name}\n1,1971-06-1{n}\n2,1983-02-0{n + 1}\n" for n in range(3)})
    client.crawl(lake)
    if how == "mark":
        client.tag("t", column=name, personal=True)
    elif how == "rule":
        folder.settings.write_text('[[rule]]\nmatch = "t"\nvalues = false\n')
        client.prune(0)
    assert b"1971-06" not in exported(client)

    client.crawl(write({day(4): f"n,{name}\n1,1971-06-19\n"}))
    client.prune(0)

    assert [each[name] for each in records(client).values()] == [["date", 0]] * 4
    assert b"1971-06" not in exported(client) + folder.sidecar.read_bytes()


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_a_change_in_the_newest_partition_is_a_change_of_schema(client, write):
    client.crawl(write({day(n, "part-0.parquet"): parquet(n=[n], site=["bog"], code=["a"]) for n in range(3)}))
    last = client.events(limit=1000).results[-1].seq

    client.crawl(write({day(3, "part-0.parquet"): parquet(n=[3], code=[5])}))

    [event] = client.events(after=last, types=["schema.changed"])
    assert event.changes == ["removed site", "retyped code from string to integer"]
    diff = client.diff("t")
    assert diff.breaking and {(change.kind, change.column) for change in diff.changes} == {
        ("removed", "site"),
        ("retyped", "code"),
    }
    assert [column.name for column in client.show("t").columns] == ["n", "site", "code", "dt"]
    last = client.events(limit=1000).results[-1].seq
    client.crawl(write({day(4, "part-0.parquet"): parquet(n=[4], code=[6])}))
    assert "schema.changed" not in kinds_of_events(client, last) and client.diff("t").changes == []


def test_an_optional_field_that_is_missing_by_chance_is_no_change_of_schema(client, write):
    client.crawl(write({day(n, "part-0.jsonl"): '{"n": 1}\n' * 9 + '{"note": "x", "n": 2}\n' for n in range(3)}))

    client.crawl(write({day(3, "part-0.jsonl"): '{"n": 1}\n' * 5}))

    assert "schema.changed" not in kinds_of_events(client)


def test_a_group_that_ends_its_worker_is_read_again_part_by_part(client, write, monkeypatch):
    def examine(each, *more):
        if any(one.file.name == "part-00002.csv" for one in each.parts):
            return task.failure(each.file, "the reader crashed")
        return task.examine(each, *more)

    monkeypatch.setattr("tests.conftest.examine", examine)

    summary = client.crawl(write({part(n): f"n\n{n}\n" for n in range(5)}))

    assert summary.unreadable == [Fault(part(2), "the reader crashed")]
    assert client.show("t").rows == 4


def test_partitions_are_listed_newest_first_in_pages(client, write, command):
    lake = write({day(n): f"n,site\n{n},bog\n" if n < 29 else "n\n4\n5.5\n" for n in (3, 30, 0, 29, 28)})
    client.crawl(lake)

    first, rest = client.partitions("t", limit=2), client.partitions("t", offset=2)

    assert [each.date for each in (*first, *rest)] == [
        "2031-02-03",
        "2031-02-02",
        "2031-02-01",
        "2031-01-04",
        "2031-01-01",
    ]
    assert (first.total, [each.changes for each in first], first[0].rows) == (5, [[], ["removed site"]], 2)
    assert (first[0].columns[0].maximum, first[0].columns[0].mean) == ("5.5", 4.75)
    assert client.show("t").parts[0].name == "dt=2031-02-03"
    listed = command("partitions", "t", "--limit", 3, "--column", "site")
    assert listed.stdout.count("absent") == 2 and "--offset 3" in listed.stderr


def test_a_first_crawl_tells_of_a_change_in_the_newest_partition(client, write):
    lake = write({day(n): "n,site\n1,bog\n" if n < 2 else "n\n4\n" for n in range(3)})
    client.crawl(lake)

    assert [event.changes for event in client.events(types=["schema.changed"])] == [["removed site"]]
    assert list(map(str, client.diff("t").changes)) == ["removed site"]
    assert client.diff(lake / day(1).rpartition("/")[0]).changes == []
    assert client.diff(lake / "t/dt=2031-01-03", lake / "t/dt=2031-01-01").changes[0].kind == "added"


def test_a_day_costs_the_same_few_triples_however_wide_and_old_the_feed_is(client, write):
    def triples():
        return client.query('SELECT (COUNT(*) AS ?n) { ?s ?p ?o FILTER STRSTARTS(STR(?s), "file:") }')[0]["n"]

    counts, header = [], ",".join(f"c{at}" for at in range(30))
    for number in range(6):
        row = ",".join(str(number * 1000 + at) for at in range(30))
        client.crawl(write({day(n): f"{header}\n{row}\n" for n in ([number] if number != 3 else [3, *range(10, 50)])}))
        counts.append(triples())

    assert counts[2] - counts[1] <= 40 and counts[5] - counts[4] <= 40
    assert client.show("t").total_size == client.show("t").size


def test_a_column_that_turns_personal_in_one_part_is_withheld_in_all_and_says_so(client, write):
    client.crawl(write({day(0): "n,c\n" + "".join(f"{n},dock {n}\n" for n in range(60))}))
    lake = write({day(1): "n,c\n1,ola@example.org\n2,kari@example.org\n"})
    client.crawl(lake)

    column = client.show("t").columns[1]
    assert (column.maximum, column.personal.status) == (None, "suspected") and "some of" in column.personal.reason
    assert client.crawl(lake).files_read == 0
    client.tag("t", column="c", personal=False)
    client.crawl(lake)
    assert client.show("t").columns[1].minimum == "dock 0"


def test_the_page_lists_partitions(serve, client, write):
    client.crawl(write({day(n): "n,site\n1,<b>\n" for n in range(52)}))
    iri, pages = client.show("t").iri, serve()

    first, second = (pages.get("/dataset", params={"iri": iri, "tab": "partitions", "page": n}).text for n in (1, 2))

    assert first.index("dt=2031-02-24") < first.index("dt=2031-01-03") and "dt=2031-01-02" not in first
    assert "dt=2031-01-02" in second and "Page 2 of 2" in second
