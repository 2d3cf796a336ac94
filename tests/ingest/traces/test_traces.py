import json
import random

import pytest

import kg
from kg.model.errors import BadInput
from kg.services import Services
from kg.store.folder import StoreFolder

SEIS = "http://example.org/seis#"


def call(component, index, used=(), made=None, run="r", state=(), **more):
    derivations = [{"port": "input", "DerivedFromDatasetID": name} for name in used]
    derivations += [{"port": "_d4p_state", "DerivedFromDatasetID": name, "lookupterm": "kept"} for name in state]
    return {
        "type": "lineage",
        "runId": run,
        "iterationId": f"{component}{index}",
        "iterationIndex": index,
        "actedOnBehalfOf": component,
        "worker": "node",
        "pid": "7",
        "startTime": f"2030-01-01 00:00:{index:02}",
        "endTime": f"2030-01-01 00:00:{index:02}.5",
        "derivationIds": derivations,
        "streams": [{"port": "output", **made}] if made else [],
        **more,
    }


TRACE = [
    {
        "type": "workflow_run",
        "_id": "r",
        "workflowName": "Stack",
        "username": "analyst",
        "status": "active",
        "description": None,
        "ns": {"seis": SEIS},
        "source": {"Read": {"functionName": "read", "partOf": "prepare/load"}},
        "connections": [{"source": "Read", "target": "Sum"}],
    },
    call("Read", 1, ["/lake/a.csv"], {"id": "a", "content": [{"seis:rate": 10, "kg:size": "x"}]}, parameters={"f": 1}),
    call("Read", 2, ["/lake/b.csv"], {"id": "b", "content": [{"seis:rate": 99.5}]}, parameters={"f": 1}),
    call("Read", 3, ["a"], parameters={"f": 2, "password": "hush"}, errors="Gap in the data"),
    call("Sum", 4, ["b"], {"id": "held", "port": "_d4p_state"}, prov_cluster="seis:Stacker"),
    call("Sum", 5, ["a"], {"id": "sum-a", "location": "/lake/sum-a.csv", "s-prov:immediateAccess": True}),
    call("Sum", 5, [], {"id": "sum-b", "location": "/lake/sum-b.csv"}, state=["held"]),
    {"type": "workflow_run", "runId": "r", "endTime": "2030-01-01T00:01:00Z"},
    call("Plot", 9, ["sum-b"], {"id": "plot", "location": "/lake/plot.png"}, run="later"),
]


def column(client, query, name, **parameters):
    return sorted(row[name] for row in client.query(query, **parameters))


def graph(client):
    query = "SELECT ?s ?p ?o { GRAPH ?g { ?s ?p ?o } FILTER REGEX(STR(?g), 'pushed|extracted|inferred') }"
    return {tuple(map(str, row.values())) for row in client.query(query)}


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    with kg.connect(tmp_path_factory.mktemp("traced") / "store") as client:
        client._insert_traces(TRACE)
        yield client


@pytest.mark.parametrize("order", [TRACE[::-1], random.Random(1).sample(TRACE * 2, 2 * len(TRACE))])
def test_any_order_and_repetition_gives_the_same_valid_graph(traced, tmp_path, order):
    with kg.connect(tmp_path / "other") as client:
        for document in order:
            client._insert_traces([document])
        assert graph(client) == graph(traced)
    store = Services(StoreFolder(tmp_path / "other"))
    try:
        assert not list(store.validator.audit(store.view()))
    finally:
        store.close()


def test_a_batch_raises_one_event_for_a_run_and_a_repeat_none(traced):
    assert traced.push("\n".join(map(json.dumps, TRACE))).added == 0
    events = column(traced, "SELECT ?t { ?e kg:eventType ?t ; kg:subject ?s FILTER(STRSTARTS(STR(?s), 'urn')) }", "t")
    assert events == ["operation.completed", "operation.started", "transfer.requested"]


def test_a_change_of_parameters_is_recorded_without_credentials(traced):
    query = "SELECT (STR(?v) AS ?t) { ?i sprov:qualifiedChange/kg:parameterSet/kg:parameter/kg:value ?v }"
    assert column(traced, query, "t") == ["***", "2"]


def test_saved_queries_monitor_a_run_and_find_its_data(traced):
    assert column(traced, "workflow-runs", "status") == ["completed", "running"]
    progress = traced.query("workflow-progress", run="r")
    assert [(row["component"], row["invocations"], row["errors"]) for row in progress] == [
        ("Read", 3, 1),
        ("Sum", 2, 0),
    ]
    for term in ("seis:rate", SEIS + "rate"):
        assert column(traced, "workflow-data-in-range", "value", term=term, min=50, max=100) == [99.5]
    assert column(traced, "workflow-data-in-cluster", "component", cluster="seis:Stacker") == ["Sum"] * 3
    assert column(traced, "workflow-errors", "component", text="gap") == ["Read"]
    assert column(traced, "workflow-errors", "component", text="timeout") == []


def test_lineage_follows_derivations_from_file_to_file_and_run_to_run(traced):
    def files(dataset, direction):
        nodes = traced._transport.get("/api/lineage", dict, dataset=dataset, direction=direction, depth=20)["nodes"]
        return {node["iri"].rpartition("/")[2] for node in nodes if node["kind"] == "dataset"}

    assert files("/lake/plot.png", "up") - {"sum-b.csv"} == {"plot.png", "b.csv"}
    assert files("/lake/a.csv", "down") == {"a.csv", "sum-a.csv"}


def test_a_form_is_taken_and_the_run_is_read_back(serve):
    server = serve()
    assert server.post("/workflowexecutions/insert", data={"prov": json.dumps(TRACE)}).json()["documents"] == 9
    run = server.get("/api/workflow-run", params={"run": "r"}).json()
    assert [(each["name"], each["invocations"], each["failures"]) for each in run["components"]] == [
        ("Read", 3, 1),
        ("Sum", 2, 0),
    ]
    assert sorted(each["kind"] for each in run["derivations"]) == ["flow"] * 4 + ["state"]
    assert [{"seis:rate": ["99.5"]}] in [data["granules"] for data in run["data"]]
    assert server.get("/api/workflow-run", params={"run": "r", "limit": 1}).json()["truncated"]
    assert server.get("/api/workflow-run", params={"run": "none"}).status_code == 404


@pytest.mark.parametrize("fault", [{"runId": ""}, {"startTime": "soon"}, {"type": "other"}, {"streams": [{}]}])
def test_a_malformed_document_is_named_and_nothing_is_stored(traced, fault):
    with pytest.raises(BadInput, match="document 2"):
        traced._insert_traces([call("A", 1, run="new"), call("A", 2) | fault])
    assert "new" not in column(traced, "workflow-runs", "run")


def test_dispel4pys_own_spellings_are_understood(client):
    run = {"type": "workflow_run", "_id": "r", "prov:type": "seis:Prepare", "ns": {"seis": SEIS}, "sessionId": "s1"}
    step = call("Plot", 1, made={"id": "d", "location": "file://node/lake/a.png"})
    step["derivationIds"] = [{"port": "_d4p_state", "DerivedFromDatasetID": "k", "lookupterm": 0}]
    client._insert_traces([run, step])
    assert client.query(f'ASK {{ ?run kg:workflowType <{SEIS}Prepare> ; kg:facet/kg:value "s1" }}')
    assert client.query("ASK { ?data prov:atLocation <file:///lake/a.png> }")
    assert client.query('ASK { ?data sprov:stateLookupTerm "0" }')
