"""DCAT and PROV-O say what our own terms say, through every change, and feed nothing back."""

import gzip
import io
import os
import sqlite3
import zipfile
from contextlib import closing

import pytest
from rdflib import Graph, URIRef

from kg.rdf.vocabulary import DCAT, DCT, PREFIXES

pytestmark = pytest.mark.usefixtures("read_here")
DECLARED = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
TABLE = "city,n\nLyon,1\n"
STANDARD = 'REGEX(STR(IF(?p = rdf:type, ?o, ?p)), "/dcat#|/dc/terms/|#generatedAtTime")'
RUN = """<urn:x:{name}> a kg:Operation ; kg:operationType <urn:x:job> ; kg:input <{source}> ; kg:output <{target}> ;
  prov:endedAtTime "{day}T00:00:00Z"^^xsd:dateTime . <urn:x:job> a kg:OperationType ."""


def push(client, turtle, **options):
    client.push(DECLARED + turtle, **options)


def found(client, pattern):
    return sorted(str(row["x"]) for row in client.query(f"SELECT ?x {{ {pattern} }}"))


def assert_a_rebuild_agrees(client):
    everything = "?s ?p ?o BIND (CONCAT(STR(?s), STR(?p), STR(?o)) AS ?x) FILTER (!STRSTARTS(STR(?p), STR(kg:)))"
    before = set(found(client, f'{everything} FILTER (!REGEX(STR(?s), "^urn:kg:(system|commit|event)"))'))
    client.rules(rebuild=True)
    assert set(found(client, f'{everything} FILTER (!REGEX(STR(?s), "^urn:kg:(system|commit|event)"))')) == before


def test_a_table_costs_at_most_twelve_triples(client, write):
    client.crawl(root := write({"a.csv.gz": gzip.compress(TABLE.encode())}))
    derived = f"""GRAPH <urn:kg:graph:default:inferred> {{ ?s ?p ?o }} BIND (?p AS ?x)
      FILTER ({STANDARD} && ?o != dcat:Dataset && CONTAINS(CONCAT(STR(?s), STR(?o)), "{root.as_uri()}"))"""
    assert len(found(client, derived)) == 12


def test_the_distribution_follows_new_versions_moves_and_deletion(client, write):
    sizes = "[] dcat:dataset/dcat:distribution/dcat:byteSize ?x"
    client.crawl(root := write({"old/a.csv": TABLE, "keep.bin": b"\0"}))
    write({"old/a.csv": TABLE + "Nice,2\n"})
    os.utime(root / "old/a.csv", (2e9, 2e9))
    client.crawl(root)
    assert found(client, sizes) == found(client, "[] dcat:byteSize ?x") == ["1", "21"]
    assert found(client, '[] dct:title "a.csv" ; dct:modified ?x') == ["2033-05-18 03:33:20+00:00"]

    (root / "old/a.csv").rename(root / "b.csv")
    client.move(root / "old/a.csv", root / "b.csv")
    assert found(client, "[] dcat:dataset/dct:title ?x") == ["b.csv", "keep.bin"]
    assert found(client, "[] dcat:downloadURL ?x") == [(root / name).as_uri() for name in ("b.csv", "keep.bin")]
    assert_a_rebuild_agrees(client)

    content = (root / "b.csv").read_bytes()
    (root / "b.csv").unlink()
    client.crawl(root)
    assert found(client, "[] dcat:dataset/dct:title ?x") == ["keep.bin"]
    assert found(client, "[] a dcat:Distribution ; dcat:byteSize ?x") == ["1"]
    client.crawl(write({"b.csv": content}))
    assert found(client, sizes) == ["1", "21"]
    assert_a_rebuild_agrees(client)


def test_only_a_file_of_its_own_can_be_downloaded(client, write):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("in.csv", TABLE)
    feeds = {
        f"logs/{name}_2024-01-{day:02}.csv": f"{name},n\n{day},{day}\n"
        for name in ("hits", "sales")
        for day in range(1, 13)
    }
    root = write({"box.zip": packed.getvalue(), **feeds})
    with closing(sqlite3.connect(root / "db.sqlite")) as database:
        database.executescript("CREATE TABLE t (a); CREATE TABLE u (b)")
    client.crawl(root)
    box, db, logs = ((root / name).as_uri() for name in ("box.zip", "db.sqlite", "logs"))
    assert found(client, "[] dcat:downloadURL ?x") == [box, db]
    assert found(client, "[] dcat:dataset/dcat:distribution/dcat:accessURL ?x") == [box, box, db, db, db, logs, logs]
    assert found(client, "[] dct:isPartOf ?x") == [box, db, db]
    push(client, f"<{box}#member=in.csv> a dcat:Dataset .")
    assert found(client, "[] kg:describes ?x") == []


@pytest.mark.parametrize(
    "said", ['dct:title "Villes"@fr', 'dct:title "Villes"', 'a schema:Dataset ; schema:name "Villes"']
)
def test_a_persons_title_takes_the_place_of_the_derived_one(client, write, said):
    client.crawl(root := write({"a.csv": TABLE}))
    node = f"<{(root / 'a.csv').as_uri()}>"
    assert client.show("a.csv").title is None
    push(client, f"{node} {said} .")
    assert found(client, f"{node} dct:title ?x") == [client.show("a.csv").title] == ["Villes"]
    push(client, f"{node} {said} .", retract=True)
    assert found(client, f"{node} dct:title ?x") == ["a.csv"]


