"""Where things with no location live, and what a writer of one Catalog may change."""

import json

import pytest
from pyoxigraph import NamedNode

from kg.api.catalogs import CatalogChange
from kg.api.events import EventFilter
from kg.api.filters import parse_search
from kg.events.reading import read_events
from kg.explore.advice.fitness import fitness
from kg.explore.advice.history import resources
from kg.explore.search.hits import find
from kg.ingest.catalogs import create_catalog
from kg.ingest.openlineage.events import parse_events
from kg.ingest.openlineage.runs import commit_events
from kg.ingest.rdf.documents import parse_document
from kg.ingest.rdf.pushed import pushed_change, retraction
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.errors import Forbidden, NotFound
from kg.rdf.vocabulary import KG, PREFIXES

pytestmark = pytest.mark.slow
SALES, HR, REST = (
    Caller(name, reads=frozenset([name]), writes=frozenset([name])) for name in ("sales", "hr", "default")
)
CO_PARENTS = "coParent> <s3:"
BOTH = Caller("both", reads=SALES.reads | HR.reads)
ORDERS, PAY = "<s3://lake/sales/orders>", "<s3://lake/hr/pay>"


def make_catalogs(store):
    for name in ("sales", "hr"):
        create_catalog(store.writer, store.state.tokens, SYSTEM_CALLER, name, CatalogChange([f"s3://lake/{name}"]))


@pytest.fixture
def shared(store):
    make_catalogs(store)
    return store


def push(store, caller, text, name=""):
    prefixes = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())
    quads = parse_document(
        (prefixes + text).encode(), "application/trig", name=None, base=None, settings=store.settings()
    ).quads
    return store.writer.commit(caller, lambda view: pushed_change(view, quads, [], name))


def report(store, caller, inputs=(), outputs=(), sql=None, job="nightly", facets=None):
    def named(path):
        return {"namespace": "s3://lake", "name": path, "facets": facets}

    event = {
        "eventTime": "2001-01-01T00:00:00Z",
        "eventType": "COMPLETE" if outputs else "START",
        "producer": "https://tools.example/scheduler",
        "run": {"runId": "1", "facets": {"nominalTime": {"nominalStartTime": "run-detail"}}},
        "job": {"namespace": "jobs", "name": job, "facets": {"sql": {"query": sql}} if sql else {}},
        "inputs": list(map(named, inputs)),
        "outputs": list(map(named, outputs)),
    }
    return commit_events(store.writer, caller, parse_events(json.dumps(event).encode()))


def seen(store, caller):
    return "\n".join(str(quad) for quad in store.view(caller).quads(None) if "urn:" in str(quad) or "s3:" in str(quad))


def who_sees(store, word):
    return [caller.name for caller in (SALES, HR, REST) if word in seen(store, caller)]


def test_an_operation_moves_to_the_catalog_of_its_first_output(shared):
    report(shared, SYSTEM_CALLER, sql="SELECT bonus FROM orders WHERE bonus > 1")
    assert who_sees(shared, "bonus") == ["default"]
    report(shared, SYSTEM_CALLER, ["sales/orders"], ["hr/pay"])
    report(shared, SYSTEM_CALLER, [], ["elsewhere/copy"])
    assert [who_sees(shared, word) for word in ("bonus", "nightly", "run-detail", "scheduler")] == [["hr"]] * 4


def test_search_follows_an_operation_that_moves(shared):
    def finders(word):
        return [
            each.name
            for each in (SALES, HR, REST)
            if find(shared.view(each), shared.indexes, parse_search(word), 10, 0, False).total
        ]

    report(shared, SYSTEM_CALLER, ["sales/orders"])
    assert (finders("nightly"), finders("scheduler")) == (["sales"], ["sales"])
    report(shared, SYSTEM_CALLER, [], ["hr/pay"])
    assert (finders("nightly"), finders("scheduler")) == (["hr"], ["hr"])
    assert not shared.indexes.text.check(shared.view())


