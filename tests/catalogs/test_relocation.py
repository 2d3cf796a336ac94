import pytest

import kg
from kg.api.catalogs import CatalogChange
from kg.ingest.catalogs import create_catalog
from kg.model.caller import SYSTEM_CALLER
from kg.rdf import iris
from kg.rdf.vocabulary import RDF
from kg.services import Services
from kg.store.catalogs import relocation

PEOPLE = "id,email\n" + "".join(f"{n},p{n}@example.org\n" for n in range(40))
ALL = "SELECT * { GRAPH ?g { ?s ?p ?o } FILTER (STRSTARTS(STR(?g), 'urn:kg:graph:')) }"


@pytest.fixture
def root(write, read_here):
    return write({"open/staff.csv": PEOPLE, "hr/zanzibar.csv": PEOPLE})


def fill(client, root):
    client.crawl(root)
    client.update(f"INSERT DATA {{ <{(root / 'hr/zanzibar.csv').as_uri()}> rdfs:label 'Pay' }}")
    client.register(root / "hr/zanzibar-2", rows=3)


def quads(client):
    return {(row["g"], row["s"], row["p"], str(row["o"])) for row in client.query(ALL)}


def homes_of(found, word):
    return {graph.split(":")[3] for graph, *rest in found if word in str(rest)}


def test_metadata_follows_its_directory_and_comes_back_whole(client, root):
    fill(client, root)
    before = quads(client)
    assert any(predicate.endswith("outranked") for _, _, predicate, _ in before)
    client.create_catalog("hr", root / "hr")
    moved = quads(client)
    assert homes_of(moved, "zanzibar") == {"hr", "default+hr"}
    assert {graph for graph, subject, *_ in moved if subject.startswith("urn:kg:commit:hr:")} == {
        "urn:kg:graph:hr:events"
    }
    assert [(each.name, each.datasets) for each in client.catalogs()] == [("default", 1), ("hr", 2)]
    assert len(client.search("catalog:hr")) == 2
    client.change_catalog("hr", dirs=root / "open")
    assert homes_of(quads(client), root.as_uri()) == {"hr"}
    client.remove_catalog("hr")
    after = quads(client)
    assert before <= after and all(graph.endswith(":events") for graph, *_ in after - before)
    left = client.query("SELECT ?g { GRAPH ?g {} FILTER (CONTAINS(STR(?g), 'hr')) }")
    assert [row["g"] for row in left] == ["urn:kg:graph:hr:events"]
    assert {event.type.partition(".")[0] for event in client.events(catalog="hr")} == {"catalog"}


def test_a_move_that_is_cut_short_is_finished_when_the_store_opens(folder, root, monkeypatch):
    with kg.connect(folder.path) as client:
        fill(client, root)
    store, writes = Services(folder), iter(range(8))
    store.writer.catch_up()
    apply = store.quads.apply

    def failing(insert, delete):
        if any(quad.graph_name.value.startswith("urn:kg:graph:") for quad in delete) and next(writes) == 1:
            raise OSError("power cut")
        apply(insert, delete)

    monkeypatch.setattr(relocation, "BATCH", 5)
    monkeypatch.setattr(store.quads, "apply", failing)
    with pytest.raises(OSError, match="power cut"):
        create_catalog(store.writer, store.state.tokens, SYSTEM_CALLER, "hr", CatalogChange([str(root / "hr")]))
    assert any("zanzibar" in str(quad) and ":default:" in str(quad.graph_name) for quad in store.view().quads(None))
    graphs = {
        (quad.subject, quad.graph_name) for quad in store.view().quads(None, RDF.type) if ":extracted" in str(quad)
    }
    homes = {(iris.owner_of(subject), graph) for subject, graph in graphs}
    assert len(homes) == len(dict(homes)), "no Dataset is half moved"
    store.close()
    with kg.connect(folder.path) as client:
        client.catalogs()
        assert homes_of(quads(client), "zanzibar") == {"hr", "default+hr"}
        assert client.check().faults == 0


def test_faulty_definitions_are_refused_and_change_nothing(client):
    made = client.create_catalog("hr", "s3a://lake/hr/", public=True)
    assert (made.directories, made.public) == (["s3://lake/hr"], True)
    for error, name, place, required in (
        (kg.BadInput, "hr+open", "/a", ()),
        (kg.BadInput, "a", "", ()),
        (kg.BadInput, "a", "/a", "k~("),
        (kg.BadInput, "a", "/a", "k^^colour"),
        (kg.BadInput, "a", "/a", "=x"),
        (kg.Conflict, "hr", "/a", ()),
        (kg.Conflict, "default", "/a", ()),
        (kg.Conflict, "a", "s3://lake/hr", ()),
    ):
        with pytest.raises(error):
            client.create_catalog(name, place, require=required)
    with pytest.raises(kg.BadInput, match="needs a directory"):
        client.change_catalog("hr", remove_dirs="s3://lake/hr")
    with pytest.raises(kg.NotFound):
        client.remove_catalog("a")
    assert client.catalogs()[1:] == [made]
