"""The competency questions that use DCAT, PROV-O, S-PROV and ProvONE alone."""

import io
import os
import re
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow import orc

import kg
from kg.rdf.vocabulary import PREFIXES

CSV, ZIP = (f"https://www.iana.org/assignments/media-types/{each}" for each in ("text/csv", "application/zip"))
WRITTEN, ENDED = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, 1, tzinfo=UTC)
DECLARED = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
RUNS = """
<urn:x:clean> a kg:OperationType . <urn:x:ada> a kg:Agent .
<urn:x:run> a kg:Operation ; kg:operationType <urn:x:clean> ; prov:wasAssociatedWith <urn:x:ada> ;
  prov:startedAtTime "2024-01-02T00:00:00Z"^^xsd:dateTime ; prov:endedAtTime "2024-01-02T01:00:00Z"^^xsd:dateTime ;
  kg:input <{raw}> ; kg:output <s3://lake/clean> ; kg:parameter [ kg:key "limit" ; kg:value 5 ] .
<s3://lake/clean> a kg:Dataset ; dct:title "Clean" .
<s3://lake/report> a kg:Dataset ; rdfs:label "report" ; kg:upstream <s3://lake/clean> .
"""
TRACES = [
    {"type": "workflow_run", "_id": "r", "workflowName": "rain", "source": {"Mean": {"functionName": "mean"}}},
    *(
        {"type": "lineage", "runId": "r", "iterationId": name, "name": "Mean", "parameters": {"days": 2}}
        | {"streams": [{"id": name, "format": "json", "size": 40}]}
        for name in "ab"
    ),
]
ANSWERS = [
    (
        "dcat-datasets",
        "title modified",
        [("Clean", ENDED), ("box.zip", WRITTEN), ("in.csv", WRITTEN), ("raw.csv", WRITTEN), ("report", None)],
    ),
    ("dcat-downloads", "title media_type bytes", [("box.zip", ZIP, 118), ("raw.csv", CSV, 14)]),
    ("dcat-media-types", "media_type files bytes", [(ZIP, 1, 118), (CSV, 1, 14)]),
    ("dcat-parts", "whole title", [("box.zip", "in.csv")]),
    ("prov-sources", "title", [("Clean",), ("raw.csv",)]),
    ("prov-versions", "generated plan", [(ENDED, "urn:x:clean")]),
    ("prov-plans", "runs", [(2,), (1,), (1,)]),
    ("provone-parameters", "plan name value", [("urn:x:clean", "limit", 5)]),
    ("sprov-programs", "function name value invocations", [("mean", "days", 2, 2)]),
    ("sprov-formats", "workflow format pieces bytes", [("rain", "json", 2, 80)]),
]
ABOUT = {"prov-sources": {"dataset": "s3://lake/report"}, "prov-versions": {"dataset": "s3://lake/clean"}}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    root = tmp_path_factory.mktemp("lake").resolve()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("in.csv", "a,b\n1,2\n")
    for name, content in (("raw.csv", b"city,n\nLyon,1\n"), ("box.zip", packed.getvalue())):
        (root / name).write_bytes(content)
        os.utime(root / name, (WRITTEN.timestamp(),) * 2)
    with kg.connect(tmp_path_factory.mktemp("home") / "store") as client:
        client.crawl(root, jobs=1)
        client.push(DECLARED + RUNS.format(raw=(root / "raw.csv").as_uri()))
        client._insert_traces(TRACES)
        yield client


@pytest.mark.parametrize(("name", "columns", "rows"), ANSWERS, ids=[each[0] for each in ANSWERS])
def test_a_question_in_standard_terms_alone_gets_its_whole_answer(lake, name, columns, rows):
    assert not re.search(r"\bkg:|lake-kg", lake.saved_query(name).text)
    found = lake.query(name, **ABOUT.get(name, {}))
    assert [tuple(row[column] for column in columns.split()) for row in found] == rows


def test_sources_are_followed_through_plain_usage_and_generation(client, write, read_here):
    root = write({f"{name}.csv": f"{name}\n1\n" for name in "abcd"})
    client.crawl(root)
    links = "<b.csv> prov:wasGeneratedBy [ prov:used <a.csv> ] . [ prov:used <b.csv> ; prov:generated <c.csv> ] ."
    client.push(f"@base <{root.as_uri()}/> . {DECLARED} {links} <d.csv> prov:wasDerivedFrom <c.csv> .")
    assert [row["title"] for row in client.query("prov-sources", dataset="d.csv")] == ["a.csv", "b.csv", "c.csv"]


def test_sources_are_followed_through_qualified_relations(client, write, read_here):
    root = write({f"{name}.csv": f"{name}\n1\n" for name in "abcd"})
    client.crawl(root)
    links = """<b.csv> prov:wasGeneratedBy [ prov:qualifiedUsage [ prov:entity <a.csv> ] ] .
        <c.csv> prov:qualifiedGeneration [ prov:activity [ prov:used <b.csv> ] ] .
        <d.csv> prov:qualifiedDerivation [ prov:entity <c.csv> ] ."""
    client.push(f"@base <{root.as_uri()}/> . {DECLARED} {links}")
    assert [row["title"] for row in client.query("prov-sources", dataset="d.csv")] == ["a.csv", "b.csv", "c.csv"]


def test_a_plan_is_told_with_who_ran_it(lake):
    assert ("urn:x:clean", "urn:x:ada") in [(row["plan"], row["agent"]) for row in lake.query("prov-plans")]


def test_a_file_that_no_wrapper_reads_has_its_registered_media_type(client, write):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("ppt/presentation.xml", "<p/>")
    client.crawl(write({"talk.pptx": packed.getvalue(), "song.flac": b"fLaC\0\0\0\x22" + bytes(60)}), jobs=1)
    rows = client.query("SELECT ?type { [] dcat:distribution/dcat:mediaType ?type }")
    assert {re.split("[./]", row["type"])[-1] for row in rows} == {"presentation", "flac"}


def test_tables_without_a_single_registered_media_type_have_the_right_one(client, write):
    table, files = pa.table({"n": [1, 2]}), {"lines.jsonl": b'{"n": 1}\n{"n": 2}\n'}
    for name, opened in (("whole.arrow", pa.ipc.new_file), ("piped.arrow", pa.ipc.new_stream)):
        with opened(sink := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        files[name] = sink.getvalue()
    orc.write_table(table, sink := io.BytesIO())
    client.crawl(write(files | {"striped.orc": sink.getvalue()}), jobs=1)
    rows = client.query("SELECT ?path ?type { [] kg:path ?path ; dcat:distribution/dcat:mediaType ?type }")
    assert {row["path"]: row["type"].rpartition("/")[2] for row in rows} == {
        "lines.jsonl": "jsonl",
        "whole.arrow": "vnd.apache.arrow.file",
        "piped.arrow": "vnd.apache.arrow.stream",
        "striped.orc": "vnd.apache.orc",
    }