def test_the_properties_of_a_relationship_live_with_its_source(shared):
    push(shared, SYSTEM_CALLER, f'<urn:x:s> a rdf:Statement ; rdf:subject {PAY} ; rdfs:comment "disputed" .')
    assert who_sees(shared, "disputed") == ["hr"]


def test_the_first_output_is_the_first_in_the_event(shared):
    report(shared, SYSTEM_CALLER, ["hr/staff"], job="waiting")
    report(shared, SYSTEM_CALLER, [], ["sales/orders", "hr/pay"])
    assert (who_sees(shared, "waiting"), who_sees(shared, "nightly")) == (["hr"], ["sales"])


def test_runs_from_before_any_catalog_follow_their_outputs(store):
    report(store, SYSTEM_CALLER, ["sales/orders"], ["hr/pay"], "SELECT bonus FROM orders")
    make_catalogs(store)
    report(store, SYSTEM_CALLER, [], ["elsewhere/copy"])
    assert [who_sees(store, word) for word in ("nightly", "SELECT bonus", "scheduler")] == [["hr"]] * 3


def test_a_pushed_run_takes_its_type_and_steps_along(shared):
    run = f"<urn:x:run> a kg:Operation ; kg:input {ORDERS} ; kg:output {PAY} ; kg:operationType <urn:x:kind> ."
    push(shared, HR, f'{run} <urn:x:kind> a kg:OperationType ; rdfs:label "k" ; kg:sql "SELECT a FROM t WHERE a > 1" .')
    assert who_sees(shared, "urn:x:") == ["hr"]


def test_lineage_from_an_unreadable_input_is_kept_and_reveals_nothing(shared):
    report(shared, HR, [], ["hr/pay"], job="payroll", facets={"schema": {"fields": [{"name": "salary"}]}})
    documentation = {"documentation": {"description": "overwritten"}}
    receipt = report(
        shared, SALES, ["hr/pay"], ["sales/orders"], "INSERT INTO orders SELECT * FROM pay", facets=documentation
    )
    assert "left out" in receipt.warnings[0]
    assert shared.view().has(NamedNode(ORDERS[1:-1]), KG.upstream, NamedNode(PAY[1:-1]))
    words = ("salary", "hr/pay", "overwritten", "scheduler")
    assert [who_sees(shared, word) for word in words] == [["hr"], ["hr"], ["sales"], ["sales", "hr"]]


def test_a_writer_cannot_report_for_another_catalog(shared):
    report(shared, HR, job="payroll")
    before = seen(shared, SYSTEM_CALLER)
    for event in ({"outputs": ["sales/a", "hr/pay"]}, {"outputs": ["sales/a"], "job": "payroll"}, {"outputs": ["x/y"]}):
        with pytest.raises(Forbidden):
            report(shared, SALES, **event)
    assert seen(shared, SYSTEM_CALLER) == before


def test_a_write_is_checked_against_all_that_it_changes(shared):
    push(shared, HR, '<urn:x:policy> rdfs:label "theirs" . <urn:x:theirs> { <urn:x:policy> <urn:x:p> 1 }')
    push(shared, SYSTEM_CALLER, f'{PAY} a kg:Dataset ; rdfs:label "pay" .')
    before = seen(shared, SYSTEM_CALLER)
    for text in (
        f'{PAY} rdfs:label "pay" .',
        f'<urn:x:own> {{ {PAY} dcat:keyword "x" }}',
        f'<urn:x:theirs> {{ {ORDERS} dcat:keyword "x" }}',
        '<urn:x:policy> dcat:keyword "x" .',
        f"<urn:x:policy> a kg:Operation ; kg:output {ORDERS} .",
        f"{PAY} a kg:Operation ; kg:output {ORDERS} .",
        f"<s3://lake/not/crawled/yet> a kg:Operation ; kg:output {ORDERS} .",
        f"<urn:x:run> a kg:Operation ; kg:output {ORDERS}, {PAY} .",
        f"<urn:x:run> a kg:Operation ; kg:output {ORDERS} ; kg:operationType <urn:x:policy> .",
        f"{ORDERS} owl:sameAs {PAY} .",
        f"{ORDERS} kg:catalog <urn:kg:catalog:hr> .",
        '<urn:kg:catalog:sales> rdfs:label "renamed" .',
        "<urn:x:p> rdfs:subPropertyOf rdfs:label .",
        '<urn:x:kind> a kg:Domain ; rdfs:label "mine" .',
        '<urn:kg:project:p> a kg:Project ; rdfs:label "another name" .',
    ):
        with pytest.raises(Forbidden):
            push(shared, SALES, text)
    assert seen(shared, SYSTEM_CALLER) == before


