import re
from pathlib import Path

import pytest

import kg
from kg.rdf.vocabulary import PREFIXES

pytestmark = pytest.mark.slow
HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
DATA = """
<urn:d:t> a kg:Dataset ; rdfs:label "t" ; kg:structure kg:Structured .
<urn:d:u> a kg:Dataset ; rdfs:label "u" ; kg:structure kg:Structured .
<urn:d:docs> a kg:Dataset ; rdfs:label "docs" ; kg:structure kg:SemiStructured .
<urn:d:scans> a kg:Dataset ; rdfs:label "scans" ; kg:structure kg:Unstructured .
"""
LAKE = {"orders.csv": "id,amount\n1,2\n", "totals.csv": "id,total\n1,2\n", "events.jsonl": '{"id": 1, "a": {"b": 2}}\n'}


def process(text, link="expression", iri="urn:p", more=""):
    return f'{HEAD}<{iri}> a kg:OperationType ; kg:{link} """{text}""" {more} .'


def operators(client):
    return [step.operator for step in client.process("urn:p").steps]


def about_steps(client):
    return list(client.query('SELECT * { ?s ?p ?o FILTER(CONTAINS(STR(?s), "#step=") || ?p = kg:step) }'))


def column_links(client):
    rows = client.query("SELECT ?a ?b { ?x kg:upstreamColumn ?y . ?x rdfs:label ?a . ?y rdfs:label ?b }")
    return sorted((row["a"], row["b"]) for row in rows)


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with kg.connect(tmp_path_factory.mktemp("judge")) as client:
        client.push(HEAD + DATA)
        yield lambda document: client.push(document, dry_run=True)


@pytest.mark.parametrize(
    "text",
    [
        "CNSLD(FL(MERGE(scans, scans), 10%), anonymise)",
        "AGGR(CALC(JOIN((docs, docs), x), f), k, count(k))",
        "u <- JOIN((t, FL(FMT(scans, structured), x)), x)",
        "scans <- FMT(t, unstructured)",
        "JOIN((t, unheard_of), x)",
    ],
)
def test_what_figure_3_allows_is_accepted(judge, text):
    assert not judge(process(text)).warnings


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("AGGR(scans, k, count(k))", "unstructured data"),
        ("CALC(CNSLD(FL(scans, x), y), f)", "unstructured data"),
        ("JOIN((scans, scans), x)", "unstructured data"),
        ("AGGR(FL(FMT(t, unstructured), x), k)", "unstructured data"),
        ("JOIN((FL(t, x), docs), x)", "differ in structure"),
        ("MERGE(t, u, scans)", "differ in structure"),
        ("docs <- FL(t, x)", "only FMT"),
        ("docs <- FMT(t, unstructured)", "its output has another"),
    ],
)
def test_what_figure_3_forbids_is_refused(judge, text, fault):
    with pytest.raises(kg.Invalid, match=rf"(?s)\(1 violation\).*{fault}"):
        judge(process(text))


def test_the_declared_output_takes_the_last_result(judge):
    with pytest.raises(kg.Invalid, match="only FMT"):
        judge(process("FL(t, x)", more="; kg:output <urn:d:scans>"))


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ("_:a . _:a a kg:Step ; kg:operator kg:FL ; kg:input <urn:d:t>, <urn:d:u>", "several inputs"),
        (
            "_:a, _:b . _:a a kg:Step ; kg:operator kg:FL ; kg:input <urn:d:scans> . "
            "_:b a kg:Step ; kg:operator kg:CALC ; kg:input _:a",
            "unstructured data",
        ),
    ],
)
def test_steps_written_by_hand_are_judged_too(judge, steps, fault):
    with pytest.raises(kg.Invalid, match=fault):
        judge(f"{HEAD}<urn:p> a kg:OperationType ; kg:step {steps} .")


def test_sql_cannot_aggregate_unstructured_data(judge):
    with pytest.raises(kg.Invalid, match="unstructured data"):
        judge(process("SELECT COUNT(*) FROM scans", "sql"))


def test_steps_change_and_go_with_the_text_by_any_door(client):
    client.push(process("AGGR(FL(FMT(t, csv), x), k)") + DATA, name="p")
    assert operators(client) == ["FMT", "FL", "AGGR"]
    client.push(process("FL(FL(docs, x), y)"), name="p2")
    assert [step.structure for step in client.process("urn:p").steps] == ["semi-structured"] * 2
    client.update('DELETE WHERE { ?p kg:expression ?e } ; INSERT DATA { <urn:p> kg:sql "SELECT 1 + x FROM u" }')
    assert operators(client) == ["CALC"]
    assert [dataset.name for dataset in client.process("urn:p").inputs] == ["u"]
    client.update("DELETE WHERE { <urn:p> kg:sql ?sql }")
    assert not about_steps(client)
    assert not client.process("urn:p").inputs


def test_a_malformed_expression_stores_nothing_but_malformed_sql_is_kept(client):
    with pytest.raises(kg.BadInput, match=r"<urn:p> is malformed at line 1, column 7"):
        client.push(process("FL(a, (x"))
    assert client.processes().total == 0
    (warning,) = client.push(process("SELECT FROM FROM", "sql")).warnings
    assert "kept as text" in warning
    assert client.process("urn:p").code.sql == "SELECT FROM FROM"


def test_a_changed_structure_reaches_the_steps_that_follow(client):
    client.push(process("CALC(FL(t, x), f)") + DATA)
    client.push(HEAD + "<urn:d:t> kg:structure kg:SemiStructured .")
    assert {step.structure for step in client.process("urn:p").steps} == {"semi-structured"}
    with pytest.raises(kg.Invalid, match="unstructured data"):
        client.push(HEAD + "<urn:d:t> kg:structure kg:Unstructured .")


