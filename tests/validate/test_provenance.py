"""Impossible provenance is refused, found where it is stored, and kept from making cycles in reports."""

import json
from itertools import permutations

import pytest

import kg
from kg.validate import validator

HEAD = """PREFIX kg: <https://w3id.org/lake-kg#> PREFIX prov: <http://www.w3.org/ns/prov#> PREFIX : <urn:t:>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
"""
OBJECTS = ":d a kg:Dataset . " + "".join(f":{o} a kg:Object ; prov:specializationOf :d . " for o in "xy")
RUNS = OBJECTS + ":r a kg:Operation . :s a kg:Operation . "
CYCLIC = "ASK { ?o prov:wasDerivedFrom+ ?o FILTER NOT EXISTS { ?o a kg:Dataset } }"


def at(clock, zone="Z"):
    return f'"2031-05-01T{clock}{zone}"^^xsd:dateTime'


NINE, TEN = at("09:00:00"), at("10:00:00")
IMPOSSIBLE = [
    ("both an entity", ":d a kg:Dataset .", ":d a prov:Activity ."),
    ("both an entity", ":r prov:used :x .", ":x prov:used :y ."),
    ("both an entity", ":Job rdfs:subClassOf kg:Operation . :x a prov:Plan .", ":x a :Job ."),
    ("both an entity", ":e a prov:Entity . :a a prov:Activity .", ":e owl:sameAs :a ."),
    ("both an entity", ":e a prov:Entity . :m owl:sameAs :e, :a .", ":a prov:used :y ."),
    (
        "before it starts",
        ':r prov:startedAtTime "2031-05-03"^^xsd:date .',
        ':r prov:endedAtTime "2031-05-01Z"^^xsd:date .',
    ),
    ("before it starts", ':r prov:startedAtTime "2031-05-01T10:00:00" .', ':r prov:endedAtTime "2031-05-01 09:00" .'),
    ("not generated", ':r prov:used :x ; prov:endedAtTime "2031-04-01" .', f":x prov:generatedAtTime {TEN} ."),
    ("before it starts", f":r prov:startedAtTime {TEN} .", f":r prov:endedAtTime {NINE} ."),
    ("before it starts", f":r prov:startedAtTime {TEN} .", f":r prov:endedAtTime {at('11:00:00', '+02:00')} ."),
    ("not generated before", f":r prov:used :x ; prov:endedAtTime {NINE} .", f":x prov:generatedAtTime {TEN} ."),
    (
        "not generated",
        f":r prov:used :x ; prov:endedAtTime {NINE} . :s prov:generated :x .",
        f":s prov:startedAtTime {TEN} .",
    ),
    (
        "not generated",
        f"{RUNS} :r prov:endedAtTime {NINE} . :s kg:writesTo :x ; prov:startedAtTime {TEN} .",
        ":r kg:readsFrom :x .",
    ),
    (
        "not generated",
        f":r prov:qualifiedUsage :u . :u prov:entity :x . :x prov:generatedAtTime {TEN} .",
        f":u prov:atTime {NINE} .",
    ),
    (
        "not generated",
        f":x prov:generatedAtTime {TEN} . :y prov:generatedAtTime {NINE} .",
        ":y prov:wasDerivedFrom :x .",
    ),
    ("from itself", f"{RUNS} :r kg:readsFrom :x ; kg:writesTo :y .", ":s kg:readsFrom :y ; kg:writesTo :x ."),
    ("from itself", f"{RUNS} :r prov:used :x . :y prov:wasGeneratedBy :r .", ":s prov:used :y ; prov:generated :x ."),
    ("from itself", f"{RUNS} :r kg:readsFrom :x ; kg:writesTo :x, :y .", ":r kg:readsFrom :y ."),
    ("from itself", f"{OBJECTS} :y kg:isVersionOf :x .", ":x prov:qualifiedDerivation [ prov:entity :y ] ."),
    ("from itself", ":x prov:wasDerivedFrom :y . :y prov:wasQuotedFrom :z .", ":z prov:wasRevisionOf :x ."),
    ("from itself", ":from rdfs:subPropertyOf prov:wasDerivedFrom .", ":x :from :x ."),
]
ORDINARY = [
    f':r prov:startedAtTime {at("23:00:00")} ; prov:endedAtTime "2031-05-01Z"^^xsd:date .',
    ':r prov:startedAtTime "2031-05-01T23:00:00" ; prov:endedAtTime "2031-05-01", "last week", "2031-13-01" .',
    ":e a prov:Entity ; owl:sameAs :f . :f a prov:Plan . :a a prov:Activity ; owl:sameAs :b ; prov:used :f .",
    f":r prov:startedAtTime {at('10:00:59')} ; prov:endedAtTime {TEN} .",
    f":r prov:startedAtTime {at('10:00:00', '+02:00')} ; prov:endedAtTime {NINE} .",
    f":r prov:startedAtTime {at('10:00:00', '')} ; prov:endedAtTime {NINE} .",
    f":r prov:used :x ; prov:endedAtTime {TEN} . :x prov:generatedAtTime {at('10:00:30')} .",
    f":r prov:used :x ; prov:startedAtTime {NINE} . :x prov:generatedAtTime {TEN} .",
    f":r prov:used :x ; prov:endedAtTime {NINE} . :s prov:used :x ; prov:generated :x ; prov:startedAtTime {TEN} .",
    f":d a kg:Dataset . :r prov:used :d ; prov:endedAtTime {NINE} . :s prov:generated :d ; prov:startedAtTime {TEN} .",
    ":d a kg:Dataset ; prov:wasDerivedFrom :e . :e a kg:Dataset ; prov:wasDerivedFrom :d .",
    ":r a kg:Operation ; kg:input :d ; kg:output :d, :e . :s a kg:Operation ; kg:input :e ; kg:output :d .",
    f"{RUNS} :r kg:readsFrom :x ; kg:writesTo :x, :y .",
    ":r prov:used :x ; prov:generated :y . :s prov:used :y ; prov:generated :x . :x a prov:Agent .",
]


