"""SPARQL Update and the Graph Store Protocol, against a server on a socket."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pyoxigraph import NamedNode, Quad
from rdflib import Dataset, Graph, Literal, URIRef
from rdflib.compare import isomorphic
from rdflib.plugins.stores.sparqlstore import SPARQLUpdateStore
from SPARQLWrapper import POST, SPARQLWrapper

import kg
from kg.ingest.update.applying import apply_update
from kg.ingest.update.evaluation import Update
from kg.model.caller import Caller
from kg.model.graphs import SYSTEM
from kg.rdf.vocabulary import KG

pytestmark = pytest.mark.slow
TURTLE = {"Content-Type": "text/turtle"}


def holds(client, pattern):
    return bool(client.query(f"ASK {{ {pattern} }}"))


@pytest.fixture
def crawled(client, write):
    root = write({"a.csv": "id\n1\n"})
    client.crawl(root, jobs=1)
    return f"<{(root / 'a.csv').as_uri()}>"


@pytest.fixture
def site():
    """Serves one document, and a redirect to another name of itself."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response({"/data.ttl": 200, "/away": 302}.get(self.path, 404))
            self.send_header("Location", f"http://localhost:{self.server.server_port}/data.ttl")
            self.send_header("Content-Type", "text/turtle")
            self.end_headers()
            self.wfile.write(b"<urn:x:a> <urn:x:p> [ <urn:x:q> 1 ] .")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_later_operations_see_earlier_ones_and_a_failure_leaves_nothing(client):
    steps = """PREFIX load: <urn:x:> INSERT DATA { load:a load:p [ load:q "; } service" ] } ; # ; {
        PREFIX y: <urn:y:> INSERT { ?b y:copy ?v ; y:never ?unbound . ?v y:literal 1 }
        WHERE { load:a load:p ?b . ?b load:q ?v } ;
        DELETE WHERE { ?b load:q ?v } ;"""
    with pytest.raises(kg.Forbidden):
        client.update(steps + "CLEAR GRAPH <https://w3id.org/lake-kg>")
    assert not holds(client, "<urn:x:a> ?p ?o")
    assert client.update(steps).added == 2
    assert holds(client, '<urn:x:a> <urn:x:p>/<urn:y:copy> "; } service"')


def test_a_template_makes_new_blank_nodes_for_each_solution(client):
    client.update("INSERT { <urn:x:a> <urn:x:p> [ <urn:x:q> 0 ] } WHERE { VALUES ?n { 1 2 } }")
    assert len(list(client.query("SELECT ?b { ?b <urn:x:q> 0 }"))) == 2


def test_with_and_using_choose_the_graphs(client):
    client.update("INSERT DATA { GRAPH <urn:g:1> { <urn:x:a> <urn:x:p> 1 } GRAPH <urn:g:2> { <urn:x:a> <urn:x:p> 2 } }")
    client.update(
        "WITH <urn:g:1> INSERT { ?s <urn:x:q> ?o, ?far } WHERE { ?s <urn:x:p> ?o GRAPH <urn:g:2> { ?s ?p ?far } }"
    )
    client.update("INSERT { ?s <urn:x:r> ?o } USING <urn:g:2> WHERE { ?s <urn:x:p> ?o }")
    assert holds(client, "GRAPH <urn:g:1> { <urn:x:a> <urn:x:q> 1, 2 }")
    assert [row["o"] for row in client.query("SELECT ?o { ?s <urn:x:r> ?o }")] == [2]


def test_whole_graphs_are_copied_moved_and_dropped(client):
    client.update("""CREATE GRAPH <urn:g:1> ; INSERT DATA { <urn:x:a> <urn:x:p> 1
        GRAPH <urn:g:1> { <urn:x:a> <urn:x:p> 2 } } ; COPY DEFAULT TO <urn:g:2> ; ADD <urn:g:1> TO GRAPH <urn:g:2> ;
        MOVE <urn:g:2> TO <urn:g:3> ; DROP GRAPH <urn:g:1> ; clear default""")
    rows = client.query("SELECT ?g ?o { GRAPH ?g { <urn:x:a> <urn:x:p> ?o } } ORDER BY ?o")
    assert [(row["g"], row["o"]) for row in rows] == [("urn:g:3", 1), ("urn:g:3", 2)]
    with pytest.raises(kg.Conflict):
        client.update("CREATE GRAPH <urn:g:3>")
    with pytest.raises(kg.NotFound):
        client.update("COPY <urn:g:mistyped> TO <urn:g:3>")
    assert client.update("COPY SILENT <urn:g:mistyped> TO <urn:g:3>").removed == 0


