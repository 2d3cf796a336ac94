"""The six features that MEDAL asks of a metadata system, each from files to answers."""

import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as root_command

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]
HEAD = """@prefix kg: <https://w3id.org/lake-kg#> . @prefix prov: <http://www.w3.org/ns/prov#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> . """
PRODUCTS = "sku,price\nA1,3\nB2,4\n"
FILES = {
    "products.csv": PRODUCTS,
    "spring.md": "# Spring\n\nBarley and wheat harvest suffered from drought; irrigation saved the barley fields.",
    "autumn.md": "# Autumn\n\nThe wheat harvest recovered after drought, and irrigation of barley fields ended.",
    "payroll.md": "# Payroll\n\nSalaries, pensions and overtime are transferred monthly.",
}


@pytest.fixture
def lake(client, write):
    client.crawl(root := write(FILES))
    return root


@pytest.fixture
def run(folder):
    return lambda *words: CliRunner().invoke(root_command, ["--store", str(folder.path), *map(str, words)]).output


def totals(client):
    query = (
        """SELECT * { ?d kg:path "products.csv" ; kg:versionCount ?v ; kg:representationCount ?r ; kg:totalSize ?s }"""
    )
    (row,) = client.query(query)
    return row["v"], row["r"], row["s"]


def test_semantic_enrichment_groups_data_by_equivalent_tags(client, lake):
    client.push(HEAD + '<urn:goods> a skos:Concept ; skos:prefLabel "goods" ; skos:altLabel "wares" .')
    client.tag("products.csv", keywords=["wares"], description="What is for sale")
    client.tag("spring.md", terms=["urn:goods"])
    assert client.show("products.csv").description == "What is for sale"
    assert [each.path for each in client.show_group("tag", "goods").members] == ["products.csv", "spring.md"]


def test_data_indexing_finds_documents_by_their_text_and_tables_by_their_columns(client, lake):
    assert {hit.path for hit in client.search("irrigation")} == {"spring.md", "autumn.md"}
    assert [hit.path for hit in client.search("sku")] == ["products.csv"]


def test_link_generation_finds_documents_with_words_in_common(client, lake):
    spring = client.show("spring.md")
    assert (spring.title, spring.words[0]) == ("Spring", ("barley", 2))
    assert [(each.name, each.origin) for each in spring.similar] == [("autumn.md", "inferred")]
    assert not client.show("payroll.md").similar


def test_data_polymorphism_gives_each_version_a_tree_of_representations(client, lake, run, tmp_path):
    (stored := tmp_path / "products.json").write_text("0123456789")
    run("represent", "products.csv", "as JSON", "--transformation", "Convert", "--location", stored)
    client.represent("products.csv", "schema", "Extract it", made_from="as JSON", script="keys(rows)", size=1)
    client.represent("products.csv", "schema", "Extract the schema", made_from="as JSON", script="keys(rows)")
    (version,) = client.show("products.csv").versions
    first, second = version.representations
    assert (first.made_from, first.location, first.on_demand) == (version.iri, stored.as_uri(), False)
    assert (second.made_from, second.transformation, second.on_demand) == (first.iri, "Extract the schema", True)
    assert totals(client) == (1, 2, len(PRODUCTS) + 10)
    assert "Extract the schema" in run("show", "products.csv")
    assert client.why("products.csv", "kg:totalSize")[0].explanation.rule == "totals"
    with pytest.raises(kg.Conflict):
        client.represent("products.csv", "as JSON", "Turn round", made_from="schema")
    for link in ("prov:wasDerivedFrom", "kg:isVersionOf"):
        with pytest.raises(kg.Invalid):
            client.push(f"{HEAD} <urn:next> a kg:Object ; {link} <{first.iri}> .")


def test_totals_follow_pushes_and_updates(client, lake):
    dataset = (lake / "products.csv").as_uri()
    document = f"""{HEAD} <urn:v> a kg:Object ; prov:specializationOf <{dataset}> ; kg:size 100 .
        <urn:r> a kg:Representation ; kg:representationOf <urn:v> . <urn:s> a kg:Representation ;
        kg:representationOf <urn:r> ."""
    client.push(document)
    assert totals(client) == (2, 2, len(PRODUCTS) + 100)
    client.update("INSERT DATA { <urn:s> kg:size 5 }")
    assert totals(client) == (2, 2, len(PRODUCTS) + 105)
    client.push(document, retract=True)
    assert totals(client) == (1, 0, len(PRODUCTS))


def test_data_versioning_keeps_earlier_states_with_their_representations(client, lake, write):
    client.represent("products.csv", "prices", "Keep one column")
    client.crawl(write({"products.csv": (later := "sku,price,stock\nA1,3,0\n")}))
    new, old = client.show("products.csv").versions
    assert (new.rows, new.representations, old.rows, old.representations[0].name) == (1, [], 2, "prices")
    assert "stock" in new.changes[0]
    assert totals(client) == (2, 1, len(PRODUCTS + later))


def test_usage_tracking_tells_who_did_what(client, lake, run):
    client.tag("payroll.md", keywords=["staff"])
    for name in ("spring.md", "products.csv", "spring.md"):
        client.show(name)
    used = [(each.path, each.views, each.changes) for each in client.most_used(limit=3).results]
    assert used == [("spring.md", 2, 1), ("products.csv", 1, 1), ("payroll.md", 0, 2)]
    client.search("barley")
    history = client.usage_history().results
    assert history[0].text == "barley"
    assert [each.action for each in history] == ["search"] + ["view"] * 3 + ["change"] + ["create"] * 4
    assert "spring.md" in run("usage").splitlines()[2]
    assert "change" in run("usage", "--user", history[0].user)
