"""Documents land where they were meant, corrections correct, and what was pushed can be listed and printed."""

import sqlite3
from contextlib import closing

import pytest
from pyoxigraph import Quad

from kg.cli.terminal import inert
from kg.explore.documents.corrector import MOST_FILES
from kg.explore.documents.listing import DocumentLibrary
from kg.explore.documents.misses import near_misses, unattached_notes
from kg.ingest.rdf.pushed import pushed_change
from kg.model.caller import Caller
from kg.model.errors import Conflict, NotFound
from kg.rdf.terms import parse_statements
from kg.rdf.vocabulary import PREFIXES
from kg.services import Services

PROLOGUE = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())


@pytest.fixture
def lake(write, read_here):
    root = write({"field/lichens.csv": "Genus,cover_pct\nUsnea,4\n", "hr/salaries.csv": "grade\n1\n"})
    with closing(sqlite3.connect(root / "herbarium.sqlite")) as database:
        database.executescript("CREATE TABLE Sheet (Shelf TEXT); CREATE TABLE Loan (Borrower TEXT)")
    with closing(sqlite3.connect(root / "single.db")) as database:
        database.execute("CREATE TABLE Plot (Slope TEXT)")
    return root


@pytest.fixture
def root(lake, client):
    client.crawl(lake)
    return lake


@pytest.fixture
def push(client, lake):
    def send(text="", name="notes", **options):
        (path := lake.parent / f"{name}.ttl").write_text(f"BASE <{lake.as_uri()}/>\n{PROLOGUE}{text}")
        return client.push(path, **options)

    return send


def values(client, pattern):
    return sorted(str(row[0]) for row in client.query(f"SELECT ?v {{ {pattern} }}").to_arrow().to_pandas().values)


def fit(rate, more=""):
    parameter = f'[ a kg:Facet ; kg:key "rate" ; kg:value "{rate}" ]'
    return f'<urn:x:fit> a kg:Operation ; rdfs:label "fit" ; kg:parameter {parameter} {more} .'


def reads(location, run="urn:x:fit"):
    return f'<{run}> a kg:Operation ; rdfs:label "fit" ; kg:input <{location}> .'


RATES = '?f kg:key "rate" ; kg:value ?v'
LINKED = "<urn:x:fit> kg:parameter/kg:value ?v"


def test_a_slip_in_a_name_gets_the_likely_one(root, push):
    slips = {
        "field/lihcens.csv": "field/lichens.csv",
        "field/Lichens.CSV": "field/lichens.csv",
        "field/lichens.parquet": "field/lichens.csv",
        "lichens.csv": "field/lichens.csv",
        "../notes/field/lichens.csv#column=Genus": "field/lichens.csv#column=Genus",
        "field/lichens.csv#column=genus": "field/lichens.csv#column=Genus",
        "field/lichens.csv#column=cover%20pct": "field/lichens.csv#column=cover_pct",
        "field/lichens.csv#Genus": "field/lichens.csv#column=Genus",
        "single.db#Plot&column=slope": "single.db#column=Slope",
        "field/lichens.csv.gz": "field/lichens.csv",
        "herbarium.sqlite#Shet&column=Nothing": "herbarium.sqlite#table=Sheet",
        "herbarium.sqlite#Shet": "herbarium.sqlite#table=Sheet",
        "herbarium.sqlite#sheet&column=shelf": "herbarium.sqlite#table=Sheet&column=Shelf",
    }
    for written, meant in slips.items():
        warnings = push(f'<{written}> dct:description "x" .', dry_run=True).warnings
        assert [each.partition("did you mean ")[2] for each in warnings] == [f"<{root.as_uri()}/{meant}>?"], written
    for _ in range(2):
        assert "field/lichens.csv" in push(reads("field/lichen.csv")).warnings[0]


def test_a_check_lists_a_declared_dataset_only_if_its_name_is_close_to_a_crawled_one(client, root, push):
    new = [f"new/{n}.csv" for n in range(MOST_FILES)]
    names = [*new, "other/lihcens.csv", "herbarium.sqlite#table=Shet", "field/lichens.csv", "clean/lichens.csv"]
    declared = "".join(f'<{name}> a kg:Dataset ; dct:description "x" .' for name in names)
    push(declared + fit(1, "; kg:output <clean/lichens.csv>"))
    found = {each.focus: each.message.rpartition("did you mean ")[2] for each in client.check().results}
    assert found == {
        f"<{root.as_uri()}/other/lihcens.csv>": f"<{root.as_uri()}/field/lichens.csv>?",
        f"<{root.as_uri()}/herbarium.sqlite#table=Shet>": f"<{root.as_uri()}/herbarium.sqlite#table=Sheet>?",
    }