def test_column_lineage_lasts_while_any_process_gives_it(client, write):
    client.crawl(root := write(LAKE))
    client.push(process("INSERT INTO totals SELECT id, SUM(amount) FROM orders GROUP BY id", "sql"), name="one")
    client.push(process("INSERT INTO totals (id) SELECT id FROM orders", "sql", "urn:q"), name="two")
    assert column_links(client) == [("id", "id"), ("total", "amount")]
    for subject, predicate in (
        (f"{root.as_uri()}/totals.csv#column=total", "upstreamColumn"),
        ("urn:p#step=1", "operator"),
    ):
        assert "SUM(amount)" in str(client.why(subject, predicate=f"kg:{predicate}"))
    client.push("", name="one", retract=True)
    assert column_links(client) == [("id", "id")]
    client.push("", name="two", retract=True)
    assert not column_links(client)
    assert not about_steps(client)


def test_sql_reads_crawled_documents_as_a_table_but_the_algebra_must_say_so(client, write):
    root = write(LAKE)
    client.crawl(root)
    client.push(process("SELECT * FROM orders JOIN events USING (id)", "sql"))
    assert operators(client) == ["FMT", "JOIN"]
    with pytest.raises(kg.Invalid, match="differ in structure"):
        client.push(process("JOIN((orders, events), id)"))
    client.push(process("JOIN((orders, events), id)") + f"<{root.as_uri()}/events.jsonl> kg:structure kg:Structured .")
    assert operators(client) == ["JOIN"]


def test_a_name_is_looked_up_at_each_push_and_never_guessed(client, write):
    client.push(process("FL(orders, x)"))
    root = write({"a/orders.csv": "id\n1\n", "b/orders.csv": "id\n2\n"})
    client.crawl(root)
    assert "several datasets" in client.push(process("FL(orders, x)")).warnings[0]
    assert not client.process("urn:p").inputs
    assert not client.push(f"{HEAD}<urn:p> kg:input <{root.as_uri()}/b/orders.csv> .").warnings
    assert client.query('ASK { <urn:p#step=1> kg:input/kg:path "b/orders.csv" }')


def test_the_example_of_the_manual_is_accepted(client):
    page = (Path(__file__).parents[3] / "docs/lineage.md").read_text().partition("\n## Processes\n")[2]
    client.push(re.search(r"(?s)```turtle\n(.*?)```", page)[1])
    assert client.process("Totals by city").operators == ["AGGR", "JOIN"]


def test_a_node_sent_to_the_rest_api_gets_its_steps(serve):
    http = serve()
    node = {"type": "OperationType", "name": "Sample", "properties": {"expression": "FL(t, 10%)"}}
    http.post("/api/node", json=node).raise_for_status()
    assert http.get("/api/process", params={"process": "Sample"}).json()["operators"] == ["FL"]


def test_pushed_text_outranks_the_sql_that_runs_report(serve):
    http = serve()

    def report(run):
        job = {"namespace": "shop", "name": "totals", "facets": {"sql": {"query": "SELECT SUM(x) FROM t"}}}
        event = {
            "eventType": "COMPLETE",
            "eventTime": f"2030-01-0{run}T00:00:00Z",
            "run": {"runId": str(run)},
            "job": job,
        }
        http.post("/api/v1/lineage", json=event).raise_for_status()

    def found():
        (only,) = http.get("/api/processes").json()["results"]
        return only

    report(1)
    document = process("FL(FMT(t), x)", iri=found()["iri"])
    http.post("/api/push?name=p", content=document, headers={"Content-Type": "text/turtle"}).raise_for_status()
    report(2)
    assert found()["operators"] == ["FL", "FMT"]
    http.post("/api/push?name=p&retract=true").raise_for_status()
    assert found()["operators"] == ["AGGR"]


def test_the_sql_of_a_run_converts_documents_before_it_joins_them(serve):
    http, orders = serve(), "<s3://lake/orders> a kg:Dataset ; kg:structure kg:SemiStructured ."
    http.post("/api/push", content=HEAD + orders, headers={"Content-Type": "text/turtle"}).raise_for_status()
    job = {"namespace": "shop", "name": "j", "facets": {"sql": {"query": "SELECT * FROM orders JOIN t USING (id)"}}}
    event = {"eventType": "COMPLETE", "eventTime": "2030-01-01T00:00:00Z", "run": {"runId": "1"}, "job": job}
    http.post("/api/v1/lineage", json=event | {"inputs": [{"namespace": "s3://lake", "name": "orders"}]})
    assert http.get("/api/processes").json()["results"][0]["operators"] == ["FMT", "JOIN"]


def test_a_bare_select_fills_the_one_output_of_its_process(client, write, read_here):
    lake = write(LAKE)
    client.crawl(lake)
    output = f"; kg:output <{(lake / 'totals.csv').as_uri()}>"
    client.push(process("SELECT id, sum(amount) AS total FROM orders GROUP BY id", "sql", more=output))
    assert column_links(client) == [("id", "id"), ("total", "amount")]


def test_a_process_pushed_before_its_data_is_linked_by_the_crawl(client, write, read_here):
    client.push(process("INSERT INTO totals SELECT id, sum(amount) FROM ORDERS GROUP BY id", "sql"))
    client.push(process("AGGR(notes, k, count(k))", iri="urn:misfit"))
    client.crawl(write(LAKE | {"notes.txt": "Some words about the orders of this week.\n"}))
    assert [node.label for node in client.lineage("totals.csv").nodes] == ["totals.csv", "orders.csv"]
    assert column_links(client) == [("id", "id"), ("total", "amount")]
    assert not client.process("urn:misfit").inputs
