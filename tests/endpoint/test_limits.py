"""Input past a limit is refused with its cause, by processes whose memory and processor time are capped."""

import gzip
import io
import json
import re
import resource
import zipfile

import httpx
import pytest

pytestmark = pytest.mark.slow
DEEP = 200_000
TURTLE, JSON, XML = ({"Content-Type": kind} for kind in ("text/turtle", "application/json", "application/rdf+xml"))
RDF = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:">{}</r:RDF>'
ENTITIES = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
KG = "@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . "
PROCESS = KG + '<urn:x:p> a kg:Process ; rdfs:label "p" ; kg:expression "{}" .'
EVENT = {"eventTime": "2024-01-01T00:00:00Z", "run": {"runId": "1"}, "job": {"namespace": "a", "name": "b"}}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))  # half of it for the untouched stacks of threads
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))


def refusals():
    """Yield a path, headers, a body, and what the refusal says."""
    yield "/api/push", TURTLE, b"#" * (65 << 20), "limit of 64 MB"
    yield "/api/push", TURTLE, "<urn:x:a> <urn:x:b> " + "[ <urn:x:b> " * DEEP, "limit of 64 levels"
    yield "/api/push", JSON, '{"urn:x:b":' * DEEP + "1" + "}" * DEEP, "limit of 64 levels"
    yield "/api/push", XML, RDF.format("<x:a><x:b>" * DEEP + "</x:b></x:a>" * DEEP), "limit of 64 levels"
    yield "/api/push", XML, f"<!DOCTYPE r [{ENTITIES}]>" + RDF.format("<x:a><x:b>&e12;</x:b></x:a>"), "entit"
    yield "/api/push", TURTLE, PROCESS.format("FL(" * 20_000), "more than 100 deep"
    yield "/api/push", TURTLE, PROCESS.format("x" * 200_000), "100,000 characters"
    yield "/api/push", TURTLE, KG + f"<s3://a/b> a kg:Dataset ; kg:versionCount {10**400} .", "kg:versionCount"
    gzipped = JSON | {"Content-Encoding": "gzip"}
    yield "/api/v1/lineage", gzipped, gzip.compress(b" " * (16 << 20)) * 400, "64 MiB"
    yield "/api/v1/lineage", JSON, "[" * DEEP, "nested too deeply"
    yield "/api/v1/lineage", JSON, json.dumps(EVENT | {"eventTime": "9999-12-31T23:59:59-14:00"}), "out of range"
    trace = '{"type": "lineage", "runId": "r", "_id": "1", "parameters": ' + '{"a":' * 100 + "1" + "}" * 101
    yield "/workflowexecutions/insert", JSON, trace, "40 levels"
    query = {"Content-Type": "application/sparql-query"}
    yield "/sparql", query, "SELECT * " + "{" * DEEP + "}" * DEEP, "nested too deeply"


def test_requests(command):
    command.options["preexec_fn"] = capped
    with command.start("serve", "--port", "0") as server:
        try:
            url = re.search(r"http://\S+\d", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
                for path, headers, body, cause in refusals():
                    reply = http.post(path, headers=headers, content=body)
                    assert reply.is_client_error and cause in reply.text, (cause, reply.text[:300])
                for arguments, cause in (
                    ({"q": "a" * 5000}, "4000"),
                    ({"q": "ab " * 99}, "64"),
                    ({"limit": 2**60}, "limit"),
                ):
                    reply = http.get("/api/search", params=arguments)
                    assert reply.status_code == 400 and cause in reply.text
                sql = {"sql": {"query": "SELECT " + "(" * 50_000 + "1" + ")" * 50_000}}
                reply = http.post("/api/v1/lineage", json=EVENT | {"job": EVENT["job"] | {"facets": sql}})
                assert reply.is_success and "nested" in reply.text
        finally:
            server.terminate()


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def test_files(command, write, client):
    nested = zipped("t.csv", "a\n1\n")
    for _ in range(5):
        nested = zipped("in.zip", nested)
    causes = {
        "deep.json": ("[" * DEEP + "]" * DEEP, "nested too deeply"),
        "deep.yaml": ("a: " + "[" * DEEP + "]" * DEEP, "nest"),
        "deep.xml": ("<a>" * DEEP + "1" + "</a>" * DEEP, "32 levels"),
        "entities.xml": (f"<!DOCTYPE r [{ENTITIES}]><r><a>&e12;</a></r>", "entit"),
        "nested.zip": (nested, "3 other archives"),
        "swelling.zip": (zipped("t.csv", b"0" * (100 << 20)), "200 times"),
    }
    root = write({"plain.csv": "a,b\n1,2\n"} | {name: content for name, (content, _) in causes.items()})

    command("crawl", root, preexec_fn=capped)

    assert client.show("plain.csv").rows == 1
    said = client.query("SELECT ?s ?text { ?s kg:assumption|kg:ambiguity|kg:readError ?text }")
    for name, (_, cause) in causes.items():
        assert [row for row in said if name in str(row["s"]) and cause in str(row["text"])], name
