"""Extensions under HermiT, and terms and SERVICE from a second server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import kg
from kg.endpoint.server import ServerOptions, serving
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.slow
needs_java = pytest.mark.usefixtures("java")
SURVEY = "INSERT DATA { GRAPH <urn:g:mine> { <urn:x:Survey> rdfs:subClassOf kg:Dataset } }"


@pytest.fixture
def outside(tmp_path, folder):
    """A client of another store, whose server is this store's endpoint."""
    other = StoreFolder(tmp_path / "other")
    other.create()
    with serving(other, ServerOptions(port=0)) as url, kg.connect(url) as connected:
        connected.update("""INSERT DATA { GRAPH <urn:g:dbo> {
            dbo:Person rdfs:label "person"@en, "Person"@de ; rdfs:subClassOf dbo:Animal .
            dbo:Animal rdfs:label "animal"@en ; rdfs:subClassOf owl:Thing . dbo:Place rdfs:label "place"@en } }""")
        endpoint = url.rstrip("/") + "/sparql"
        folder.settings.write_text(f'[ontology]\nendpoint = "{endpoint}"\n')
        yield connected, endpoint


def test_a_term_is_fetched_kept_and_refreshed(client, outside, command):
    fetched = client.fetch_term("dbo:Person")
    assert fetched.labels == {"en": "person", "de": "Person"}
    assert fetched.superclasses == ["http://dbpedia.org/ontology/Animal", "http://www.w3.org/2002/07/owl#Thing"]
    assert client.query(
        'ASK { dbo:Person rdfs:subClassOf/rdfs:label "animal"@en FILTER NOT EXISTS { dbo:Place ?p ?o } }'
    )
    outside[0].update('DELETE DATA { GRAPH <urn:g:dbo> { dbo:Person rdfs:label "Person"@de } }')
    assert json.loads(command("term", "dbo:Person", "--json").stdout)["labels"] == {"en": "person"}
    assert not client.query('ASK { dbo:Person rdfs:label "Person"@de }')
    with pytest.raises(kg.NotFound):
        client.fetch_term("dbo:Persno")


def test_a_missing_or_wrong_endpoint_is_explained(client, folder, outside):
    folder.settings.write_text(f'[ontology]\nendpoint = "{outside[1].replace("sparql", "health")}"')
    with pytest.raises(kg.KgError, match="gave no SPARQL results"):
        client.fetch_term("dbo:Person")
    folder.settings.write_text("")
    with pytest.raises(kg.BadInput, match="endpoint"):
        client.fetch_term("dbo:Person")


def test_service_answers_queries_and_updates_once_its_host_is_allowed(client, folder, outside):
    pattern = f"{{ SERVICE <{outside[1]}> {{ dbo:Place rdfs:label ?label }} }}"
    with pytest.raises(kg.Forbidden):
        client.query(f"SELECT * {pattern}")
    folder.settings.write_text(f'[network]\nallow_hosts = ["{outside[1].split("/")[2]}"]')
    assert [row["label"] for row in client.query(f"SELECT * {pattern}")] == ["place"]
    assert client.update(f"INSERT {{ <urn:x:a> rdfs:comment ?label }} WHERE {pattern}").added == 1


@needs_java
def test_an_extension_is_judged_with_the_axioms_already_stored(client):
    assert client.update(SURVEY).warnings == []
    clash = "<urn:x:Poll> rdfs:subClassOf [ a owl:Class ; owl:intersectionOf ( <urn:x:Survey> kg:Operation ) ]"
    with pytest.raises(kg.KgError, match="nothing could be a member of urn:x:Poll"):
        client.update(f"INSERT DATA {{ {clash} }}")
    assert not client.query("ASK { <urn:x:Poll> ?p ?o }")


@needs_java
def test_a_pushed_extension_is_judged_without_the_text_it_replaces(serve):
    http = serve()

    def push(parent, **options):
        text = f"<urn:x:A> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <https://w3id.org/lake-kg#{parent}> ."
        parameters = {"graph": "urn:g:mine", "name": "mine.ttl", **options}
        return http.post("/api/push", params=parameters, content=text, headers={"Content-Type": "text/turtle"})

    assert push("Dataset").status_code == 200
    assert push("Operation").status_code == 422
    assert push("Operation", replace=True).json()["warnings"] == []


@needs_java
@pytest.mark.thorough
def test_extensions_sent_at_once_are_checked_against_each_other(client):
    def extend(limit):
        restriction = f"[ a owl:Restriction ; owl:onProperty <urn:x:wave> ; {limit} ]"
        axioms = f"<urn:x:wave> a owl:ObjectProperty . <urn:x:Survey> rdfs:subClassOf kg:Dataset, {restriction}"
        return client.update(f"INSERT DATA {{ {axioms} }}")

    with ThreadPoolExecutor() as pool:
        sent = [pool.submit(extend, limit) for limit in ("owl:minCardinality 2", "owl:maxCardinality 1")]
    (refusal,) = filter(None, (each.exception() for each in sent))
    assert "nothing could be a member" in str(refusal)


@needs_java
def test_a_check_that_runs_out_of_time_is_reported(client, folder):
    folder.settings.write_text("[ontology]\ntimeout = 0.01")
    assert "HermiT took over" in client.update(SURVEY).warnings[0]


def test_without_java_only_an_extension_gets_a_warning(client, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs Java" in client.update(SURVEY).warnings[0]
    assert client.update("INSERT DATA { <urn:x:Cat> rdfs:subClassOf <urn:x:Animal> }").warnings == []
