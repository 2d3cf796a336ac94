"""Each search of MOSES Table 2, from crawled files and pushes to hits, and the same again through SPARQL."""

import json
import os

import pytest

import kg
from kg.client.transport import Request

CITIES = ["Lyon", "Oslo", "Porto", "Zürich"]
FILES = {
    "landing/shop/customers.csv": "customerId,email,homeCity\n"
    + "".join(f"C{n:04},quokka{n % 5}@example.org,{CITIES[n % 4]}\n" for n in range(60)),
    "landing/shop/orders.csv": "order_no,customerId,Montant réglé\n"
    + "".join(f"{n + 7000},C{n % 50:04},{n}.5\n" for n in range(120)),
    "landing/cars_2023.csv": "automobile,horsepower,maker\n" + "".join(f"m{n},{n + 90},Fiat\n" for n in range(30)),
    "landing/cars_2024.csv": "automobile,horsepower,maker\n" + "".join(f"m{n},{n + 90},Fiat\n" for n in range(5, 35)),
    "working/revenue.jsonl": '{"month": "2024-01", "takings": 5}\n',
    "access/summary.csv": "year,grand total\n2024,5\n",
    "landing/old.csv": "relic\n1\n",
}
NOTES = """
@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix prov: <http://www.w3.org/ns/prov#> .
@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> . @prefix : <urn:x:> .
:Car rdfs:subClassOf :Vehicle . :Vehicle a rdfs:Class ; rdfs:label "Conveyance" .
:motor skos:prefLabel "motor car" ; skos:altLabel "automobile", "voiture"@fr ; skos:broader :wheeled .
:wheeled skos:prefLabel "road transport" .
<landing/cars_2023.csv#column=maker> kg:term :Car .
:apollo a kg:Project ; rdfs:label "Apollo" .
<landing/shop/orders.csv> kg:project :apollo ; dcat:keyword "Billing" ; dct:description "What the <b>shop</b> sold" ;
    kg:facet [ kg:key "priority" ; kg:value "high" ], [ kg:key "team" ; kg:value "sales" ] .
<access/summary.csv> kg:partOf <landing/shop/orders.csv> ; kg:facet [ kg:key "priority" ; kg:value "low" ] .
:till a kg:Source ; rdfs:label "Till exports" . :scheduler a kg:Agent ; rdfs:label "Scheduler" .
:rollup a kg:OperationType ; rdfs:label "Rollup" .
:first a kg:Operation ; rdfs:label "Nightly sums" ; kg:operationType :rollup ; prov:wasAssociatedWith :scheduler ;
    kg:readsFrom <%(landing/shop/orders.csv)s>, :till ; kg:writesTo <%(working/revenue.jsonl)s> .
:second a kg:Operation ; kg:readsFrom <%(working/revenue.jsonl)s> ; kg:writesTo <%(access/summary.csv)s> .
"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    root = tmp_path_factory.mktemp("search").resolve() / "lake"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    os.utime(root / "landing/cars_2023.csv", (1_700_000_000, 1_700_000_000))
    with kg.connect(root.parent / "store") as client:
        client.crawl(root, jobs=1)
        (root / "landing/old.csv").unlink()
        client.crawl(root, jobs=1)
        current = {row["p"]: row["now"] for row in client.query("SELECT ?p ?now { [] kg:path ?p ; kg:current ?now }")}
        (root.parent / "notes.ttl").write_text(f"@base <{root.as_uri()}/> ." + NOTES % current)
        client.push(root.parent / "notes.ttl")
        client.root = root
        yield client


def finds(lake, text):
    """The names of the hits, which the search's SPARQL must find too."""
    hits = lake.search(text, limit=100)
    assert {row["entity"] for row in lake.query(lake.search_sparql(text))} == {hit.iri for hit in hits}
    assert hits.total == len(hits)
    return " ".join(sorted(hit.name.partition(".")[0] for hit in hits))


def test_basic_search(lake):
    assert finds(lake, "area:landing size<1kB name:ARS_") == "cars_2023 cars_2024"
    assert finds(lake, "project:Apollo keyword:billing rows>=120") == "orders"
    assert finds(lake, "kind:dataset -format:csv") == "revenue"
    assert finds(lake, "modified:2023-11") == "cars_2023"
    assert finds(lake, "under:landing/shop/") == finds(lake, f"under:{lake.root}/landing/shop") == "customers orders"
    assert finds(lake, "under:landing/sho") == finds(lake, "type:none") == ""


def test_the_nearest_value_of_a_facet_wins(lake):
    assert finds(lake, "facet:team=sales") == finds(lake, "facet:priority") == "orders summary"
    assert finds(lake, "facet:priority=high") == "orders"


def test_schema_driven_search(lake):
    assert finds(lake, 'column:customerid column:"Montant réglé"') == "orders"
    assert finds(lake, "domain:email") == "customers"
    assert "column=" not in lake.search_sparql("domain:email")


def test_provenance_driven_search(lake):
    assert finds(lake, "from:orders.csv") == finds(lake, 'from:"Till exports"') == "revenue summary"
    assert finds(lake, "into:summary.csv") == "Till exports orders revenue"
    assert finds(lake, "into:summary.csv is:canonical") == "orders"
    assert finds(lake, "process:Rollup") == finds(lake, "agent:Scheduler") == "Nightly sums revenue"


def test_similarity_driven_search(lake):
    assert finds(lake, "like:cars_2023.csv") == "cars_2024"
    assert finds(lake, "joins:orders.csv") == "customers"
    assert finds(lake, "group:cars_2023.csv") == "cars_2023 cars_2024"
    diverse = lake.search("horsepower", diverse=True)
    assert (diverse.total, [hit.similar for hit in diverse]) == (1, [1])


