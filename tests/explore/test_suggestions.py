"""Suggested terms: their ranking and evidence, and the verdicts on them."""

import os
import shutil

import pytest

import kg
from kg.client.models import model_folder
from kg.explore.suggestions.labels import Label, LabelIndex
from kg.model.errors import Conflict, NotFound, Unavailable

pytestmark = pytest.mark.usefixtures("read_here")
X = "http://example.org/"
ONTOLOGY = """
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix schema: <http://schema.org/> .
:Place a owl:Class . :Harbour a owl:Class ; rdfs:label "harbour"@en, "Hafen"@de ; rdfs:subClassOf :Place .
:Ship a owl:Class . :Lighthouse a owl:Class . :Doctor a owl:Class .
:shipLength a owl:DatatypeProperty ; rdfs:label "length" ; rdfs:range xsd:double ;
    rdfs:domain [ a owl:Class ; owl:unionOf (:Ship :Lighthouse) ] .
:quayLength a owl:DatatypeProperty ; rdfs:label "length" ; rdfs:range xsd:double ; schema:domainIncludes :Harbour .
:launchDate a owl:DatatypeProperty ; rdfs:label "launch" ; rdfs:range xsd:date ; rdfs:domain :Ship .
:launchCount a owl:DatatypeProperty ; rdfs:label "launch" ; rdfs:range xsd:integer ; rdfs:domain :Ship .
:oldLength a owl:DatatypeProperty ; rdfs:label "length" ; owl:deprecated true .
:earnings a skos:Concept ; skos:prefLabel "Revenue" ; skos:altLabel "Turnover" .
"""
LAKE = {
    "a.csv": "vessel,length,launch\n" + "".join(f"Gull {n},3{n}.5,2001-04-1{n}\n" for n in range(6)),
    "b.csv": "Hafen,Length,turnover\nBergen,410.5,12\nKiel,922.5,31\n",
    "c.csv": "name,LENGTH_,lengths\nSkomer Lighthouse,3.5,1\nHook Lighthouse,4.5,2\n",
}


@pytest.fixture
def lake(client, write):
    client.crawl(root := write(LAKE))
    (file := root.parent / "sea.ttl").write_text(ONTOLOGY)
    client.push(file, graph="urn:example:sea")
    return root


def terms(client, dataset, column=None):
    return [each.term.removeprefix(X) for each in client.suggest(dataset, limit=9) if each.column == column]


def having(client, term):
    rows = client.query(f"SELECT ?node {{ ?node kg:term <{X}{term}> }}")
    return sorted(str(row["node"]).rpartition("/")[2] for row in rows)


@pytest.mark.parametrize(
    ("name", "context", "label"),
    [
        ("GDP (US$) [3]", "", "gross domestic product"),
        ("popul", "", "population"),
        ("birthdate", "", "birth date"),
        ("founded", "", "founding"),
        ("id", "customers", "customer ID"),
        ("tonnage date", "", "tonnage"),
    ],
)
def test_a_name_finds_its_label(name, context, label):
    labels = ["order ID", "customer ID", "gross domestic product", "population", "birth date", "date", "founding"]
    found = LabelIndex([[Label(text, False)] for text in (*labels, "tonnage")]).like(name, context)
    assert max(found.values()).label == label


def test_tables_and_columns_tell_each_others_terms(client, lake):
    assert [terms(client, name)[0] for name in LAKE] == ["Ship", "Harbour", "Lighthouse"]
    assert terms(client, "a.csv", "length") == ["shipLength", "quayLength"]
    assert "“Ship”" in "".join(client.suggest("a.csv", column="length")[0].evidence)
    assert terms(client, "b.csv", "Length") == ["quayLength", "shipLength"]
    launch, count = client.suggest("a.csv", column="launch")
    assert launch.term == X + "launchDate"
    assert "its range, date, suits a column of dates" in launch.evidence
    assert "but its range is integer, and the column holds dates" in count.evidence
    (revenue,) = client.suggest("b.csv", column="turnover", limit=1)
    assert (revenue.label, revenue.kind) == ("Revenue", "concept")
    assert revenue.evidence == ["the name “turnover” is its label “Turnover”"]
    assert not having(client, "launchDate")
    client.accept_term("a.csv", X + "Harbour")
    assert terms(client, "a.csv", "length")[0] == "quayLength"


