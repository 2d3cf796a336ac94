import json
from pathlib import Path

import pytest
import rdflib
from prov.model import ProvDocument

import kg
from kg.rdf.vocabulary import PREFIXES

pytestmark = pytest.mark.slow
HEAD = "".join(f"@prefix {prefix}: <{namespace}> .\n" for prefix, namespace in PREFIXES.items())
EXAMPLES = Path(__file__).parents[2] / "examples/moses"


def values(client, pattern):
    return sorted(row["v"] for row in client.query(f"SELECT ?v {{ {pattern} }}"))


def test_a_correction_on_a_column_outlives_versions_and_the_column_itself(client, write, read_here):
    def crawl(text):
        client.crawl(root := write({"a.csv": text}), jobs=1)
        return f"<{(root / 'a.csv').as_uri()}#column=zip>"

    def datatypes():
        return [row["t"].rpartition("#")[2] for row in client.query(f"SELECT ?t {{ {column} kg:datatype ?t }}")]

    column = crawl("id,zip\n1,7\n")
    correction = f"{column} <https://w3id.org/lake-kg#datatype> <http://www.w3.org/2001/XMLSchema#string> ."
    client.push(correction)
    crawl("id\n1\n")
    crawl("id,zip\n1,7.5\n2,8\n")
    assert datatypes() == ["string"]
    client.push(correction, retract=True)
    assert datatypes() in (["decimal"], ["double"])


def test_the_moses_example_says_the_same_in_turtle_and_json_ld(client):
    assert client.push(EXAMPLES / "example-1.ttl").added > 50
    again = client.push(EXAMPLES / "example-1.jsonld", name=(EXAMPLES / "example-1.ttl").as_uri(), replace=True)
    assert (again.added, again.removed) == (0, 0)
    made_from_people = """?in kg:term dbo:Person ; kg:current ?raw . ?raw kg:schemaVariant/kg:attribute/kg:domain [] .
        ?out kg:path ?v ; kg:current/prov:wasGeneratedBy/prov:used ?raw"""
    assert values(client, made_from_people) == ["working/customers.parquet"]


def test_a_second_push_changes_nothing_and_the_first_records_who_and_when(client):
    text = HEAD + '<urn:a> kg:facet [ kg:key "k" ; kg:value 01 ] . [] <urn:p> (1 2) .'
    assert client.push(text, dry_run=True).commit is None
    number = client.push(text).commit
    assert client.push(text).commit is None
    assert values(client, "[] kg:subject <urn:a> ; kg:commit [ kg:sequence ?v ; dct:creator [] ; dct:created [] ]") == [
        number
    ]
    assert client.push(text, retract=True).removed == 8


def test_replace_and_retract_leave_what_others_say(client):
    client.push(HEAD + '<urn:a> dcat:keyword "one", "shared", "tagged" ; dct:title "First" ; <urn:n> 01 .', name="one")
    client.push(HEAD + '<urn:a> dcat:keyword "two", "shared" ; dct:title "Second" ; <urn:n> 1 .', name="two")
    client.tag("urn:a", keywords="tagged")
    assert values(client, "<urn:a> dct:title ?v") == ["Second"]
    client.push(b"", name="two", retract=True)
    said = "<urn:a> ?p ?o BIND(STR(?o) AS ?v)"
    assert values(client, said) == ["1", "First", "one", "shared", "tagged"]
    client.push(HEAD + '<urn:a> dcat:keyword "new" .', name="one", replace=True)
    assert values(client, said) == ["new", "tagged"]
    with pytest.raises(kg.NotFound):
        client.push(b"", name="two", retract=True)


def test_a_refused_replacement_leaves_the_record_of_the_document(client):
    client.push("<urn:a> <urn:p> 1 .", name="one")
    with pytest.raises(kg.Forbidden):
        client.push(HEAD + "<urn:a> kg:catalog <urn:b> .", name="one", replace=True)
    with pytest.raises(kg.BadInput, match="no statements"):
        client.push(b"", name="one", replace=True)
    assert client.push(b"", name="one", retract=True).removed == 1


@pytest.mark.parametrize(
    "text",
    [
        "kg:Dataset rdfs:subClassOf kg:Source .",
        "<urn:e> a kg:Event .",
        "<urn:kg:graph:default:extracted> { <urn:a> <urn:p> 1 }",
        "<https://w3id.org/lake-kg> { <urn:a> <urn:p> 1 }",
    ],
)
def test_the_catalogs_own_records_cannot_be_pushed(client, text):
    with pytest.raises(kg.Forbidden):
        client.push(HEAD + text)