def test_what_was_extracted_or_inferred_is_never_silently_kept(client, crawled):
    with pytest.raises(kg.Forbidden, match="extracted"):
        client.update(f"DELETE WHERE {{ {crawled} rdfs:label ?name }}")
    with pytest.raises(kg.Forbidden, match="inferred"):
        client.update(f"DELETE DATA {{ {crawled} a dcat:Dataset }}")
    rename = (
        'DELETE { ?d rdfs:label ?old } INSERT { ?d rdfs:label "Mine" } WHERE { ?d kg:path "a.csv" ; rdfs:label ?old }'
    )
    assert client.update(rename).warnings == []
    assert client.show("a.csv").name == "Mine"
    client.update(f"INSERT DATA {{ {crawled} a kg:Dataset }}")
    assert "remains" in client.update(f"DELETE DATA {{ {crawled} a kg:Dataset }}").warnings[0]
    assert "read-only" in client.update("DROP ALL").warnings[0]
    assert client.show("a.csv").name == "a.csv"


def test_a_pushed_node_goes_with_what_was_inferred_of_it(client):
    client.update('INSERT DATA { <urn:x:team> a kg:Agent ; rdfs:label "Team" }')
    assert holds(client, "<urn:x:team> a prov:Agent")
    assert client.update("DELETE WHERE { <urn:x:team> ?p ?o }").warnings == []
    assert not holds(client, "<urn:x:team> ?p ?o")


def test_concurrent_updates_lose_nothing(client):
    client.update("INSERT DATA { <urn:x:a> <urn:x:n> 0 }")
    step = "DELETE { ?s <urn:x:n> ?n } INSERT { ?s <urn:x:n> ?m } WHERE { ?s <urn:x:n> ?n BIND(?n + 1 AS ?m) }"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(client.update, [step] * 9))
    assert [row["n"] for row in client.query("SELECT ?n { ?s <urn:x:n> ?n }")] == [9]


def test_only_an_update_that_reads_takes_a_checkpoint(store):
    def checkpoints_after(text):
        assert (
            apply_update(
                store.writer, store.workers, store.folder.checkpoints, Caller("admin", admin=True), Update(text=text)
            ).added
            == 1
        )
        return list((store.folder.run / "checkpoints").iterdir())

    assert not checkpoints_after("INSERT DATA { <urn:x:a> <urn:x:p> 'where' } ; DELETE DATA { <urn:x:a> <urn:x:p> 0 }")
    assert checkpoints_after("DELETE DATA { <urn:x:a> <urn:x:p> 0 } ; COPY DEFAULT TO <urn:g:1>")


def test_where_sees_only_the_callers_graphs(store):
    hidden = "INSERT DATA { GRAPH <urn:g:hidden> { <urn:x:a> <urn:x:secret> 1 } }"
    apply_update(
        store.writer, store.workers, store.folder.checkpoints, Caller("admin", admin=True), Update(text=hidden)
    )
    store.write([Quad(NamedNode("urn:kg:catalog:own"), KG.directory, NamedNode("s3://lake/own"), SYSTEM)], [])
    writer = Caller("writer", reads=frozenset({"own"}), writes=frozenset({"own"}))
    copy = "INSERT { <urn:x:b> <urn:x:copy> ?o }"
    attempts = f"""{copy} WHERE {{ ?s <urn:x:secret> ?o }} ; {copy} USING <urn:g:hidden> WHERE {{ ?s ?p ?o }} ;
        INSERT DATA {{ <urn:x:b> <urn:x:own> 2 }} ; {copy} WHERE {{ GRAPH ?g {{ ?s <urn:x:secret>|<urn:x:own> ?o }} }} ;
        ADD SILENT <urn:g:hidden> TO DEFAULT"""
    apply_update(store.writer, store.workers, store.folder.checkpoints, writer, Update(text=attempts))
    assert [row["o"].value for row in store.view().select("SELECT ?o { ?s <urn:x:copy> ?o }")] == ["2"]


def test_malformed_updates_are_explained_and_the_store_lives_on(client):
    with pytest.raises(kg.BadInput, match="line 3"):
        client.update("CLEAR DEFAULT ;\n\nINSERT DATA { <urn:x:a> <urn:x:p> }")
    for text in (
        "INSERT DATA {",
        "ASK {}",
        ";;",
        "DELETE DATA { [] a [] }",
        "INSERT {} WHERE " + "{" * 50000 + "}" * 50000,
    ):
        with pytest.raises(kg.BadInput):
            client.update(text)
    assert client.update("# nothing").added == 0


def test_load_and_service_reach_only_allowed_hosts(folder, client, site):
    host, asked = site
    own_file = folder.settings.as_uri()
    calls = f"INSERT {{ ?s ?p ?o }} WHERE {{ SERVICE <http://{host}/> {{ ?s ?p ?o }} }}"
    for text in (f"LOAD <http://{host}/data.ttl>", f"LOAD SILENT <{own_file}>", calls):
        with pytest.raises(kg.Forbidden):
            client.update(text)
    folder.settings.write_text(f'[network]\nallow_hosts = ["{host}"]')
    with pytest.raises(kg.Forbidden):
        client.update(f"LOAD <http://{host}/away>")
    assert asked == ["/away"]
    assert "404" in client.update(f"LOAD SILENT <http://{host}/absent>").warnings[0]
    client.update(f"LOAD <http://{host}/data.ttl> INTO GRAPH <urn:g:1>")
    assert holds(client, "GRAPH <urn:g:1> { <urn:x:a> <urn:x:p>/<urn:x:q> 1 }")