def test_new_entities_and_graphs_belong_to_their_writers_catalog(shared):
    push(
        shared, HR, '<urn:x:policy> rdfs:label "leave" ; <urn:x:p> [ <urn:x:q> "rule" ] . <urn:x:g> { [] <urn:x:p> 1 }'
    )
    assert who_sees(shared, "urn:x:") == ["hr"]
    push(shared, SYSTEM_CALLER, "<urn:y:g> { <urn:y:a> <urn:y:p> 1 } <s3://lake/sales/g> { <urn:z:a> <urn:z:p> 1 }")
    assert (who_sees(shared, "urn:y:"), who_sees(shared, "urn:z:")) == (["default"], ["sales"])


def test_a_name_shows_only_while_a_catalog_uses_it(shared):
    use = "a kg:Dataset ; rdfs:label 'd' ; kg:project <urn:kg:project:merger> ."
    push(shared, HR, f"{PAY} {use} <urn:kg:project:merger> a kg:Project ; rdfs:label 'merger' .")
    assert who_sees(shared, "merger") == ["hr"]
    push(shared, SALES, f"{ORDERS} {use}", "note")
    assert who_sees(shared, '"merger"') == ["sales", "hr"]
    shared.writer.commit(SALES, lambda view: retraction(view, "note", None))
    assert who_sees(shared, "merger") == ["hr"]


def test_a_writer_retracts_only_their_own_documents(shared):
    colleague = Caller("colleague", reads=SALES.reads, writes=SALES.writes)
    push(shared, SALES, f'{ORDERS} dcat:keyword "kept" .', "notes.ttl")
    with pytest.raises(NotFound):
        shared.writer.commit(colleague, lambda view: retraction(view, "notes.ttl", None))
    assert "kept" in seen(shared, SALES)
    assert shared.writer.commit(SALES, lambda view: retraction(view, "notes.ttl", None)).removed == 1


def test_a_write_is_attributed_to_its_user(shared):
    push(shared, SALES, f'{ORDERS} dcat:keyword "x" .')
    assert shared.view(SALES).select('SELECT * { ?event kg:commit/dct:creator "sales" }')


def test_a_public_catalog_is_read_by_anyone_and_written_by_no_stranger(serve, client):
    http = serve()
    for name in ("sales", "hr"):
        client.create_catalog(name, f"s3://lake/{name}", public=name == "sales")
    client.update(f'INSERT DATA {{ {ORDERS} dcat:keyword "shown" . {PAY} dcat:keyword "withheld" }}')
    member = {"Authorization": f"Bearer {client.create_token('member', read='hr')}"}
    query = {"query": "SELECT * { ?s dcat:keyword ?k }"}
    answers = (http.get("/sparql", params=query, headers=headers).text for headers in ({}, member))
    assert [("shown" in text, "withheld" in text) for text in answers] == [(True, False), (True, True)]
    assert http.post("/sparql", data={"update": f"INSERT DATA {{ {ORDERS} dcat:keyword 'x' }}"}).status_code == 401
    client.change_catalog("sales", public=False)
    assert http.get("/sparql", params=query).status_code == 401


