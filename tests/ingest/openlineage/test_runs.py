import gzip
import json
import uuid

import httpx
import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.transport.http import HttpCompression, HttpConfig, HttpTransport
from pyshacl import validate
from rdflib import Graph

import kg
from kg.ingest.openlineage.events import location_of

pytestmark = pytest.mark.slow
UPSTREAM = "SELECT ?d ?u { ?d kg:upstream ?u }"
EVENTS = "SELECT ?type { [] kg:eventType ?type ; kg:subject <%s> ; kg:sequence ?n } ORDER BY ?n"


def schema(**fields):
    return {"schema": {"fields": [{"name": name, "type": kind} for name, kind in fields.items()]}}


@pytest.mark.parametrize(
    ("namespace", "name", "iri"),
    [
        ("s3a://key:secret@lake/", "/raw/a b", "s3://lake/raw/a%20b"),
        ("s3://lake", "trips/year=2024/day=1/part-0.parquet", "s3://lake/trips"),
        ("file", "/no-such-lake/100%.csv", "file:///no-such-lake/100%25.csv"),
        ("postgres://db:5432", "shop.public.t", "postgres://db:5432/shop.public.t"),
        ("abfs://box@a.dfs.core.windows.net", "t", "abfss://box@a.dfs.core.windows.net/t"),
        ("jdbc:postgresql://DB:5432/shop?user=me&password=x", "t", "postgres://db:5432/shop.public.t"),
        ("jdbc:sqlserver://db:1433;databaseName=shop", "dbo.t", "sqlserver://db:1433/shop.dbo.t"),
        ("jdbc:oracle:thin:@db:1521:shop", "hr.t", "oracle://db:1521/shop.hr.t"),
        ("jdbc:mysql://db:3306/shop", "shop.t", "mysql://db:3306/shop.t"),
        ("s3://lake", "trips/*/*.csv", "s3://lake/trips"),
        ("s3://lake", "in/trips_*.csv", "s3://lake/in/trips_%2A.csv"),
        ("s3://lake", "*.csv", "s3://lake/%2A.csv"),
        ("s3://lake", "env=test/outlets.csv", "s3://lake/env%3Dtest/outlets.csv"),
        ("s3://lake", "env=test/day=1/part-0.csv", "s3://lake/env%3Dtest"),
        ("s3://lake", "in/day=1/tips_v2.csv", "s3://lake/in/day%3D%2A/tips_v2.csv"),
        ("big query", "a/b", "urn:openlineage:big%20query:a%2Fb"),
    ],
)
def test_a_namespace_and_a_name_give_a_location(namespace, name, iri):
    assert location_of(namespace, name).value == iri


def test_a_gzipped_request_is_read_to_its_last_member(serve):
    url = f"{str(serve().base_url).rstrip('/')}/api/v1/lineage"
    event = {"eventTime": "2024-05-01T12:00:00Z", "job": {"namespace": "w", "name": "tidy"}}
    body = json.dumps({**event, "eventType": "START", "run": {"runId": str(uuid.uuid4())}}).encode()
    packed = gzip.compress(body[:30]) + gzip.compress(body[30:])
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    assert httpx.post(url, content=packed[:-4], headers=headers).status_code == 400
    assert httpx.post(url, content=packed, headers=headers).status_code == 201


def test_the_real_client_posts_plain_and_gzipped_events(serve, ask):
    url, run = str(serve().base_url), Run(str(uuid.uuid4()))
    for state, compression, more in (
        (RunState.START, None, {"inputs": [InputDataset("s3://lake", "raw")]}),
        (RunState.COMPLETE, HttpCompression.GZIP, {"outputs": [OutputDataset("s3://lake", "clean")]}),
    ):
        client = OpenLineageClient(transport=HttpTransport(HttpConfig(url=url, compression=compression)))
        client.emit(RunEvent(eventType=state, eventTime="2024-05-01T12:00:00Z", run=run, job=Job("w", "tidy"), **more))
    assert ask(UPSTREAM) == [("s3://lake/clean", "s3://lake/raw")]
    assert ask("SELECT ?id ?status { [] a prov:Activity ; dct:identifier ?id ; kg:status ?status }") == [
        (run.runId, "completed")
    ]