def test_semantics_driven_search(lake):
    assert finds(lake, "term:urn:x:Vehicle") == finds(lake, "term:conveyance") == "cars_2023"
    assert [(hit.name, hit.why[0].way) for hit in lake.search("conveyance")] == [("cars_2023.csv", "term")]


def test_all_kinds_of_search_combine(lake):
    assert finds(lake, "fiat area:landing column:maker like:cars_2024.csv term:Conveyance -from:orders.csv") == (
        "cars_2023"
    )


@pytest.mark.parametrize(
    ("text", "name", "field", "marked", "way"),
    [
        ("home city", "customers.csv", "column", ["homeCity"], "word"),
        ("homecity", "customers.csv", "column", ["homeCity"], "word"),
        ("grandtotal", "summary.csv", "column", ["grand total"], "word"),
        ("regle", "orders.csv", "column", ["réglé"], "word"),
        ("zurich", "customers.csv", "value", ["Zürich"], "word"),
        ("takigns", "revenue.jsonl", "column", ["takings"], "typo"),
        ("summ", "summary.csv", "name", ["summary"], "prefix"),
        ('"the b shop"', "orders.csv", "description", ["the", "b", "shop", "b"], "word"),
        ("voiture 2024", "cars_2024.csv", "name", ["2024"], "word"),
        ("road transport name:2024", "cars_2024.csv", "column", ["automobile"], "thesaurus"),
        ("nightly", "Nightly sums", "name", ["Nightly"], "word"),
        ("till", "Till exports", "name", ["Till"], "word"),
        ("scheduler", "Scheduler", "name", ["Scheduler"], "word"),
        ("apollo", "Apollo", "name", ["Apollo"], "word"),
    ],
)
def test_a_hit_says_why_it_matched(lake, text, name, field, marked, way):
    hit = lake.search(text).results[0]
    why = hit.why[0]
    assert (hit.name, why.field, [why.text[start:end] for start, end in why.ranges], why.way) == (
        *(name, field, marked, way),
    )


def test_personal_values_and_deleted_datasets_are_left_out(lake):
    assert finds(lake, "quokka") == finds(lake, "old") == finds(lake, "?!") == ""
    assert finds(lake, "old is:deleted") == "old"


def test_pages_cover_every_hit_and_facets_count_them_all(lake):
    pages = [lake.search("kind:dataset", limit=4, offset=offset) for offset in (0, 4, 10**12)]
    assert [hit.path for page in pages for hit in page] == sorted(FILES.keys() - {"landing/old.csv"})
    assert [(each.value, each.count) for each in pages[1].facets["format"]] == [("csv", 5), ("jsonl", 1)]
    for each in (each for counts in pages[0].facets.values() for each in counts):
        assert lake.search(f"kind:dataset {each.filter}", limit=0).total == each.count, each


def test_classes_and_disjunctive_filters_give_a_subgraph(lake):
    def post(*filters, classes=("Dataset",)):
        body = json.dumps({"classes": classes, "filters": filters}).encode()
        request = Request("POST", "/api/search", content=body, headers={"Content-Type": "application/json"})
        found = lake._transport.send(request).json()
        return sorted(node["name"] for node in found["nodes"]), [link["type"] for link in found["relationships"]]

    large = {"class": "Dataset", "property": "current/rowCount", "operator": ">", "value": 100}
    worked = {"class": "Dataset", "relationship": "area", "value": "working"}
    assert post(large, worked, classes=["Dataset", "Project"]) == (
        ["Apollo", "orders.csv", "revenue.jsonl", "shop"],
        ["kg:project", "kg:project", "prov:wasDerivedFrom", "kg:upstream"],
    )
    assert post({"property": "priority", "value": "low"})[0] == ["summary.csv"]
    alike = {"relationship": "similarTo", "property": "score", "operator": ">=", "value": 0.5}
    strong = "SELECT DISTINCT ?name { [] rdfs:label ?name ; kg:similarityLink/kg:score ?score FILTER (?score >= 0.5) }"
    assert post(alike)[0] == sorted(row["name"] for row in lake.query(strong))
    assert "cars_2023.csv" in post(alike)[0]
    assert post(alike | {"value": 1.5})[0] == []
    with pytest.raises(kg.BadInput, match="no class 'Datset'"):
        post(classes=["Datset"])


def test_the_command_lists_hits_with_reasons(lake):
    from click.testing import CliRunner

    from kg.cli import kg as command

    words = ["search", "takigns", "-format:csv", "--facets", "--store", str(lake.root.parent / "store")]
    printed = CliRunner().invoke(command, words, catch_exceptions=False).stdout
    assert printed.startswith("working/revenue.jsonl\n    column: takings  (typo)\n")
    assert "jsonl 1" in printed


def test_the_client_asks_for_a_subgraph(client, write, read_here):
    client.crawl(write({"short.csv": "a,b\n1,2\n", "long.csv": "a,b\n" + "1,2\n" * 20}))
    found = client.search_graph(["Dataset"], [{"property": "current/rowCount", "operator": ">", "value": 5}])
    assert found.total == 1
    assert found.nodes[0].iri.endswith("long.csv")


def test_like_and_joins_find_more_than_they_first_ask_for(client, write, read_here, monkeypatch):
    monkeypatch.setattr("kg.explore.search.conditions._FIRST_MEASURED", 2)
    rows = [f"berth-{n},{n * 7}\n" for n in range(40)]
    client.crawl(write({f"{name}.csv": "berth_id,depth\n" + "".join(rows[n:]) for n, name in enumerate("abcdef")}))
    assert client.search("like:a.csv").total == client.search("joins:a.csv").total == 5
