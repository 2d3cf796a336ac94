"""RDF files are counted, described in VoID and found by their terms, and none of their values is kept."""

import gzip
import io
import json
import socket

import pytest
import rdflib

from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.graphs import summary
from kg.ingest.wrappers.source import Source
from kg.model.reading import GraphSummary, ReadOptions

FOAF, RDF, FARM = "http://xmlns.com/foaf/0.1/", str(rdflib.RDF), "http://example.org/farm#"
TURTLE = f"""# Who keeps what
@prefix foaf: <{FOAF}> . @prefix farm: <{FARM}> .
<urn:x:quillon> a foaf:Person ; foaf:name "Zoë Quillon" ; farm:keeps [ a farm:Alpaca ], [ a farm:Alpaca ] .
"""
SUMMARY = GraphSummary(
    triples=6,
    class_count=2,
    property_count=3,
    classes=[(FARM + "Alpaca", 2), (FOAF + "Person", 1)],
    properties=[(RDF + "type", 3), (FARM + "keeps", 2), (FOAF + "name", 1)],
    vocabularies=[FARM[:-1], RDF[:-1], FOAF],
)
XML = f'<rdf:RDF xmlns:rdf="{RDF}" xmlns:f="{FARM}"><f:Barn rdf:about="urn:b"><f:n>%s</f:n></f:Barn></rdf:RDF>'


def read(name, content):
    data = content if isinstance(content, bytes) else content.encode()
    return read_file(Source(name, lambda: io.BytesIO(data), ReadOptions()))


def written(syntax):
    dataset = rdflib.Dataset()
    graph = dataset.graph(rdflib.URIRef("urn:g")).parse(data=TURTLE)
    return (dataset if syntax in ("trig", "nquads") else graph).serialize(format=syntax)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("extension", "syntax"),
    [("ttl", "turtle"), ("nt", "nt"), ("nq", "nquads"), ("trig", "trig"), ("rdf", "xml"), ("jsonld", "json-ld")],
)
def test_each_syntax_gives_the_same_summary_with_or_without_its_name(extension, syntax):
    text = written(syntax)
    for reading in (
        read(f"a.{extension}", text),
        read("a", text),
        read(f"a.{extension}.gz", gzip.compress(text.encode())),
    ):
        assert (reading.format, reading.graph, reading.tables, reading.error) == (extension, SUMMARY, [], None)


@pytest.mark.parametrize(
    ("name", "content", "triples"),
    [
        ("turtle.nt", TURTLE, 6),
        ("utf16.ttl", TURTLE.encode("utf-16"), 6),
        ("quads.ttl", "<urn:a> <urn:p> <urn:b> <urn:g> .", 1),
        ("twice.nt", "<urn:a> <urn:p> <urn:b> .\n" * 2, 1),
        ("nothing.ttl", "# not yet\n", 0),
        ("relative.ttl", "<#a> a <#Barn> .", 1),
        ("latin.xml", ('<?xml version="1.0" encoding="ISO-8859-1"?>' + XML % "é &amp; è").encode("latin-1"), 2),
        ("entity.owl", '<!DOCTYPE rdf:RDF [<!ENTITY e "text">]>' + XML % "&e;", 2),
        ("page.json", '{"name": "Barn", "@type": "Place", "@context": "https://schema.org"}', 2),
    ],
)
def test_untidy_files_are_counted(name, content, triples):
    assert read(name, content).graph.triples == triples


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.json", '[{"id": 1, "about": {"@context": "https://schema.org", "name": "x"}}]', "json"),
        ("a.json", '{"@id": "7", "@type": "order", "http://example.org/": 1, "total": 3}', "json"),
        ("a.json", '{"@context": "checkout", "total": 3}', "json"),
        ("a.jsonld", '{"total": 3}', "json"),
        ("a.xml", f"<report><n>1</n>{XML % 1}</report>", "xml"),
        ("a.rq", f"PREFIX f: <{FARM}> SELECT * {{ ?a f:b ?c }}", "rq"),
        ("a.csv", "<urn:a>,<urn:b>\n1,2\n", "csv"),
    ],
)
def test_other_files_are_not_taken_for_rdf(name, content, format_name):
    reading = read(name, content)
    assert (reading.format, reading.graph, reading.error) == (format_name, None, None)


