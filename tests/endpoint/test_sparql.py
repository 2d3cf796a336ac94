import io

import pytest
from rdflib import RDF, RDFS, Dataset, Graph, Namespace
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from rdflib.query import Result
from SPARQLWrapper import JSON, POST, SPARQLWrapper

pytestmark = pytest.mark.slow
KG = Namespace("https://w3id.org/lake-kg#")
FILES = {"landing/shop/é.csv": "id,total\n1,2.5\n", "harbor/shop/b.json": '[{"a": 1}]'}
PATHS = f"PREFIX kg: <{KG}> SELECT ?path {{ ?d a kg:Dataset ; kg:path ?path }}"


@pytest.fixture
def http(serve, client, write):
    client.crawl(write(FILES))
    return serve(cors=("http://localhost:3000",))


def test_stock_clients_get_right_answers(http):
    url = str(http.base_url.join("/sparql"))
    wrapper = SPARQLWrapper(url)
    wrapper.setQuery(PATHS)
    assert len(wrapper.queryAndConvert().getElementsByTagName("result")) == 2
    wrapper.setReturnFormat(JSON)
    wrapper.setMethod(POST)
    assert {row["path"]["value"] for row in wrapper.queryAndConvert()["results"]["bindings"]} == set(FILES)
    for method in ("GET", "POST", "POST_FORM"):
        assert {str(row[0]) for row in SPARQLStore(url, method=method).query(PATHS)} == set(FILES)
        assert {str(row[0]) for row in Dataset(SPARQLStore(url, method=method)).query(PATHS)} == set(FILES)


def test_every_result_format_is_negotiated(http):
    def get(query, accept):
        return http.get("/sparql", params={"query": query}, headers={"Accept": accept})

    tables = ("application/sparql-results+json", "application/sparql-results+xml", "text/csv")
    for media in (*tables, "text/tab-separated-values"):
        reply = get(PATHS, f"text/html;q=0.9, {media};charset=utf-8")
        assert {str(row[0]) for row in Result.parse(io.BytesIO(reply.content), content_type=media)} == set(FILES)
    for media in ("text/turtle", "application/n-triples", "application/ld+json", "application/rdf+xml"):
        reply = get("CONSTRUCT WHERE { ?d kg:path ?path }", media)
        assert {str(path) for path in Graph().parse(data=reply.text, format=media).objects()} == set(FILES)
    assert get(PATHS, "text/turtle").status_code == 406
    everything = get("SELECT * { ?s ?p ?o . VALUES ?n { 1 2 3 4 5 6 } }", "application/json")
    assert len(everything.content) > 1 << 20 and everything.json()["results"]["bindings"]


def test_faults_are_problems_that_name_the_cause(http):
    reply = http.get("/sparql", params={"query": "SELECT *\n{ ?s ?p }"})
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "application/problem+json")
    assert "line 2" in reply.json()["detail"]
    assert http.get("/sparql?query=ASK{}&query=ASK{}").status_code == 400
    assert http.post("/sparql", json={}).status_code == 415
    assert http.put("/health").json()["status"] == 405


def test_the_service_and_every_term_in_use_are_described(http):
    described = Graph().parse(data=http.get("/sparql").text)
    assert str(http.base_url.join("/sparql")) in map(str, described.objects())
    ontology = Graph().parse(data=http.get("/ontology").text)
    data = Graph().parse(data=http.get("/sparql", params={"query": "CONSTRUCT WHERE { ?s ?p ?o }"}).text)
    used = {term for term in (*data.predicates(), *data.objects(None, RDF.type)) if term in KG}
    assert KG.rowCount in used
    assert not [term for term in used if (term, RDFS.comment, None) not in ontology]


def test_other_sites_may_read_only_if_named_and_never_write(http):
    named, other = {"Origin": "http://localhost:3000"}, {"Origin": "http://localhost:4000"}
    assert http.options("/sparql", headers=named).headers["Access-Control-Allow-Origin"] == named["Origin"]
    assert "Access-Control-Allow-Origin" not in http.get("/sparql?query=ASK{}", headers=other).headers
    assert http.post("/internal/crawl", json={"root": "file:///x"}, headers=named).status_code == 403
    assert http.get("/sparql?query=ASK{}", headers={"Host": "rebound.example"}).status_code == 403
    assert http.post("/internal/handover").status_code == 404
