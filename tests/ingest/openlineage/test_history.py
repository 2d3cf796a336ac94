"""Runs and crawls give one history, in whatever order they arrive."""

import os
import random
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pytest
from deltalake import write_deltalake

import kg

pytestmark = pytest.mark.slow
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
PREFIXES = """PREFIX kg: <https://w3id.org/lake-kg#> PREFIX prov: <http://www.w3.org/ns/prov#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>"""
HISTORY = """SELECT DISTINCT * { VALUES ?p { kg:current kg:isVersionOf kg:readsFrom kg:writesTo kg:status kg:upstream
    prov:specializationOf prov:startedAtTime prov:endedAtTime prov:wasDerivedFrom kg:value } ?s ?p ?o }"""


@pytest.fixture
def save(write):
    def save_at(minutes, text):
        path = write({"out.csv": text}) / "out.csv"
        os.utime(path, (NOON + minutes * 60,) * 2)
        return path

    return save_at


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_any_repeats_give_the_same_graph(client, tmp_path, event, send, seed):
    draw, events = random.Random(seed), []
    for number in range(6):
        run, start = f"job{number % 3} {number}", number * 10 + draw.randrange(15)
        reads, writes = draw.sample("abcd", 2), draw.sample("abcd", 1)
        events += [
            event(run, "START", start, reads, [], {"phase": {"n": 1}}),
            event(run, "RUNNING", start + 2, [], writes, {"phase": {"n": 2}}),
            event(run, draw.choice(["COMPLETE", "COMPLETE", "FAIL", "RUNNING"]), start + 5.5 + number / 100),
        ]
    send(*events)
    with kg.connect(tmp_path / "shuffled") as other:
        for each in draw.sample(events, len(events)) + draw.sample(events, 3):
            send(each, to=other)
        ordered, shuffled = ({tuple(row.values()) for row in each.query(HISTORY)} for each in (client, other))
    assert ordered == shuffled
    assert not client.query("ASK { ?o prov:wasDerivedFrom+ ?o }")


def test_runs_that_feed_each_other_at_one_instant_make_no_cycle(client, event, send):
    send(event("there", "COMPLETE", 0, ["a"], ["b"]))
    send(event("back", "COMPLETE", 0, ["b"], ["a"]))
    assert client.query("ASK { <s3://lake/a> kg:upstream/kg:upstream <s3://lake/a> }")
    assert not client.query("ASK { ?o prov:wasDerivedFrom+ ?o }")


@pytest.mark.thorough
@pytest.mark.parametrize("crawl_first", [True, False])
@pytest.mark.parametrize("door", ["openlineage", "datasets", "objects"])
def test_an_output_and_the_crawled_version_are_one_object(client, event, send, save, ask, crawl_first, door):
    path = save(-30, "n\n1\n")
    client.crawl(path.parent)
    run = """<urn:x:run> a kg:Operation ; rdfs:label "load" ; prov:startedAtTime "2024-05-01T12:00:00Z"^^xsd:dateTime ;
        prov:endedAtTime "2024-05-01T12:10:00Z"^^xsd:dateTime ; """
    tell = {
        "openlineage": lambda: send(event("load", "START", 0), event("load", "COMPLETE", 10, [], [path])),
        "datasets": lambda: client.push(f"{PREFIXES} {run} kg:output <{path.as_uri()}> ."),
        "objects": lambda: client.push(
            f"{PREFIXES} {run} kg:writesTo [ a kg:Object ; prov:specializationOf <{path.as_uri()}> ; kg:quality 0.9 ] ."
        ),
    }[door]
    save(5, "n\n1\n2\n")
    for step in (lambda: client.crawl(path.parent), tell)[:: 1 if crawl_first else -1]:
        step()
    tell()
    assert [version.rows for version in client.show(path).versions] == [2, 1]
    assert ask("SELECT ?rows { [] kg:writesTo ?o . [] kg:current ?o . ?o kg:rowCount ?rows }") == [(2,)]
    assert len(ask("SELECT * { [] kg:current/kg:quality ?q }")) == (door == "objects")
    assert all("#version=" in a for (a,) in ask("SELECT ?a { [] kg:isVersionOf/kg:schema/kg:attribute ?a }"))


def test_a_job_that_rewrites_a_file_reads_the_version_before_its_own(client, event, send, save, ask):
    path = save(-0.1, "n\n1\n")
    client.crawl(path)
    send(event("grow", "START", 0, [path], [path]), event("grow", "COMPLETE", 1))
    client.crawl(save(0.5, "n\n1\n2\n"))
    assert ask("SELECT ?in ?out { [] kg:readsFrom/kg:rowCount ?in ; kg:writesTo/kg:rowCount ?out }") == [(1, 2)]


def test_a_run_that_writes_the_same_bytes_makes_a_version_and_a_touch_does_not(client, event, send, save):
    client.crawl(path := save(-30, "n\n1\n"))
    send(event("load", "COMPLETE", 0, [], [path]))
    client.crawl(save(0, "n\n1\n"))
    client.crawl(save(30, "n\n1\n"))
    assert [version.rows for version in client.show(path).versions] == [1, 1]