def test_facets_become_facts_that_meet_the_shapes(serve, event, send, ask):
    http = serve()
    tests = {"assertions": [{"assertion": "unique", "column": "id", "success": ok} for ok in (True, False)]}
    raw = {
        "name": "orders",
        "facets": schema(id="BIGINT", Total="decimal(9,2)"),
        "inputFacets": {"dataQualityAssertions": tests},
    }
    source = {"namespace": "s3://lake", "name": "orders", "field": "id"}
    facets = schema(n="int", total="double") | {
        "columnLineage": {"fields": {"n": {"inputFields": [source]}}},
        "ownership": {"owners": [{"name": "team:finance"}]},
        "lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"},
    }
    run = {
        "errorMessage": {"message": "out of memory"},
        "parent": {"run": {"runId": "nightly-1"}, "job": {"namespace": "works", "name": "nightly"}},
        "environmentVariables": {"environmentVariables": [{"name": "DB_PASSWORD", "value": "hunter2"}]},
        "mine": {"_producer": "x", "url": "jdbc:postgresql://me:hunter2@db/x"},
    }
    job = {"sql": {"query": "INSERT INTO sums SELECT count(*) AS n, sum(total) AS total FROM orders WHERE id > 1"}}
    send(event("sum", "COMPLETE", 0, [raw], [{"name": "sums", "facets": facets}], job=job))
    send(event("sum again", "FAIL", 5, ["orders"], ["sums"], run))
    assert ask("SELECT ?c ?u { ?c kg:upstreamColumn ?u }") == [
        ("s3://lake/sums#column=n", "s3://lake/orders#column=id"),
        ("s3://lake/sums#column=total", "s3://lake/orders#column=Total"),
    ]
    assert {"AGGR", "FL"} <= {op.rpartition("#")[2] for (op,) in ask("SELECT ?op { [] kg:step/kg:operator ?op }")}
    assert ask("SELECT ?q { <s3://lake/orders> kg:current/kg:quality ?q }") == [(0.5,)]
    current = "SELECT ?who ?how { <s3://lake/sums> kg:owner/rdfs:label ?who ; kg:current/kg:writingType ?how }"
    assert ask(current) == [("team:finance", "overwrite")]
    failed = """SELECT ?why ?whole ?kept { [] kg:errorMessage ?why ; kg:operationType/kg:partOf/rdfs:label ?whole ;
        kg:facet [ kg:key "openlineage:mine" ; kg:value ?kept ] ; kg:environment/kg:key "DB_PASSWORD" }"""
    assert ask(failed) == [("out of memory", "nightly", '{"url": "jdbc:postgresql://me:***@db/x"}')]
    stored = http.get(
        "/sparql",
        params={"query": "CONSTRUCT WHERE { ?s ?p ?o }"},
    ).text
    assert "hunter2" not in stored
    conforms, _, report = validate(Graph().parse(data=stored), shacl_graph=Graph().parse(data=http.get("/shapes").text))
    assert conforms, report


def test_a_new_schema_freezes_the_old_and_a_drop_in_quality_is_announced(client, event, send, ask):
    for minute, columns, success in ((0, schema(a="int"), True), (9, schema(a="int", b="text"), False)):
        tests = {"dataQualityAssertions": {"assertions": [{"assertion": "fresh", "success": success}]}}
        send(event(f"load {minute}", "COMPLETE", minute, [], [{"name": "t", "facets": columns | tests}]))
    assert [column.name for column in client.show("s3://lake/t").columns] == ["a", "b"]
    ((frozen,),) = ask("SELECT ?a { <s3://lake/t> kg:current/kg:isVersionOf/kg:schema/kg:attribute ?a }")
    assert "#version=" in frozen
    announced = [row["type"] for row in client.query(EVENTS % "s3://lake/t")]
    assert sorted(announced) == ["dataset.created", "dataset.updated", "quality.dropped", "schema.changed"]


@pytest.mark.parametrize("link_first", [True, False])
def test_a_symlink_makes_two_names_one_dataset(event, send, ask, link_first):
    alias = {"namespace": "hive://metastore", "name": "shop.t"}
    events = [
        event("make", "COMPLETE", 0, ["raw"], [{"name": "t", "facets": {"symlinks": {"identifiers": [alias]}}}]),
        event("use", "COMPLETE", 5, [alias | {"facets": schema(a="int")}], ["report"]),
    ]
    for each in events if link_first else reversed(events):
        send(each)
    assert ask(UPSTREAM) == [("s3://lake/report", "s3://lake/t"), ("s3://lake/t", "s3://lake/raw")]
    assert not ask('SELECT * { ?s ?p ?o FILTER STRSTARTS(STR(?s), "hive:") }')


def test_job_and_dataset_events_need_no_run(client, event, send, ask):
    static = {key: value for key, value in event("view", None, 0, ["a"], ["b"]).items() if key != "run"}
    named = {"namespace": "s3://lake", "name": "a", "facets": schema(id="int")}
    send(static, {"eventTime": "2024-05-01T13:00:00", "dataset": named})
    assert ask(UPSTREAM) == [("s3://lake/b", "s3://lake/a")]
    assert client.show("s3://lake/a").columns[0].datatype == "integer"
    assert not ask("SELECT * { ?run a kg:Operation }")


def test_ids_that_are_no_uuids_are_kept_apart_by_job(event, send, ask):
    send(*(event(job, "START", 0) | {"run": {"runId": "2024-05-01"}} for job in ("one", "two")))
    assert len(ask("SELECT * { ?run a kg:Operation }")) == 2


def test_a_malformed_event_is_named_and_nothing_of_its_file_is_stored(event, send, ask):
    with pytest.raises(kg.BadInput, match=r"event 2 .*eventTime"):
        send(event("good", "START", 0), event("bad", "START", 0) | {"eventTime": "noon"})
    assert not ask("SELECT * { ?run a kg:Operation }")