def test_graph_takes_the_whole_document_and_objects_can_be_pushed(client):
    document = ProvDocument()
    document.add_namespace("x", "urn:x:")
    document.entity("x:outer")
    document.bundle("x:bundle").entity("x:inner")
    client.push(document, graph="urn:g")
    assert values(client, "GRAPH <urn:g> { ?v a prov:Entity }") == ["urn:x:inner", "urn:x:outer"]
    graphs = [rdflib.Graph().parse(data="<urn:a> <urn:p> [ <urn:q> 1 ] .", format="turtle") for _ in range(2)]
    assert [client.push(graph).added for graph in graphs] == [2, 0]


def test_a_pushed_value_outlives_crawls_and_gives_way_when_retracted(client, write):
    root = write({"a.csv": "id\n1\n", "../notes.ttl": HEAD + "<lake/a.csv#column=id> kg:datatype xsd:string ."})
    client.crawl(root, jobs=1)
    client.push(root.parent / "notes.ttl")
    client.tag("a.csv", column="id", description="The key", terms=["dbo:Person"], facets={"pii": "no"})
    client.tag(root / "a.csv", keywords=["x", "y"], facets={"priority": "low"})
    client.tag("a.csv", facets={"priority": "high"}, remove_keywords=["y"])
    client.crawl(write({"a.csv": "id\n1\n2\n"}), jobs=1)
    shown = client.show("a.csv")
    assert (shown.rows, shown.keywords, shown.facets) == (2, ["x"], [("priority", "high")])
    column = shown.columns[0]
    assert (column.datatype, column.description, column.terms) == ("string", "The key", [PREFIXES["dbo"] + "Person"])
    client.push(str(root.parent / "notes.ttl"), retract=True)
    client.push('<urn:d> a <https://w3id.org/lake-kg#Domain> ; <http://www.w3.org/2000/01/rdf-schema#label> "Key" .')
    removed = client.tag("a.csv", column="id", domain="key", remove_facets=["pii", "other"], remove_description=True)
    column = client.show("a.csv").columns[0]
    assert (column.datatype, column.description, column.facets) == ("integer", None, [])
    assert any("'other'" in warning for warning in removed.warnings)
    assert values(client, f"<{column.iri}> kg:domain ?v") == ["urn:d"]
    with pytest.raises(kg.NotFound, match="Did you mean 'id'"):
        client.tag("a.csv", column="idd", keywords=["x"])


def test_descriptions_become_datasets_tied_to_files_in_either_order(client, write):
    root = write({"a.csv": "id\n1\n"})
    croissant = {
        "@context": {"@vocab": "http://schema.org/"},
        "@id": "urn:moths",
        "@type": "Dataset",
        "name": "Moths",
        "keywords": "night, traps",
        "distribution": [{"contentUrl": "lake/a.csv"}, {"contentUrl": str(root / "b c.csv")}],
    }
    (file := root.parent / "croissant.json").write_text(json.dumps(croissant))
    client.push(file)
    assert client.show("Moths").describes == []
    client.crawl(write({"b c.csv": "n\n1\n"}), jobs=1)
    dcat = f"<urn:counts> a dcat:Dataset ; dcat:distribution [ dcat:downloadURL <{(root / 'a.csv').as_uri()}> ] ."
    client.push(HEAD + dcat)
    shown = client.show("Moths")
    assert (len(shown.describes), shown.keywords) == (2, ["night", "traps"])
    assert client.show("a.csv").described_by == ["urn:counts", "urn:moths"]
    client.push(file, retract=True)
    client.push(HEAD + dcat, retract=True)
    assert not client.query("ASK { ?s ?p ?o FILTER(STRSTARTS(STR(?s), 'urn:moths') || ?s = <urn:counts>) }")


def test_the_command_stores_good_files_and_reports_bad_ones(command, write, client):
    root = write({"good.ttl": "<urn:a> <urn:p> 1 .", "bad.ttl": HEAD + '<urn:b> a kg:Object ; kg:size "large" .'})
    done = command("push", root / "bad.ttl", root / "good.ttl", "--report", root / "report.ttl")
    assert (done.returncode, "1 statement added" in done.stdout, "urn:b" in done.stderr) == (1, True, True)
    assert (None, rdflib.RDF.type, rdflib.SH.ValidationReport) in rdflib.Graph().parse(root / "report.ttl")
    assert command("tag", "urn:a", "--facet", "k=a=b").returncode == 0
    assert values(client, "<urn:a> kg:facet/kg:value ?v") == ["a=b"]