def test_a_fault_is_placed_but_not_quoted():
    assert read("a.ttl", TURTLE + "<urn:a> <urn:p> Quillon .").error == "not valid Turtle at line 4, column 17"
    assert "not well-formed XML" in read("a.rdf", (XML % "x")[:-10]).error


def test_nothing_is_fetched_or_expanded_without_bound():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/terms"
        remote = read("a.jsonld", json.dumps({"@context": url, "name": "x"}))
        external = read("a.rdf", f'<!DOCTYPE r SYSTEM "{url}" [<!ENTITY e SYSTEM "{url}">]>' + XML % "&e;")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (remote.graph, len(remote.tables), external.graph.triples) == (None, 1, 2)
    assert any(f"context {url} is not in the file" in remark.text for remark in remote.remarks)
    assert "without bound" in read("a.rdf", '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>' + XML % "&b;").error


@pytest.mark.parametrize(("key", "links"), [("@graph", 0), ("holds", 2500), ("lists", 5001)])
def test_large_json_ld_is_read_in_batches_though_its_context_comes_last(key, links):
    nodes = [{"@type": "Bale", "note": "x" * 1800, "in": {"id": "_:barn", "@type": "Barn"}} for _ in range(2500)]
    context = {"@vocab": FARM, "id": "@id", "lists": {"@container": "@list"}}
    graph = read("a.jsonld", json.dumps({key: nodes, "owner": {"name": "x"}, "@context": context})).graph
    assert (graph.triples, graph.classes) == (7503 + links, [(FARM + "Bale", 2500), (FARM + "Barn", 1)])


def test_past_its_limits_a_summary_says_what_it_does_not_know(monkeypatch):
    monkeypatch.setattr(summary, "COUNTED_TERMS", 300)
    monkeypatch.setattr(summary, "REMEMBERED", 100)
    reading = read("a.nt", "".join(f"<urn:a> <{FARM}p{n:03}> <urn:b> .\n" for n in range(400)))
    assert (reading.graph.triples, reading.graph.property_count, len(reading.graph.properties)) == (400, None, 200)
    assert [remark.text for remark in reading.remarks] == [
        "Of its more than 300 properties, 200 are listed.",
        "Past the first 100 triples, one that is repeated may count again.",
    ]
    assert "p299" in reading.text


def test_a_crawled_file_is_described_shown_and_found_without_its_values(serve, client, write, read_here):
    private = "<urn:a> <http://example.org/by/quillon@example.org> 1 ; a <http://schema.org/Place> ."
    root = write({"herd.ttl": TURTLE, "other.ttl": private, "plain.csv": "a,b\n1,2\n"})
    http = serve()
    client.crawl(root)
    assert client.show("herd.ttl").graph == SUMMARY
    assert "foaf:Person" in str(client.show("herd.ttl"))
    assert FARM + "Alpaca" in http.get("/dataset", params={"iri": (root / "herd.ttl").as_uri()}).text
    for words in ("alpaca", "keeps", "foaf", "term:foaf:Person", "term:foaf:name", f'term:"{FARM}"'):
        assert [hit.name for hit in client.search(words)] == ["herd.ttl"], words
    assert [hit.name for hit in client.search("term:schema:Place")] == ["other.ttl"]
    for term, uses in ((FARM + "Alpaca", 2), ("foaf:name", 1), (FARM, None)):
        assert [(row["path"], row["uses"]) for row in client.query("rdf-files-using", term=term)] == [
            ("herd.ttl", uses)
        ]
    assert not list(client.query('SELECT * { ?s ?p ?o FILTER REGEX(CONCAT(STR(?s), STR(?o)), "quillon", "i") }'))


def test_the_description_follows_the_file(client, write, read_here):
    def partitions():
        return len(list(client.query("SELECT * { ?partition void:class|void:property ?term }")))

    client.crawl(root := write({"herd.ttl": TURTLE, "stays.csv": "a,b\n1,2\n"}))
    assert partitions() == 5
    client.crawl(write({"herd.ttl": "<urn:a> <urn:p> 1 ."}))
    assert list(client.query("SELECT ?n { ?d a void:Dataset ; void:triples ?n }")) == [{"n": 1}]
    assert (partitions(), list(client.search("alpaca"))) == (1, [])
    (root / "herd.ttl").unlink()
    client.crawl(root)
    assert (partitions(), client.show("herd.ttl").graph) == (0, None)