def test_what_is_known_or_plainly_new_gets_no_warning(root, push):
    notes = (f'<{name}> dct:description "x" .' for name in ("field/mosses.csv", "field", "field/lichens.csv"))
    assert push("".join(notes) + fit(1, "; kg:output <clean/lichens.csv>")).warnings == []


def test_the_next_of_a_series_and_a_namesake_in_a_bucket_are_new(client, lake, push, write):
    client.crawl(write({"field/survey_2031.csv": "a\n1\n"}))
    assert push('<field/survey_2032.csv> dct:title "x" .' + reads("s3://b/field/lichens.csv")).warnings == []


@pytest.mark.parametrize("is_early", [False, True])
def test_the_only_table_of_a_file_goes_by_its_name_too(client, lake, push, is_early):
    is_early or client.crawl(lake)
    pushed = push('<single.db#Plot> dct:title "Plots" . <single.db#table=Plot&column=Slope> dct:description "Up" .')
    client.crawl(lake)
    table = client.show("single.db#Plot")
    assert (pushed.warnings, table.title, table.columns[0].description) == ([], "Plots", "Up")
    assert not client.check()
    push(retract=True)
    assert client.show("single.db").title is None


def test_a_run_and_a_mark_that_came_first_reach_the_only_table(client, lake, push):
    with closing(sqlite3.connect(lake / "single.db")) as database, database:
        database.executemany("INSERT INTO Plot VALUES (?)", [(f"steep {n}",) for n in range(30)])
    push(reads("single.db#Plot") + "<urn:x:fit> kg:output <made.csv> .")
    push("<single.db#Plot&column=Slope> kg:personal true .", "mark")
    client.crawl(lake)
    assert [row["path"] for row in client.query("ancestors", dataset="made.csv")] == ["single.db"]
    assert not client.query('ASK { ?s ?p ?text FILTER CONTAINS(STR(?text), "steep") }')
    push(retract=True)
    assert not values(client, "?v a kg:Dataset FILTER REGEX(STR(?v), 'Plot|made')")


def test_a_push_says_how_many_files_it_did_not_compare(root, push):
    (warning,) = push("".join(f'<new/{n}.csv> dct:title "x" .' for n in range(MOST_FILES + 7))).warnings
    assert warning.startswith("7 more unknown files")


def test_a_check_says_how_many_declared_datasets_it_did_not_compare(client, root, push, monkeypatch):
    push("".join(f'<new/{name}.csv> a kg:Dataset ; dct:title "x" .' for name in ("ant", "bee", "cat", "dog", "eel")))
    assert client.check().results == []
    monkeypatch.setattr("kg.explore.documents.misses._MOST_CHECKED", 2)
    (warning,) = client.check().results
    assert warning.focus == f"<{root.as_uri()}/new/cat.csv>"
    assert "unchecked for slips in its name, with 2 other Datasets" in warning.message


@pytest.mark.parametrize("is_early", [False, True])
def test_a_table_goes_by_its_printed_path(client, lake, push, is_early):
    is_early or client.crawl(lake)
    pushed = push(
        '<herbarium.sqlite#Sheet> dct:title "Sheets" . <herbarium.sqlite#Sheet&column=Shelf> dct:description "Where" .'
    )
    client.crawl(lake)
    table = client.show("herbarium.sqlite#Sheet")
    assert (pushed.warnings, table.title, table.columns[0].description) == ([], "Sheets", "Where")
    push(retract=True)
    assert client.show("herbarium.sqlite#Sheet").title is None


def test_check_lists_notes_until_they_are_attached(client, root, push, write):
    push('<field/mosses.csv> dct:title "M" . <field/lichens.csv#column=genus> dct:title "G" . <field> dct:title "F" .')
    column, file = report = client.check()
    assert (report.faults, file.focus) == (0, f"<{root.as_uri()}/field/mosses.csv>")
    assert "#column=Genus" in column.message
    assert "notes.ttl" in file.message
    client.crawl(write({"field/mosses.csv": "a\n1\n"}))
    assert [each.focus for each in client.check()] == [column.focus]