def test_verdicts_hold_for_namesakes_and_outlast_a_crawl(client, write, lake):
    client.dismiss_term("b.csv", X + "shipLength", column="Length")
    done = client.accept_term("a.csv", X + "shipLength", column="length", namesakes=True)
    assert having(client, "shipLength") == ["a.csv#column=length", "c.csv#column=LENGTH_"]
    assert (len(done.changed), done.warnings) == (2, ["left alone: 1 namesake where the term was dismissed"])
    assert terms(client, "a.csv", "length") == ["quayLength"]
    (lake / "b.csv").rename(lake / "moved.csv")
    client.crawl(lake)
    assert terms(client, "moved.csv", "Length") == ["quayLength"]
    (lake / "moved.csv").rename(lake / "b.csv")
    client.crawl(lake)
    client.crawl(write({"b.csv": LAKE["b.csv"] + "Hull,77.5,9\n"}))
    assert terms(client, "b.csv", "Length") == ["quayLength"]
    assert [(each.column, each.term) for each in client.suggest("b.csv").dismissed] == [("Length", X + "shipLength")]
    client.restore_term("b.csv", X + "shipLength", column="Length")
    assert "shipLength" in terms(client, "b.csv", "Length")
    with pytest.raises(NotFound, match="not dismissed"):
        client.restore_term("b.csv", X + "shipLength", column="Length")
    with pytest.raises(Conflict, match="remove-term"):
        client.dismiss_term("a.csv", X + "shipLength", column="length")
    with pytest.raises(NotFound, match="Did you mean 'length'"):
        client.suggest("a.csv", column="lenght")
    with pytest.raises(NotFound, match="no term"):
        client.accept_term("a.csv", "no such term")


def test_a_dismissed_term_is_still_implied_and_tables_have_namesakes(client, write, lake):
    client.crawl(write({"old/B.tsv": "x\ty\n1\t2\n"}))
    client.dismiss_term("b.csv", X + "Place")
    client.accept_term("b.csv", X + "Harbour", namesakes=True)
    assert having(client, "Place") == ["B.tsv", "b.csv"]


def test_namesakes_in_a_catalog_that_one_cannot_write_are_left_alone(client, write, serve):
    root = write({f"{name}/t.csv": "length\n1.5\n" for name in ("own", "seen", "hidden")})
    for name in ("own", "seen", "hidden"):
        client.create_catalog(name, [root / name])
    client.crawl(root)
    token = client.create_token("clerk", read=["seen"], write=["own"])
    with kg.connect(str(serve().base_url), token=token) as clerk:
        done = clerk.accept_term("own/t.csv", X + "shipLength", column="length", namesakes=True)
    assert done.changed == [f"{root.as_uri()}/own/t.csv#column=length"]
    assert done.warnings == ["left alone: 1 namesake in a Catalog that you may not write"]


def test_a_glossary_term_is_accepted_by_its_label_and_a_deprecated_one_is_not_suggested(client, write):
    client.crawl(write({"customers.csv": "id,sales\n1,2.5\n"}))
    for label in ("Order ID", "Customer ID"):
        client.add_term(label)
    client.add_term("Sales", status="deprecated")
    assert not client.suggest("customers.csv", column="sales").results
    best = client.suggest("customers.csv", column="id")[0]
    assert best.label == "Customer ID"
    client.accept_term("customers.csv", "customer id", column="id")
    assert client.show("customers.csv").columns[0].terms == [best.term]


def test_without_a_vocabulary_it_says_how_to_get_one(client, write):
    client.crawl(write({"datasets.csv": "size,format\n1,csv\n"}))
    found = client.suggest("datasets.csv")
    assert not found.results
    assert "kg push --graph" in found.notice


@pytest.mark.slow
def test_a_model_finds_terms_that_share_no_word(client, folder, write, lake, tmp_path):
    try:
        model = shutil.copytree(model_folder("Xenova/all-MiniLM-L6-v2"), tmp_path / "model")
    except Unavailable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(error.cause)
    client.crawl(write({"physicians.csv": "ward,income\nnorth,3\n"}))
    assert not client.suggest("physicians.csv").results
    client.embed(model)
    (folder.index / "terms.npz").write_text("damaged")
    best = client.suggest("physicians.csv", limit=1)
    assert {(None, X + "Doctor"), ("income", X + "earnings")} <= {(each.column, each.term) for each in best}
    assert "near in meaning" in best[0].evidence[0]
    client.close()
    shutil.rmtree(model)
    with kg.connect(folder.path) as again:
        found = again.suggest("b.csv")
        again.embed(None)
    assert not (folder.index / "terms.npz").exists()
    assert found[0].term == X + "Harbour"
    assert "words alone" in found.notice
