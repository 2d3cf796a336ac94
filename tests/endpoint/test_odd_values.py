"""Pushes valid but extreme literals and events, and then opens every page and route. None may give a 500.

`KG_SEEDS=20 pytest tests/endpoint/test_odd_values.py` tries more seeds than the suite does.
"""

import os
import re
from contextlib import closing
from random import Random
from typing import get_args
from urllib.parse import quote

import pytest
from pyoxigraph import Literal, NamedNode

import kg
from kg.endpoint.auth import LOCAL
from kg.endpoint.owner import Owner
from kg.endpoint.routes import ROUTES
from kg.endpoint.web import PAGES
from kg.explore.attention import Kind
from kg.rdf.ids import id_of
from kg.rdf.vocabulary import XSD
from kg.store.lock import StoreLock

pytestmark = pytest.mark.thorough
HUGE = "1" + "0" * 400
WHOLE = (HUGE, "9" * 5000, str(2**63), str(2**63 - 1), str(2**31), "0", "-1", f"-{HUGE}", "+007")
REAL = ("INF", "-INF", "NaN", "1e308", "-1e308", "5e-324", "-0.0", "1e999")
DECIMAL = (HUGE + ".5", "0." + "0" * 400 + "1", "-0.0", "1.0", ".5")
TIMES = (
    *("9999-12-31T23:59:59-14:00", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59.9999999Z", "0001-01-01T00:00:00Z"),
    *("12345-01-01T00:00:00Z", "-0044-03-15T12:00:00Z", "0000-01-01T00:00:00Z", "2024-01-01T24:00:00Z"),
    *("2024-02-29T10:00:00", "1969-12-31T23:59:59Z", "9998-12-31T23:59:59Z", "0002-01-01T00:00:00+14:00"),
)
TEXTS = (
    *(
        "",
        " ",
        "\x00",
        "\x1b[31m\r\n",
        "\uffff",
        "%",
        "%zz",
        "{",
        "[]",
        "{}",
        "null",
        "[[1]]",
        '{"a": null}',
        "[1e999]",
    ),
    *(
        "x" * 5000,
        "../..",
        "a/b#c?d",
        "\\",
        "'\"",
        "<script>",
        "NaN",
        "²",
        "1.0",
        "[" * 3000,
        "http://[",
        HUGE,
        TIMES[0],
    ),
)
ODD = {
    **dict.fromkeys(("integer", "nonNegativeInteger", "long", "int", "positiveInteger"), WHOLE),
    **dict.fromkeys(("double", "float"), REAL),
    **dict.fromkeys(("dateTime", "dateTimeStamp"), TIMES),
    "decimal": DECIMAL,
    "date": ("12345-01-01", "-0001-01-01", "9999-12-31-14:00", "0001-01-01+14:00", "2024-13-01"),
    "duration": ("P99999999999Y", "-PT0S", "PT" + HUGE + "S"),
    "boolean": ("1", "0"),
    "string": TEXTS,
}
NUMERIC = ("integer", "double", "decimal")
DESCRIBED = """INSERT DATA {
    <s3://pushed/t> a kg:Dataset ; kg:column <s3://pushed/t#column=id> ; kg:facet [ kg:key "weight" ; kg:value 3 ] ;
        rdfs:label "t" ; dct:description "Trees" ; dcat:keyword "forest" ;
        dct:modified "2024-01-01T00:00:00Z"^^xsd:dateTime .
    <s3://pushed/t#column=id> a kg:Attribute ; rdfs:label "id" ; kg:position 0 .
    <urn:x:run> a kg:Operation ; rdfs:label "run" ; kg:status "completed" ;
        kg:input <SOURCE> ; kg:output <s3://pushed/t> .
}"""
VALUES = """SELECT DISTINCT ?s ?p (DATATYPE(?o) AS ?type) { ?s a ?class ; ?p ?o FILTER isLiteral(?o) THINGS }"""
UNUSED = """SELECT DISTINCT ?s ?p ?type { ?p a owl:DatatypeProperty ;
    rdfs:domain/(owl:unionOf/rdf:rest*/rdf:first)? ?class .
    ?s a ?class OPTIONAL { ?p rdfs:range ?type } THINGS }"""
THINGS = 'FILTER (STRSTARTS(STR(?class), STR(kg:)) && !STRSTARTS(STR(?s), "https://w3id.org/") && ?class != kg:Event)'
SLOW_OR_ENDLESS = {"/api/events", "/static/<path:name>"}


class Lake:
    def __init__(self, app, client, random):
        self.app, self.client, self.random, self.failures, self.stored = app, client, random, {}, 0

    def send(self, method, path, **options):
        reply = self.app.test_client().open(path, method=method, environ_base={LOCAL: True}, **options)
        reply.get_data()
        if reply.status_code >= 500:
            self.failures.setdefault(f"{method} {path.split('/id/')[0]}", f"{options}"[:300] + reply.text[:200])
        return reply

    def rows(self, query):
        found = self.send("POST", "/sparql", data={"query": query.replace("THINGS", THINGS)}).json["results"]
        return sorted(tuple(sorted((key, term["value"]) for key, term in row.items())) for row in found["bindings"])

    def things(self, kind):
        return [row[0][1] for row in self.rows(f"SELECT DISTINCT ?s {{ ?s a {kind} }}")]

    def odd_literal(self, datatype):
        name = datatype.removeprefix(XSD.IRI)
        if name in NUMERIC and self.random.random() < 0.3:
            name = self.random.choice(NUMERIC)
        if name in ODD:
            return Literal(self.random.choice(ODD[name]), datatype=NamedNode(XSD.IRI + name))
        if name.endswith("JSON"):
            return Literal(self.random.choice(TEXTS), datatype=NamedNode(datatype))
        return self.odd_literal(XSD.IRI + self.random.choice(list(ODD)))

    def push_odd_literals(self, count):
        """Give each property an odd value, on things that have it or may have it."""
        places = {}
        for row in map(dict, self.rows(VALUES) + self.rows(UNUSED)):
            places.setdefault(row["p"], []).append(row)
        for predicate in self.random.choices(sorted(places), k=count):
            row = self.random.choice(places[predicate])
            fact, value = f"<{row['s']}> <{predicate}>", self.odd_literal(row.get("type", ""))
            reply = self.send("POST", "/api/push", data=f"{fact} {value} .", content_type="text/turtle")
            if reply.status_code >= 400:
                update = f"DELETE WHERE {{ {fact} ?old }} ; INSERT DATA {{ {fact} {value} }}"
                reply = self.send("POST", "/sparql", data={"update": update})
            self.stored += reply.status_code < 300

    def odd(self, value, share):
        """Replace some of the leaves of a JSON document."""
        if isinstance(value, dict):
            return {key: self.odd(each, share) for key, each in value.items()}
        if isinstance(value, list):
            return [self.odd(each, share) for each in value]
        if self.random.random() >= share:
            return value
        if isinstance(value, str):
            return self.random.choice(TIMES if re.match(r"\d{4}-", value) else (*TEXTS, "\ud800"))
        return self.random.choice((10**400, 2**63, -1, 0, 1e308, -1e308, float("inf"), float("nan"), 0.5, None, "7"))

    def open_everything(self, most):
        sample = lambda things: self.random.sample(things, min(most, len(things)))  # noqa: E731
        datasets = sample(self.things("kg:Dataset"))
        runs, processes = sample(self.things("kg:Operation")), sample(self.things("kg:Process"))
        for route in (*ROUTES, *PAGES):
            if route.method != "GET" or route.path in SLOW_OR_ENDLESS:
                continue
            names = [each.name for each in route.parameters]
            subjects = {"/run": runs, "/api/workflow-run": ["flow"], "/process": processes}.get(route.path, datasets)
            about_one = set(names) & {"dataset", "iri", "subject", "version", "node", "id", "node_id", "process", "run"}
            for subject in subjects if about_one else datasets[:1]:
                plain = {
                    **dict.fromkeys(("dataset", "iri", "subject", "version", "run", "root"), subject),
                    **dict.fromkeys(("node", "id", "node_id"), id_of(NamedNode(subject)) if ":" in subject else ""),
                    "to": datasets[0],
                    "process": (processes or [""])[0],
                    "step": "3",
                    "by": "tag",
                    "value": "forest",
                    "name": "id",
                    "format": "dot",
                }
                given = {each.name: plain.get(each.name, "forest") for each in route.parameters if each.required}
                given |= {name: plain[name] for name in ("dataset", "iri") if name in names}
                for more in VARIANTS.get(route.path, [{}]):
                    self.get(route.path, given | more)
            for name in names:
                self.get(route.path, given | {name: self.random.choice(TEXTS + TIMES + WHOLE + REAL)})
        for saved in self.client.queries():
            arguments = {each.name: datasets[0] for each in saved.parameters if each.default is None}
            self.get(f"/api/queries/{saved.name}/results", arguments)
        self.get("/api/events", {})

    def get(self, path, arguments):
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda found: quote(arguments.pop(found[1], "x")), path)
        self.send("GET", path, query_string=arguments)