def test_a_stream_shows_lineage_at_once_and_a_failed_run_changes_no_current_version(event, send, ask):
    send(event("stream", "START", 0, ["topic"], ["table"]))
    current = ask("SELECT ?o { <s3://lake/table> kg:current ?o ; kg:upstream <s3://lake/topic> }")
    send(event("compact", "FAIL", 5, ["table"], ["table"]))
    assert current and ask("SELECT ?o { <s3://lake/table> kg:current ?o }") == current


def test_retracting_a_run_takes_its_objects_back(client, tmp_path, ask):
    document = tmp_path / "run.ttl"
    document.write_text(f"""{PREFIXES} <urn:x:run> a kg:Operation ; rdfs:label "r" ;
        kg:input <s3://lake/a> ; kg:output <s3://lake/b> .""")
    client.push(document)
    assert ask("SELECT ?u { <s3://lake/b> kg:upstream ?u }") == [("s3://lake/a",)]
    client.push(document, retract=True)
    assert not ask("SELECT * { { ?o a kg:Object } UNION { ?d kg:upstream|kg:current [] } }")


@pytest.mark.parametrize("order", [1, -1])
def test_a_writing_type_comes_from_the_facet_then_the_sql_then_being_first(event, send, ask, order):
    insert = {"sql": {"query": "INSERT INTO t SELECT * FROM u"}}
    emptied = {"name": "t", "facets": {"lifecycleStateChange": {"lifecycleStateChange": "TRUNCATE"}}}
    events = [
        event("first", "COMPLETE", 0, writes=["t"]),
        event("silent", "COMPLETE", 10, writes=["t"]),
        event("insert", "START", 20, job=insert),
        event("insert", "COMPLETE", 21, writes=["t"]),
        event("told", "START", 30, writes=["t"], job=insert),
        event("told", "COMPLETE", 31, writes=[emptied]),
    ]
    for each in events[::order]:
        send(each)
    found = ask("SELECT ?name ?kind { [] rdfs:label ?name ; kg:writesTo/kg:writingType ?kind }")
    assert found == [("first", "create"), ("insert", "append"), ("told", "overwrite")]


def test_joins_likeness_and_filters_outlast_a_version_that_is_not_yet_crawled(client, write, read_here, event, send):
    def table(header, rows):
        return header + "\n" + "".join(f"C{n % 40:04},town{n % 7}\n" for n in range(rows))

    files = {"customers.csv": table("customer_id,town", 40), "orders.csv": table("customer_id,depot", 200)}
    lake = write(files | {"customers_abroad.csv": table("customer_id,town", 30), "copy.csv": files["customers.csv"]})
    client.crawl(lake)

    def measures():
        likes = {(each.path, each.score) for each in client.similar("customers.csv")}
        joins = {(each.path, each.score) for each in client.joins("customers.csv")}
        return likes, joins, client.search("format:csv rows>10").total

    before = measures()
    assert all(before)
    assert client.show("customers.csv").duplicates
    send(event("load", "COMPLETE", 100 * 365 * 24 * 60, writes=[lake / "customers.csv"]))
    after = client.show("customers.csv")
    assert after.stale
    assert measures() == before
    assert not after.duplicates


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_that_is_crawled_long_after_keeps_its_last_run(client, tmp_path, read_here, event, send, ask, order):
    (lake := tmp_path / "lake").mkdir()
    with duckdb.connect(lake / "farm.duckdb") as database:
        database.sql("CREATE TABLE hives AS SELECT 1 AS no")
    tests = {"dataQualityAssertions": {"assertions": [{"assertion": "unique", "success": False}]}}
    table = {"namespace": f"duckdb://{lake}/farm.duckdb", "name": "farm.main.hives"}
    runs = event("old", "COMPLETE", 0, [], [table]), event("new", "COMPLETE", 9, [], [table | {"facets": tests}])
    for step in (lambda: [send(run) for run in runs], lambda: client.crawl(lake))[::order]:
        step()
    current = "SELECT ?run ?q { [] kg:current [ kg:rowCount 1 ; kg:quality ?q ; ^kg:writesTo/rdfs:label ?run ] }"
    assert ask(current) == [("new", 0)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_reported_snapshot_is_not_taken_for_a_later_one(client, tmp_path, read_here, event, send, ask, order):
    for rows in ([1], [2, 3]):
        write_deltalake(tmp_path / "lake/t", pa.table({"no": rows}), mode="append")
    table = {"namespace": "file", "name": str(tmp_path / "lake/t"), "facets": {"version": {"datasetVersion": "0"}}}
    run = event("first", "COMPLETE", 0, [], [table]) | {"eventTime": datetime.now(UTC).isoformat()}
    for step in (lambda: send(run), lambda: client.crawl(tmp_path / "lake"))[::order]:
        step()
    assert ask("SELECT ?s ?n { [] kg:current [ kg:snapshot ?s ; kg:rowCount ?n ] }") == [("1", 3)]
    assert ask("SELECT ?s { [] kg:writesTo/kg:snapshot ?s }") == [("0",)]
