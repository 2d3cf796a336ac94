"""Notes follow a moved file and `owl:sameAs` only to those who may read them, and leave with their document."""

from contextlib import closing

import pytest

import kg
from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change, Claim, Origin
from kg.rdf.terms import parse_statements
from kg.rdf.vocabulary import DCAT, PREFIXES
from kg.services import Services
from kg.store.graph.records import UNFINISHED

pytestmark = pytest.mark.slow
TABLE = "id,grade\n1,okapi\n2,tapir\n"


@pytest.fixture
def root(write, read_here, client):
    made = write({"hr/a.csv": TABLE, "hr/keep.csv": "x\n1\n", "shop/b.csv": "y\n2\n", "shop/c.csv": "z\n3\n"})
    for name in ("hr", "shop"):
        client.create_catalog(name, made / name)
    client.crawl(made)
    return made


@pytest.fixture
def push(client, root, tmp_path):
    def send(text=None, name="notes", **options):
        path = tmp_path / f"{name}.trig"
        if text is not None:
            prefixes = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())
            path.write_text(f"BASE <{root.as_uri()}/>\n{prefixes}{text}")
        return client.push(path, **options)

    return send


@pytest.fixture
def move(client, root):
    def rename(old, new):
        (root / old).rename(root / new)
        client.crawl(root)

    return rename


@pytest.fixture
def shop_sees(client, serve, root):
    http, token = serve(), client.create_token("clerk", read="shop")

    def sees(word):
        texts = [http.get("/api/export", auth=("", token)).raise_for_status().text]
        for path in (root / "shop").iterdir():
            texts.append(http.get("/dataset", params={"iri": path.as_uri()}, auth=("", token)).raise_for_status().text)
        hits = http.get("/api/search", params={"q": word}, auth=("", token)).json()["results"]
        return bool(hits) or any(word in text for text in texts)

    return sees


def notes(client, path):
    """Return the texts that end in `!` on a Dataset, its columns and its Facets."""
    query = f"SELECT ?o {{ ?d kg:path '{path}' ; kg:column?/kg:facet? ?n . ?n ?p ?o FILTER STRENDS(STR(?o), '!') }}"
    return {row["o"] for row in client.query(query)}


NOTES = """<hr/a.csv> dct:description "about!" ; dcat:keyword "word!" ; kg:facet [ kg:key "k" ; kg:value "facet!" ] .
<hr/a.csv#column=id> dct:description "column!" ."""
ALL = {"about!", "word!", "facet!", "column!"}


def test_notes_stay_behind_when_a_file_leaves_its_catalog(client, push, move, shop_sees):
    push(NOTES)
    move("hr/a.csv", "shop/a.csv")
    assert client.query("ASK { [ kg:path 'shop/a.csv' ] dct:replaces/dct:description 'about!' }")
    assert shop_sees("okapi") and not any(map(shop_sees, ALL))


def test_notes_follow_a_file_out_of_a_public_catalog(client, push, move):
    client.change_catalog("hr", public=True)
    push(NOTES)
    move("hr/a.csv", "shop/a.csv")
    assert notes(client, "shop/a.csv") == ALL


@pytest.mark.parametrize(
    "mark",
    [
        "<hr/a.csv#column=grade> kg:personal true .",
        "<hr/a.csv#column=grade> kg:domain domain:iban .",
        "<hr/marks> { <hr/a.csv#column=grade> kg:domain domain:iban }",
    ],
)
def test_a_personal_column_stays_withheld_in_another_catalog(client, push, move, shop_sees, write, mark):
    push(mark)
    move("hr/a.csv", "shop/a.csv")
    assert shop_sees("grade") and not shop_sees("okapi")
    assert not client.query("ASK { [ kg:path 'shop/a.csv' ] kg:column/kg:domain domain:iban }")
    client.crawl(write({"shop/a.csv": TABLE + "3,okapi\n"}))
    assert not shop_sees("okapi")


def test_retracting_takes_back_the_copies_of_every_move_but_not_what_others_say(client, push, move):
    push(NOTES)
    move("hr/a.csv", "hr/d.csv")
    move("hr/d.csv", "hr/e.csv")
    assert notes(client, "hr/e.csv") == ALL
    push('<hr/e.csv> dcat:keyword "word!" .', "other")
    push(retract=True)
    assert notes(client, "hr/e.csv") == {"word!"}
    push(name="other", retract=True)
    assert not client.query("ASK { ?s ?p ?o FILTER STRENDS(STR(?o), '!') }")


def test_replacing_keeps_changes_and_drops_copies_as_it_does_their_originals(client, push, move):
    push(NOTES)
    move("hr/a.csv", "hr/d.csv")
    push(NOTES.replace("about!", "better!").replace('dcat:keyword "word!" ;', ""), replace=True)
    assert notes(client, "hr/d.csv") == {"better!", "facet!", "column!"}
    push('<hr/d.csv> dct:description "better!" .', replace=True)
    assert notes(client, "hr/d.csv") == {"better!"}