def test_a_retracted_title_leaves_no_label_behind(client):
    push(client, '<urn:x:d> a dcat:Dataset ; dct:title "Rain" .')
    assert found(client, "[] a dcat:Catalog ; dcat:dataset/rdfs:label ?x") == ["Rain"]
    client.update('DELETE DATA { <urn:x:d> dct:title "Rain" }')
    assert found(client, "<urn:x:d> rdfs:label|dct:title ?x") == []


def test_twins_keep_their_own_derived_titles(client, write):
    client.crawl(root := write({"a.csv": TABLE, "b.csv": "x,y\n1,2\n"}))
    push(client, f"<{(root / 'a.csv').as_uri()}> owl:sameAs <{(root / 'b.csv').as_uri()}> .")
    assert found(client, "[] dcat:dataset/dct:title ?x") == ["a.csv", "b.csv"]


def test_an_object_has_one_generation_time_and_a_stated_one_wins(client):
    push(client, '<urn:x:o> a kg:Object ; dct:modified "2024-01-01T00:00:00Z"^^xsd:dateTime .')
    for said, day in (
        ('<urn:x:r> prov:generated <urn:x:o> ; prov:endedAtTime "2024-01-03T00:00:00Z"^^xsd:dateTime .', "03"),
        ('<urn:x:o> prov:generatedAtTime "2024-01-02T00:00:00Z"^^xsd:dateTime .', "02"),
    ):
        push(client, said)
        assert found(client, "<urn:x:o> prov:generatedAtTime ?x") == [f"2024-01-{day} 00:00:00+00:00"]
    push(client, said, retract=True)
    assert found(client, "<urn:x:o> prov:generatedAtTime ?x") == ["2024-01-03 00:00:00+00:00"]


def test_a_rejected_parent_is_no_source(client):
    push(client, "<urn:x:p> prov:wasDerivedFrom <urn:x:q> .")
    push(client, RUN.format(name="r", source="s3://l/a", target="s3://l/b", day="2024-01-01"))
    assert found(client, "<s3://l/b> prov:wasDerivedFrom ?x") == ["s3://l/a"]
    client.reject("s3://l/b", "kg:upstream", "s3://l/a")
    assert found(client, "<s3://l/b> prov:wasDerivedFrom|kg:upstream ?x") == []


@pytest.mark.parametrize("has_own_rule", [False, True])
def test_datasets_that_feed_each_other_make_no_cycle_of_derivations(client, folder, has_own_rule):
    if has_own_rule:  # which takes the rules to a worker
        (folder.path / "rules").mkdir(exist_ok=True)
        (folder.path / "rules/fed.rq").write_text("CONSTRUCT { ?a <urn:x:fedBy> ?b } WHERE { ?a kg:upstream ?b }")
    derived = "?x a dcat:Dataset ; prov:wasDerivedFrom []"
    for day, (source, target) in enumerate(("ab", "bc", "cd", "ca"), 1):
        push(client, RUN.format(name=day, source=f"s3://l/{source}", target=f"s3://l/{target}", day=f"2024-01-0{day}"))
    assert found(client, derived) == ["s3://l/d"]
    assert_a_rebuild_agrees(client)
    client.reject("s3://l/a", "kg:upstream", "s3://l/c")
    assert found(client, derived) == ["s3://l/b", "s3://l/c", "s3://l/d"]


def test_a_hidden_catalog_stays_hidden_and_the_export_shows_the_same_facts(client, write, serve):
    client.crawl(root := write({"open/a.csv": TABLE, "vault/secret.csv": "x,y\n1,2\n"}))
    public, secret = ((root / name).as_uri() for name in ("open/a.csv", "vault/secret.csv"))
    push(client, RUN.format(name="r", source=secret, target=public, day="2024-01-01"))
    client.create_catalog("vault", [root / "vault"])
    assert found(client, "<urn:kg:catalog:vault> dcat:dataset ?x") == [secret]
    assert found(client, "<urn:kg:catalog:default> dcat:dataset ?x") == [public]

    client.export(output := io.BytesIO(), "dcat")
    exported = Graph().parse(data=output.getvalue())
    assert (URIRef(public), URIRef("http://www.w3.org/ns/prov#wasDerivedFrom"), URIRef(secret)) in exported
    facts = [
        f for f in exported if f[0].startswith("file:") and str(f[1]) != DCT.identifier.value and "spdx" not in str(f)
    ]
    assert any(str(fact[1]) == DCAT.downloadURL.value for fact in facts)
    assert client.query(f"ASK {{ {' . '.join(' '.join(term.n3() for term in fact) for fact in facts)} }}")

    headers = {"Authorization": f"Bearer {client.create_token('reader', read='default')}"}
    query = f"SELECT * {{ ?s ?p ?o FILTER ({STANDARD} || STRSTARTS(STR(?p), STR(prov:))) }}"
    seen = serve().get("/sparql", params={"query": query}, headers=headers).text
    assert public in seen and "vault" not in seen