def test_a_dataset_that_only_documents_made_goes_with_the_last(client, root, push):
    before = values(client, "?v a kg:Dataset")
    push(reads("ghost.csv") + "<urn:x:fit> kg:output <made.csv> ; kg:input <field/lichens.csv> .", "one")
    push(reads("ghost.csv", "urn:x:other"), "two")
    push('<ghost.csv> dct:title "Ghost" . <own.csv> a kg:Dataset ; rdfs:label "own" .', "three")
    push(name="one", retract=True)
    assert set(values(client, "?v a kg:Dataset")) - set(before) == {
        (root / n).as_uri() for n in ("ghost.csv", "own.csv")
    }
    push(reads("field/lichens.csv", "urn:x:other"), "two", replace=True)
    push(name="three", retract=True)
    assert values(client, "?v a kg:Dataset") == before
    assert not values(client, "?v ?p ?o FILTER (REGEX(STR(?v), 'ghost|made.csv|own.csv'))")
    assert not client.check()


def test_a_dataset_that_a_tool_reported_outlives_a_document(client, push):
    client.push(
        '{"eventTime": "2020-01-01T00:00:00Z", "producer": "urn:x:p", "dataset": {"namespace": "s3://b", "name": "t"},'
        ' "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/DatasetEvent"}'
    )
    push(reads("s3://b/t"))
    push(retract=True)
    assert values(client, "?v a kg:Dataset") == ["s3://b/t"]


def test_an_edited_parameter_replaces_the_old_one(client, push):
    depth = ', [ a kg:Facet ; kg:key "depth" ; kg:value "3" ]'
    push(fit("0.2", depth))
    push(fit("0.4"))
    assert (values(client, RATES), values(client, LINKED)) == (["0.4"], ["0.4", "3"])
    assert "0.2" not in client.document("notes.ttl").text
    push(retract=True)
    assert values(client, "?f kg:key ?v") == []


def test_retracting_the_newer_document_brings_back_the_latest_that_stands(client, push):
    for name, rate in zip("abcd", ("0.1", "0.2", "0.3", "0.1"), strict=True):
        push(fit(rate) + f'<urn:x:fit> dct:description "{rate}"@en , "{name}"@x-{name} .', name)
    for name, left in (("d", "0.3"), ("b", "0.3"), ("c", "0.1")):
        push(name=name, retract=True)
        assert values(client, RATES) == values(client, LINKED) == [left]
        assert values(client, "<urn:x:fit> dct:description ?v FILTER (LANG(?v) = 'en')") == [left]


def test_an_edited_schema_org_description_replaces_the_old_one(client, push):
    for text in ("A first try", "Better"):
        push(f'<urn:x:set> a schema:Dataset ; schema:name "Set" ; schema:description "{text}" .')
    assert client.show("urn:x:set").description == "Better"


def test_documents_are_listed_printed_and_named_by_why(client, root, push):
    old = push('<field/lichens.csv> dct:title "Old" ; dcat:keyword "moss" .', "old").document
    new = push('<field/lichens.csv> dct:title "New" . GRAPH <urn:x:g> { <urn:x:a> <urn:x:b> "\t\x85" }', "new").document
    client.tag("lichens.csv", keywords=["tagged"])
    listed = client.documents()
    assert [(each.name, each.statements) for each in listed] == [(new, 2), (old, 2)]
    assert all(each.user and each.pushed for each in listed)
    assert client.documents(limit=1).more
    assert client.document(root.parent / "old.ttl").replaced == 1
    assert client.push(inert(client.document("new.ttl").text), dry_run=True).added == 0
    said = {fact.object: [each.name for each in fact.documents] for fact in client.why("lichens.csv") if fact.documents}
    assert said == {'"New"': [new], '"moss"': [old]}
    push(name="new", retract=True)
    assert [each.name for each in client.documents()] == [old]
    with pytest.raises(NotFound):
        client.document("new.ttl")