def test_retracting_takes_back_what_a_merge_moved(client, push, write):
    run = """<urn:x:run> a kg:Operation ; kg:status "completed" ; kg:writesTo <hr/new.csv#version=mine> ;
        prov:startedAtTime "2001-01-01T00:00:00Z"^^xsd:dateTime ;
        prov:endedAtTime "2999-01-01T00:00:00Z"^^xsd:dateTime .
        <hr/new.csv> a kg:Dataset ; rdfs:label "new" .
        <hr/new.csv#version=mine> a kg:Object ; prov:specializationOf <hr/new.csv> ."""
    push(run, "run")
    push('<hr/new.csv#version=mine> dct:description "merged!" . <hr/a.csv> rdfs:seeAlso <hr/new.csv#version=mine> .')
    client.crawl(write({"hr/new.csv": "n\n9\n"}))
    assert client.query("ASK { ?d rdfs:seeAlso [ kg:checksum ?sum ; dct:description 'merged!' ] }")
    push(retract=True)
    assert not client.query("ASK { { ?s ?p 'merged!' } UNION { ?d kg:path ?path ; rdfs:seeAlso ?o } }")


def test_twins_share_notes_within_a_catalog_and_not_across(client, push, shop_sees):
    push("<shop/b.csv> owl:sameAs <hr/a.csv> . <hr/a.csv> owl:sameAs <hr/keep.csv>, <shop/c.csv> .", "same")
    push("""<hr/a.csv> dcat:keyword "private!" ; <urn:x:p> "own!" ; a <urn:x:Doomed> .
        <shop/b.csv> dcat:keyword "open!" .
        <shop/c.csv> <urn:x:accuses> <hr/a.csv> . <hr/asides> { <shop/b.csv> dcat:keyword "aside!" }""")
    assert not any(map(shop_sees, ("private!", "own!", "Doomed", "accuses", "aside!")))
    assert notes(client, "shop/c.csv") == {"open!"}
    assert notes(client, "hr/keep.csv") == {"private!", "own!", "aside!"}
    push('<shop/b.csv> dcat:keyword "private!" .', "agrees")
    assert "private!" in notes(client, "shop/c.csv")
    push(name="agrees", retract=True)
    assert not shop_sees("private!")


def test_what_twins_share_follows_changes_to_catalogs(client, push, root, shop_sees):
    push('<shop/b.csv> owl:sameAs <hr/a.csv> . <hr/a.csv> dcat:keyword "private!" .')
    for public in (True, False):
        client.change_catalog("hr", public=public)
        assert bool(notes(client, "shop/b.csv")) == public
    client.change_catalog("hr", dirs=root / "shop/b.csv")
    assert notes(client, "shop/b.csv") == {"private!"}
    with pytest.raises(kg.Conflict):
        client.change_catalog("hr", remove_dirs=root / "shop/b.csv")
    client.change_catalog("hr", remove_dirs=root / "shop/b.csv", into="shop")
    assert shop_sees("b.csv") and not shop_sees("private!")


def test_an_upgrade_withdraws_copies_that_crossed_and_makes_the_rest_retractable(folder, write, read_here, tmp_path):
    root, document = write({"hr/a.csv": TABLE}), tmp_path / "notes.nt"

    def keyword(path, word):
        return f'<{(root / path).as_uri()}> {DCAT.keyword} "{word}" .\n'

    with kg.connect(folder.path) as client:
        client.create_catalog("hr", root / "hr")
        client.crawl(root)
        for old, new in (("hr/a.csv", "hr/b.csv"), ("hr/b.csv", "c.csv"), ("c.csv", "d.csv")):
            (root / old).rename(root / new)
            client.crawl(root)
        document.write_text(keyword("hr/a.csv", "private!") + keyword("c.csv", "open!"))
        client.push(document)
    copies = "".join(keyword(path, "private!") for path in ("hr/b.csv", "c.csv", "d.csv")) + keyword("d.csv", "open!")
    unrecorded = Change(
        [Claim(Origin.PUSHED, each) for each in parse_statements(copies)], records={UNFINISHED: [""] * 3}
    )
    with closing(Services(folder)) as store:
        store.writer.commit(SYSTEM_CALLER, lambda _: unrecorded)
    with kg.connect(folder.path) as client:
        words = "SELECT ?d ?word { ?d dcat:keyword ?word } ORDER BY ?d"
        found = [(row["d"].rpartition("/")[2], row["word"]) for row in client.query(words)]
        assert found == [("c.csv", "open!"), ("d.csv", "open!"), ("a.csv", "private!"), ("b.csv", "private!")]
        client.push(document, retract=True)
        assert not list(client.query(words))


def test_a_writer_replaces_or_ends_a_successor_that_they_may_not_read(client, serve, root):
    server = serve()
    with kg.connect(str(server.base_url), token=client.create_token("clerk", write="shop")) as clerk:
        for edit, left in (({"successor": "c.csv"}, ["c.csv"]), ({"status": "certified"}, [])):
            client.tag("b.csv", status="deprecated", successor="hr/a.csv")
            assert "hr/" not in repr(clerk.tag("b.csv", **edit))
            assert [row["s"].rpartition("/")[2] for row in client.query("SELECT ?s { ?d kg:successor ?s }")] == left
        with pytest.raises(kg.NotFound):
            clerk.tag("b.csv", status="deprecated", successor="hr/a.csv")
