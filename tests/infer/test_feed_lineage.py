"""Lineage that names a part, a partition or a wildcard counts for the feed, before or after the crawl."""

import json
import sys
import uuid
from datetime import UTC, datetime

import pytest

from kg.client.transport import Request
from kg.rdf.vocabulary import KG, RDFS

pytestmark = pytest.mark.usefixtures("read_here")
PREFIXES = f"@prefix kg: <{KG.IRI}> . @prefix rdfs: <{RDFS.IRI}> ."
PARTS = ["dt=2031-01-02/part-0.csv", "dt=2031-01-02", "dt=2031-01-0*", "dt=2031-01-09/part-0.csv"]


@pytest.fixture
def lake(write):
    days = {f"{t}/dt=2031-01-0{n}/part-0.csv": f"{t}_no,size\n{n},4\n" for n in (1, 2, 3) for t in ("orders", "totals")}
    return write(days)


def by_rdf(client, read, written):
    client.push(
        f"{PREFIXES} <urn:run:1> a kg:Operation ; kg:input <{read.as_uri()}> ; kg:output <{written.as_uri()}> ."
    )


def by_openlineage(client, read, written):
    source = {"namespace": "file", "name": str(read)}
    facets = {
        "lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"},
        "columnLineage": {"fields": {"size": {"inputFields": [source | {"field": "size"}]}}},
    }
    event = {
        "eventType": "COMPLETE",
        "eventTime": datetime.now(UTC).isoformat(),
        "run": {"runId": str(uuid.uuid4())},
        "job": {"namespace": "shop", "name": "totals"},
        "inputs": [source],
        "outputs": [{"namespace": "file", "name": str(written), "facets": facets}],
    }
    client._transport.send(Request("POST", "/api/v1/lineage", json=event))


def values(client, pattern):
    return sorted(tuple(row.values()) for row in client.query(f"SELECT DISTINCT * {{ {pattern} }}"))


def assert_counts_for_the_feeds(client, lake):
    orders, totals = ((lake / name).as_uri() for name in ("orders", "totals"))
    assert values(client, "?d a kg:Dataset") == [(orders,), (totals,)]
    assert values(client, f"<{totals}> kg:upstream ?source") == [(orders,)]
    assert values(client, "[] kg:writesTo [ kg:writingType ?how ]") == [("append",)]
    assert values(client, "[] kg:readsFrom [ prov:specializationOf ?read ]") == [(orders,)]
    assert client.show("totals").rows >= 3
    assert client.check().results == []


@pytest.mark.thorough
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("report", [by_rdf, by_openlineage])
@pytest.mark.parametrize("crawled_first", [True, False])
def test_a_run_on_parts_counts_for_their_feeds(client, lake, part, report, crawled_first):
    if crawled_first:
        client.crawl(lake)
    report(client, lake / "orders" / part, lake / "totals" / part)
    client.crawl(lake)

    assert_counts_for_the_feeds(client, lake)
    if report is by_openlineage:
        columns = tuple(f"{(lake / name).as_uri()}#column=size" for name in ("orders", "totals"))
        assert [sorted(each) for each in values(client, "?a kg:upstreamColumn ?b")] == [list(columns)]


@pytest.mark.parametrize("crawled_first", [True, False])
def test_a_run_on_a_part_can_be_retracted(client, lake, crawled_first):
    text = f"{PREFIXES} <urn:run:1> a kg:Operation ; kg:input <{(lake / 'orders' / PARTS[0]).as_uri()}> ."
    if crawled_first:
        client.crawl(lake)
    client.push(text)
    client.crawl(lake)
    assert values(client, "?run kg:input ?read")
    client.push(text, retract=True)

    assert values(client, "?run kg:input ?read") == []


@pytest.mark.parametrize("crawled_first", [True, False])
@pytest.mark.parametrize(
    "source",
    ["read_csv('{}/*/*.csv')", "read_parquet(['{0}/dt=2031-01-01/*', '{0}/dt=2031-01-02/*'])", "'{}/*/part-0.csv'"],
)
def test_sql_that_reads_files_reads_their_feed(client, lake, source, crawled_first):
    sql = f"INSERT INTO totals SELECT orders_no, size, dt FROM {source.format(lake / 'orders')}"
    if crawled_first:
        client.crawl(lake)
    client.push(
        PREFIXES
        + f'<urn:job:1> a kg:OperationType ; rdfs:label "job" ; kg:codeLanguage "duckdb" ; kg:sql {json.dumps(sql)} .'
    )
    client.crawl(lake)

    assert values(client, "<urn:job:1> kg:input ?read") == [((lake / "orders").as_uri(),)]
    assert len(values(client, "?a kg:upstreamColumn ?b")) == 3


def test_a_command_that_writes_a_partition_appends(client, command, lake):
    client.crawl(lake)
    (target := lake / "totals/dt=2031-01-04").mkdir()
    code = f"open({str(target / 'part-0.csv')!r}, 'w').write('totals_no,size\\n4,4\\n')"
    command("run", "--input", lake / "orders/*/*.csv", "--", sys.executable, "-c", code, check=True)

    assert_counts_for_the_feeds(client, lake)
    assert client.show("totals").rows == 4


def test_a_trace_of_parts_counts_for_their_feeds(client, lake):
    client.crawl(lake)
    read, written = ((lake / name / PARTS[0]).as_uri() for name in ("orders", "totals"))
    trace = {
        "type": "lineage",
        "runId": "one",
        "_id": "step",
        "name": "Sum",
        "derivationIds": [{"DerivedFromDatasetID": read}],
        "streams": [{"id": "out", "location": written}],
    }
    client._insert_traces([trace])

    assert_counts_for_the_feeds(client, lake)


@pytest.mark.parametrize("report", [by_rdf, by_openlineage])
@pytest.mark.parametrize("crawled_first", [True, False])
@pytest.mark.parametrize("layout", ["erp/{name}_2031-01-0{n}.csv", "erp/dt=2031-01-0{n}/{name}.csv"])
def test_feeds_that_share_folders_are_told_apart(client, write, layout, report, crawled_first):
    columns = {"orders": "order_no,size", "refunds": "refund_no,why"}
    lake = write(
        {layout.format(name=t, n=n): f"{header}\n{n},4\n" for t, header in columns.items() for n in range(1, 9)}
    )
    if crawled_first:
        client.crawl(lake)
    report(client, lake / layout.format(name="orders", n="*"), lake / layout.format(name="refunds", n=8))
    client.crawl(lake)

    orders, refunds = (client.show(lake / layout.format(name=name, n=1)).iri for name in columns)
    assert values(client, "?d a kg:Dataset") == [(orders,), (refunds,)]
    assert values(client, f"<{refunds}> kg:upstream ?source") == [(orders,)]
    assert values(client, "[] kg:writesTo [ kg:writingType ?how ]") == [("append",)]
    assert [client.show(hit.iri).rows for hit in client.search("column:refund_no")] == [8]