def test_co_parents_are_as_hidden_as_every_run_that_read_them(shared):
    inputs = ["sales/orders", "sales/returns"]
    report(shared, SYSTEM_CALLER, inputs, job="audit")
    report(shared, SYSTEM_CALLER, [], ["hr/pay"], job="audit")
    assert shared.view().has(None, KG.coParent) and who_sees(shared, CO_PARENTS) == []
    assert CO_PARENTS in seen(shared, BOTH)
    run = "<urn:x:run> a kg:Operation ; kg:input <s3://lake/sales/orders>, <s3://lake/sales/returns> ; kg:output"
    push(shared, SALES, f"{run} <s3://lake/sales/net> .", "own")
    assert who_sees(shared, CO_PARENTS) == ["sales"]
    shared.writer.commit(SALES, lambda view: retraction(view, "own", None))
    assert who_sees(shared, CO_PARENTS) == [] and not shared.indexes.text.check(shared.view())


def test_co_parents_from_before_any_catalog_are_hidden_with_their_run(store):
    report(store, SYSTEM_CALLER, ["sales/orders", "sales/returns"], ["hr/pay"])
    make_catalogs(store)
    assert who_sees(store, CO_PARENTS) == [] and CO_PARENTS in seen(store, BOTH)


def test_advice_and_events_tell_nothing_of_a_hidden_input(shared):
    agency = "<s3://lake/hr/agency>"
    push(shared, HR, f'{agency} a kg:Source ; rdfs:label "agency" ; kg:trust 0.1 .')
    push(shared, HR, f"<urn:x:load> a kg:Operation ; kg:readsFrom {agency} ; kg:output {PAY} .")
    push(shared, SALES, f"<urn:x:run> a kg:Operation ; kg:input {PAY} ; kg:output {ORDERS} .")
    orders, view = NamedNode(ORDERS[1:-1]), shared.view(SALES)
    assert "agency" in str(fitness(shared.view(), orders, None, None, None))
    told = str(
        (fitness(view, orders, None, None, None), read_events(view, shared.log, None, 100, EventFilter()).results)
    )
    assert "sales/orders" in told and "agency" not in told and "lake/hr" not in told and "catalog:hr" not in told


def test_a_hidden_source_does_not_pass_a_minimum_of_trust(shared):
    push(shared, HR, f"<s3://lake/hr/agency> a kg:Source ; kg:trust 0.1 . {PAY} kg:upstream <s3://lake/hr/agency> .")
    push(shared, SALES, "<s3://lake/sales/till> a kg:Source ; kg:trust 0.9 .")
    push(shared, SALES, f"<urn:x:a> a kg:Operation ; kg:input <s3://lake/sales/till> ; kg:output {ORDERS} .")
    assert fitness(shared.view(SALES), NamedNode(ORDERS[1:-1]), 0.8, None, None).fit
    push(shared, SALES, f"<urn:x:b> a kg:Operation ; kg:input <s3://lake/sales/till>, {PAY} ; kg:output {ORDERS} .")
    told = fitness(shared.view(SALES), NamedNode(ORDERS[1:-1]), 0.8, None, None)
    assert not told.fit and "outside your Catalogs" in str(told) and "lake/hr" not in str(told)


def test_a_run_with_a_hidden_input_is_not_scaled_by_the_rest(shared):
    for caller, folder in ((SALES, "sales"), (HR, "hr")):
        push(shared, caller, f"<s3://lake/{folder}/part> a kg:Object ; kg:size 100 .")
    for number in range(3):
        run = f"""<urn:x:{number}> a kg:Operation ; kg:operationType <urn:x:job> ; kg:peakMemory 1000 ;
            kg:readsFrom <s3://lake/sales/part>, <s3://lake/hr/part> ; kg:output {ORDERS} ."""
        push(shared, SALES, f'{run} <urn:x:job> a kg:OperationType ; rdfs:label "job" .')
    whole, part = (resources(shared.view(each), NamedNode("urn:x:job"), [], 200).memory_bytes for each in (BOTH, SALES))
    assert (whole.expected, whole.scaled, part.expected, part.scaled) == (1000, True, 1000, False)