def test_an_update_is_a_validated_write(serve):
    http, update = serve(), {"update": "INSERT DATA { <urn:x:a> <urn:x:p> 1 }"}
    assert http.post("/sparql", data=update, headers={"Origin": "http://elsewhere.example"}).status_code == 403
    assert http.get("/sparql", params=update).status_code == 400
    latin, form = "update=INSERT DATA { <urn:x:a> <urn:x:p> 'caf%E9' }", "application/x-www-form-urlencoded"
    assert http.post("/sparql", content=latin, headers={"Content-Type": form}).status_code == 400
    bad = '<urn:x:a> a kg:Object ; kg:size "large" .'
    assert http.post("/sparql", data={"update": f"INSERT DATA {{ {bad} }}"}).status_code == 422
    turtle = f"@prefix kg: <https://w3id.org/lake-kg#> . {bad}"
    assert http.put("/store?default", content=turtle, headers=TURTLE).status_code == 422
    assert not http.get("/sparql", params={"query": "ASK { <urn:x:a> ?p ?o }"}).json()["boolean"]


@pytest.mark.filterwarnings("ignore:Dataset.default_context")  # rdflib's own use of it
def test_rdflibs_dataset_writes_to_the_default_graph(serve):
    http = serve()
    endpoint, node = str(http.base_url.join("/sparql")), URIRef("urn:x:a")
    dataset = Dataset(SPARQLUpdateStore(endpoint, endpoint))
    dataset.update('INSERT DATA { <urn:x:a> <urn:x:name> "old" ; <urn:x:spare> 1, 2 ; <urn:x:other> 3 }')
    dataset.update('DELETE { ?s <urn:x:name> ?old } INSERT { ?s <urn:x:name> "new" } WHERE { ?s <urn:x:name> ?old }')
    dataset.update("DELETE WHERE { ?s <urn:x:spare> ?n }")
    dataset.remove((node, URIRef("urn:x:other"), None))
    dataset.add((node, URIRef("urn:x:name"), Literal("added")))
    rows = dataset.query("SELECT ?g ?o { GRAPH ?g { <urn:x:a> ?p ?o } }")
    assert {(str(g), str(o)) for g, o in rows} == {("urn:kg:graph:default:pushed", o) for o in ("new", "added")}


def test_stock_clients_write(serve):
    http = serve()
    endpoint, node, name = str(http.base_url.join("/sparql")), URIRef("urn:x:a"), URIRef("urn:x:name")
    graph = Graph(SPARQLUpdateStore(endpoint, endpoint, autocommit=False), identifier=URIRef("urn:g:1"))
    graph.add((node, name, Literal("old")))
    graph.set((node, name, Literal('new "one"\n')))
    graph.update("INSERT { ?s <urn:x:seen> true } WHERE { ?s <urn:x:name> ?name }")
    graph.commit()
    assert set(graph.objects(node)) == {Literal('new "one"\n'), Literal(True)}
    assert isomorphic(Graph().parse(str(http.base_url.join("/store?graph=urn:g:1"))), Graph() + graph)
    wrapper = SPARQLWrapper(endpoint)
    wrapper.setMethod(POST)
    wrapper.setQuery("DROP GRAPH <urn:g:1>")
    wrapper.query().response.close()
    assert len(graph) == 0


def test_a_graph_is_put_extended_read_and_deleted(serve):
    http, text = serve(), "<urn:x:a> <urn:x:p> [ <urn:x:q> ( 1 2 ) ] ."
    assert http.put("/store/notes/a b", content="<urn:x:old> <urn:x:p> 0 .", headers=TURTLE).status_code == 201
    assert http.put("/store/notes/a b", content=text, headers=TURTLE).json()["removed"] == 1
    assert http.put("/store/notes/a b", content=text, headers=TURTLE).json()["added"] == 0
    more, graph = "<urn:x:b> <urn:x:p> 3 .", {"graph": str(http.base_url.join("/store/notes/a%20b"))}
    assert http.post("/store", params=graph, files={"f": ("more.ttl", more)}).status_code == 200
    assert isomorphic(Graph().parse(data=http.get("/store", params=graph).text), Graph().parse(data=text + more))
    assert [http.delete("/store", params=graph).status_code for _ in range(2)] == [200, 404]
    assert http.head(http.post("/store", content=more, headers=TURTLE).headers["Location"]).status_code == 200


def test_the_catalogs_own_graphs_are_read_only(serve):
    http = serve()
    for graph in ("https://w3id.org/lake-kg", "urn:kg:graph:default:extracted", "urn:kg:graph:default:inferred"):
        assert http.put("/store", params={"graph": graph}, content="", headers=TURTLE).status_code == 403
        assert http.delete("/store", params={"graph": graph}).status_code == 403
    assert http.get("/store", params={"graph": "https://w3id.org/lake-kg"}).status_code == 200
    assert http.delete("/store").status_code == 400