VARIANTS = {
    "/dataset": [{"tab": tab} for tab in ("overview", "health", "related", "versions", "partitions")],
    "/lineage": [{}, {"grain": "versions"}, {"column": "id"}, {"as_of": "2024-06-01"}],
    "/api/lineage": [{"direction": "up"}, {"direction": "down", "as_of": "2024-06-01"}],
    "/api/lineage/export": [{"format": name} for name in ("dot", "prov-json", "prov-n", "prov-xml", "ttl")],
    "/attention": [{"kind": kind} for kind in get_args(Kind)],
    "/impact": [{}, {"column": "id"}],
    "/search": [{"q": q} for q in ("", "id", "rows>1", "modified>2020-01-01", "weight>1")],
    "/api/search": [{"q": q} for q in ("", "id", "size>1", "forest")],
    "/admin": [{"tab": tab} for tab in ("catalogs", "tokens", "triggers")],
    "/api/export": [{}, {"format": "dcat"}],
    "/api/groups": [{"by": by} for by in ("tag", "dct:modified", "kg:rowCount")],
}


def writes(root, number):
    """One body for each route that takes runs or records as JSON."""
    time, source = f"2024-03-0{number % 9 + 1}T10:00:00Z", {"namespace": "file", "name": f"{root}/people.csv"}
    counts = {"rowCount": 5, "size": 50, "bytes": 50, "fileCount": 1}
    metrics = counts | {"columnMetrics": {"id": {"nullCount": 1, "distinctCount": 4, "min": 1.5, "max": 9.5}}}
    assertions = {"assertions": [{"assertion": "not_null", "success": False, "column": "id"}]}
    fields = {"fields": {"id": {"inputFields": [source | {"field": "id"}]}}}
    made = {
        "schema": {"fields": [{"name": "id", "type": "int"}]},
        "columnLineage": fields,
        "version": {"datasetVersion": "3"},
    }
    event = {
        "eventType": "COMPLETE",
        "eventTime": time,
        "producer": "https://tools.example/loader",
        "run": {"runId": f"run-{number}", "facets": {"nominalTime": {"nominalStartTime": time}}},
        "job": {"namespace": "jobs", "name": "load", "facets": {"sql": {"query": "SELECT id FROM people"}}},
        "inputs": [source | {"inputFacets": {"dataQualityMetrics": metrics, "dataQualityAssertions": assertions}}],
        "outputs": [
            {"namespace": "s3://made", "name": "t", "facets": made, "outputFacets": {"outputStatistics": counts}}
        ],
    }
    stream = {
        "id": f"data-{number}",
        "location": f"{root}/out.csv",
        "content": {"peak": 1.5},
        "size": 7,
        "format": "csv",
    }
    trace = {"type": "lineage", "runId": "flow", "_id": str(number), "name": "step", "startTime": time, "endTime": time}
    trace |= {"parameters": {"rate": 0.5}, "streams": [stream], "derivationIds": [{"DerivedFromDatasetID": "data-0"}]}
    record = {
        "location": "s3://registered/t",
        "rows": 5,
        "size": 50,
        "columns": [{"name": "id"}],
        "facets": {"weight": "2"},
    }
    operation = {
        "operation_type": "copy",
        "agent": "copier",
        "outputs": ["s3://made/t"],
        "started": time,
        "ended": time,
    }
    return {
        "/api/v1/lineage": event,
        "/workflowexecutions/insert": trace,
        "/api/data": record | {"expires": time},
        "/api/metadata/operation": operation,
        "/api/tag": {
            "dataset": "s3://made/t",
            "keywords": ["forest"],
            "facets": {"weight": "2"},
            "description": "Made",
        },
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("KG_SEEDS", "1"))))
def test_no_value_gives_a_500(seed, folder, write, read_here, caplog):
    people = "id,born\n" + "".join(f"{n},1990-01-{n + 1:02}\n" for n in range(25))
    days = {f"visits/day=2024-01-0{day}/part.csv": "id,minutes\n1,2.5\n2,4\n" for day in (1, 2)}
    root = write({"people.csv": people, "staff.csv": people + "77,\n", "notes.txt": "Trees of the north.", **days})
    with closing(Owner(folder, StoreLock(folder).claim_ownership())) as owner, kg.connect(folder.path) as client:
        client.crawl(root)
        client.update(DESCRIBED.replace("SOURCE", (root / "people.csv").as_uri()))
        lake = Lake(owner.app, client, Random(seed))
        for path, body in writes(root, 0).items():
            assert (reply := lake.send("POST", path, json=body)).status_code < 300, reply.text
        for number in range(1, 9):
            for path, body in writes(root, number).items():
                lake.send("POST", path, json=lake.odd(body, 0.15))
        lake.push_odd_literals(200)
        write({"people.csv": people + "30,1991-01-01\n"})
        client.crawl(root)
        lake.open_everything(4)

    assert lake.failures == {}
    assert not [record.message for record in caplog.records if record.exc_info]
    assert lake.stored > 40