def own(text, number):
    """Give a case its own nodes, so that one store serves all."""
    return HEAD.replace("urn:t:", f"urn:t{number}:") + text


def faults(client):
    return [result.message for result in client.check().results if result.severity == "Violation"]


def test_the_impossible_is_refused_in_one_document_or_two_and_by_update(client):
    for number, (reason, first, second) in enumerate(IMPOSSIBLE):
        with pytest.raises(kg.Invalid, match=reason):
            client.push(own(first + second, number))
        client.push(own(first, number))
        with pytest.raises(kg.Invalid, match=reason):
            client.push(own(second, number), graph="urn:t:graph")
        with pytest.raises(kg.Invalid, match=reason):
            client.update(own(f"INSERT DATA {{ {second} }}", number))
    assert faults(client) == []


def test_the_ordinary_is_taken(client):
    for number, text in enumerate(ORDINARY):
        client.push(own(text, number))
    assert faults(client) == []
    assert not client.query(CYCLIC)


def test_a_replacement_may_turn_a_derivation_round(client):
    client.push(HEAD + RUNS + ":r kg:readsFrom :x ; kg:writesTo :y .", name="run")
    client.push(HEAD + RUNS + ":r kg:readsFrom :y ; kg:writesTo :x .", name="run", replace=True)
    assert client.query(HEAD + "ASK { :x prov:wasDerivedFrom :y }")


def test_stored_faults_are_found_and_block_nothing(client, monkeypatch):
    with monkeypatch.context() as unchecked:
        unchecked.setattr(validator, "new_faults", lambda *_, **__: ())
        for number, (_, first, second) in enumerate(IMPOSSIBLE):
            client.push(own(first + second, number))
    found = [(result.focus, result.message) for result in client.check().results]
    for number, (reason, _, _) in enumerate(IMPOSSIBLE):
        assert any(f"urn:t{number}:" in focus and reason in message for focus, message in found), number
        client.push(
            own(':x rdfs:comment "Seen" . :new prov:wasDerivedFrom :x . :r prov:wasAssociatedWith :me .', number)
        )


def event(run, kind, clock, inputs=(), outputs=(), sql=None):
    return {
        "eventType": kind,
        "eventTime": f"2031-05-01T{clock}Z",
        "run": {"runId": run},
        "job": {"namespace": "works", "name": run, "facets": sql and {"sql": {"query": sql}}},
        "inputs": [{"namespace": "mysql://db:3306", "name": f"shop.{name}"} for name in inputs],
        "outputs": [{"namespace": "mysql://db:3306", "name": f"shop.{name}"} for name in outputs],
    }


@pytest.fixture
def report(client, write):
    return lambda *given: client.push(write({"told.jsonl": "\n".join(map(json.dumps, given))}) / "told.jsonl").warnings


def test_a_reported_run_that_ends_first_is_stored_with_a_warning(client, report):
    assert not report(event("load", "START", "10:00:00", ["a"], ["b"]))
    assert "before it starts" in report(event("load", "COMPLETE", "09:00:00"))[0]
    assert client.query('ASK { ?run kg:status "completed" ; kg:writesTo ?made }')


def test_runs_that_overlap_and_feed_each_other_make_no_cycle(client, report):
    for number, order in enumerate(permutations(range(2))):
        a, b = f"a{number}", f"b{number}"
        runs = [
            [event(a, "START", "10:00:00"), event(a, "COMPLETE", "10:00:10", [b], [a])],
            [event(b, "START", "10:00:00"), event(b, "COMPLETE", "10:00:05", [a], [b])],
        ]
        assert not [warning for which in order for warning in report(*runs[which])]
    assert len(list(client.query("SELECT * { ?a kg:upstream ?b }"))) == 4
    assert not client.query(CYCLIC)


def test_a_script_that_copies_to_and_fro_makes_no_cycle(client, report):
    sql = ";".join(f"INSERT INTO shop.{to} SELECT * FROM shop.{source}" for source, to in ("ab", "ba", "cd"))
    report(event("swap", "COMPLETE", "10:00:00", "abc", "abd", sql))
    assert not client.query(CYCLIC)


def test_a_trace_is_stored_without_the_link_that_closes_a_cycle(client, report):
    def trace(made, source):
        stream = {"id": made, "derivationIds": [{"DerivedFromDatasetID": source, "port": "in"}]}
        return {"type": "lineage", "_id": made, "runId": "loop", "name": "step", "streams": [stream]}

    assert not report(trace("one", "two"))
    [warning] = report(trace("two", "one"))
    assert "would derive from itself" in warning
    assert len(list(client.query("SELECT * { ?data prov:wasGeneratedBy ?run }"))) == 2
    assert len(list(client.query("SELECT * { ?data prov:qualifiedDerivation ?how }"))) == 1
    assert not client.query(CYCLIC)
    assert faults(client) == []