def test_a_printed_document_has_no_secret_and_no_withheld_value(client, root, push):
    push('<urn:x:f> a kg:Facet ; kg:key "password" ; kg:value "tr0ub4dor" .', "early")
    push(fit(1, ', <urn:x:f>, [ a kg:Facet ; kg:key "api_key" ; kg:value "c0rrecth0rse" ]'), "run")
    for name in ("Abel", "Baker"):
        push(f'<field/lichens.csv#column=Genus> dct:title "G" ; kg:minimum "{name}" .', name.lower())
    client.tag("lichens.csv", column="Genus", personal=True)
    printed = "".join(client.document(each.name).text for each in client.documents())
    assert "api_key" in printed
    assert not [word for word in ("tr0ub4dor", "c0rrecth0rse", "Abel", "Baker") if word in printed]


def test_a_profile_shows_licence_and_creator(client, root, push):
    push("""<herbarium.sqlite> dct:license <https://example.org/by> ; dct:creator [ rdfs:label "Herbarium" ] .
        <urn:x:set> a schema:Dataset ; schema:name "S" ; schema:license "CC0" ;
            schema:creator [ schema:name "Survey" ] ;
            schema:distribution [ schema:contentUrl <field/lichens.csv> ] .""")
    shown = [
        client.show(name) for name in ("herbarium.sqlite", "herbarium.sqlite#Sheet", "lichens.csv", "salaries.csv")
    ]
    own = (["https://example.org/by"], ["Herbarium"])
    assert [(each.licenses, each.creators) for each in shown] == [own, own, (["CC0"], ["Survey"]), ([], [])]


def test_nothing_tells_of_a_catalog_that_cannot_be_read(client, folder, lake, push):
    for name in ("field", "hr"):
        client.create_catalog(name, lake / name)
    client.crawl(lake)
    title = '<field/lichens.csv> dct:title "L" .'
    shared = push(title, "shared").document
    push(title + '<hr/salaries.csv> dct:title "S" . <field/salaries.csv> dct:title "Misplaced" .', "mixed")
    push(title, "lake/hr/inside")
    client.close()
    ann, bob = (Caller(name, reads=frozenset({"field"}), writes=frozenset({"field"})) for name in ("ann", "bob"))
    with closing(Services(folder)) as services:
        fact, slip = parse_statements(
            "".join(
                f'<{lake.as_uri()}/{n}> <{PREFIXES["dct"]}title> "L" .\n'
                for n in ("field/lichens.csv", "hr/salarise.csv")
            ).encode()
        )
        for caller in (ann, bob):
            services.writer.commit(caller, lambda view: pushed_change(view, [Quad(*fact)], [], "mine"))
        view, paths = services.writer.view(ann), services.indexes.paths
        library = DocumentLibrary(view)
        assert [each.name for each in library.listed(None)] == ["mine", "mine", shared]
        assert [each.name for each in library.sources_of(fact)] == ["mine", "mine", shared]
        assert [library.read("mine", user)[0].user for user in (None, "bob")] == ["ann", "bob"]
        with pytest.raises(NotFound):
            library.read("mixed.ttl", None)
        with pytest.raises(Conflict):
            DocumentLibrary(services.writer.view(Caller("root", admin=True))).read("mine", None)
        assert near_misses(view, paths, [Quad(*slip)]) == []
        (note,) = unattached_notes(view, paths)
        assert "/hr/" not in note.message
        assert "mixed" not in note.message


def test_plain_prov_gets_suggestions_and_leaves_nothing_behind(client, root, push):
    before = values(client, "?v a kg:Dataset")
    pushed = push("<urn:x:r> a prov:Activity ; prov:used <field/lichen.csv> . <m.bin> prov:wasGeneratedBy <urn:x:r> .")
    assert [each.partition("did you mean ")[2] for each in pushed.warnings] == [f"<{root.as_uri()}/field/lichens.csv>?"]
    push(retract=True)
    assert values(client, "?v a kg:Dataset") == before


def test_check_passes_over_notes_that_followed_a_move_or_whose_file_was_deleted(client, root, push):
    push('<field/lichens.csv#column=Genus> dct:description "G" . <hr/salaries.csv#column=grade> dct:description "S" .')
    (root / "field/lichens.csv").rename(root / "field/crusts.csv")
    (root / "hr/salaries.csv").unlink()
    client.crawl(root)
    assert client.show("crusts.csv").columns[0].description == "G"
    assert not client.check()
