import io
from datetime import date
from itertools import pairwise

import pytest
from prov.model import ProvActivity, ProvDerivation, ProvDocument, ProvEntity, ProvUsage

import kg
from kg.rdf.ontology import shipped

pytestmark = pytest.mark.slow


def labels(graph):
    return [node.label.removeprefix("urn:t:") for node in graph.nodes]


def links(graph):
    return {(edge.source.removeprefix("urn:t:"), edge.target.removeprefix("urn:t:")) for edge in graph.edges}


def test_datasets_are_traced_to_their_source_with_processes_and_failures(satellite):
    graph = satellite.lineage("vegetation_indexes")
    assert [(n.label, n.kind, n.depth, n.status) for n in graph.nodes] == [
        ("vegetation_indexes", "dataset", 0, "completed"),
        ("images_tif", "dataset", -1, "failed"),
        ("images_jpeg", "dataset", -2, "completed"),
        ("ESA", "source", -3, None),
    ]
    assert {e.process_label for e in graph.edges} == {
        "Download images",
        "Convert JPEG to TIF",
        "Compute vegetation indexes",
    }
    assert not graph.truncated


def test_a_depth_ends_the_walk_and_marks_what_goes_on(satellite):
    graph = satellite.lineage("ESA", direction="down", depth=2)
    assert [(n.label, n.more) for n in graph.nodes] == [("ESA", False), ("images_jpeg", False), ("images_tif", True)]
    assert not graph.truncated
    assert len(satellite.lineage("images_tif", direction="both", depth=1).nodes) == 3


def test_a_version_is_traced_through_its_own_runs(satellite):
    graph = satellite.lineage("vegetation_indexes@current", depth=2)
    assert [node.iri[-6:] for node in graph.nodes if node.kind == "object"] == ["may-15"] * 3
    assert [node.kind for node in graph.nodes].count("operation") == 2


def test_a_date_picks_the_version_of_that_day_and_hides_later_runs(satellite):
    assert "Non-profit weather network" in labels(satellite.lineage("field_rain", as_of=date(2021, 5, 14)))
    assert "Public weather service" in labels(satellite.lineage("field_rain", as_of="2021-05-15"))
    assert labels(satellite.lineage("images_jpeg", direction="down", as_of="2021-05-10T01:45:00Z")) == ["images_jpeg"]
    with pytest.raises(kg.NotFound, match="no version yet"):
        satellite.lineage("field_rain", as_of="2020-01-01")
    with pytest.raises(kg.BadInput, match="not a date"):
        satellite.lineage("field_rain", as_of="yesterday")


def test_cycles_end_and_hubs_are_cut_openly(client, tell, run):
    tell(
        run("there", 1, ":a", ":b")
        + run("back", 2, ":b", ":a")
        + run("fan", 3, ":b", ",".join(f":o{n}" for n in range(40)))
    )
    assert links(client.lineage("urn:t:a")) == {("a", "b"), ("b", "a")}
    graph = client.lineage("urn:t:a", direction="down")
    assert graph.truncated and [node.label for node in graph.nodes if node.more] == ["urn:t:b"]
    whole = client.lineage("urn:t:a", direction="down", limit=1000)
    assert len(whole.nodes) == 42 and not whole.truncated
    with pytest.warns(UserWarning, match="limit"):
        client.lineage_as("urn:t:a", "dot", direction="down", limit=5)


def test_a_run_too_wide_to_be_linked_in_pairs_still_shows(client, tell, run):
    tell(run("wide", 1, *(",".join(f":{side}{n}" for n in range(33)) for side in "io")))
    assert len(client.lineage("urn:t:o0").edges) == len(client.lineage("urn:t:i0", direction="down").edges) == 33


def test_what_is_appended_to_is_part_of_the_lineage(client, tell, run):
    tell(run("first", 1, ":a", ":log") + run("second", 2, ":b", ":log"))
    graph = client.lineage("urn:t:log@current")
    assert "a" not in labels(graph)
    tell(f'<{graph.root}> kg:writingType "append" .')
    assert {"a", "b"} < set(labels(client.lineage("urn:t:log@current")))


@pytest.mark.parametrize("graph", [None, "urn:t:graph"])
def test_plain_prov_shows_in_both_directions(client, tell, graph):
    tell(
        """:clean prov:used :raw . :tidy prov:wasGeneratedBy :clean .
        :plot prov:qualifiedUsage [ prov:entity :tidy ] . :chart prov:qualifiedGeneration [ prov:activity :plot ] .
        :paper prov:wasDerivedFrom :chart . :talk prov:qualifiedQuotation [ prov:entity :paper ] .""",
        graph=graph,
    )
    chain = ["raw", "clean", "tidy", "plot", "chart", "paper", "talk"]
    up, down = client.lineage("urn:t:talk"), client.lineage("urn:t:raw", direction="down")
    assert links(up) == links(down) == set(pairwise(chain))
    assert {node.label for node in up.nodes if node.kind == "operation"} == {"clean", "plot"}


def test_plain_prov_about_files_shows_between_their_datasets(client, tell, write, read_here):
    root = write(dict.fromkeys(("a.csv", "b.csv", "c.csv"), "n\n1\n"))
    client.crawl(root)
    a, b, c = (f"<{root.as_uri()}/{name}.csv>" for name in "abc")
    tell(f":copy prov:used {a} . {b} prov:wasGeneratedBy :copy . {c} prov:wasDerivedFrom {b} .", graph="urn:t:g")
    graph = client.lineage("c.csv")
    assert [node.path for node in graph.nodes] == ["c.csv", "b.csv", "a.csv"]
    assert [edge.process_label for edge in graph.edges] == ["copy", None]
    assert links(client.lineage("a.csv", direction="down")) == links(graph)
    assert {(each.path, each.dependents) for each in client.canonical()} == {("a.csv", 1), ("b.csv", 1)}


def test_processes_that_have_not_run_link_the_hospital_case(client):
    client.push(shipped("examples") / "hospital/hospital.ttl")
    graph = client.lineage("omop_concept")
    assert {"mapped_terms", "extracted_drug", "presc", "diag"} < set(labels(graph))
    assert "patient" not in labels(graph)
    assert all(edge.process_label.startswith("SP2.") for edge in graph.edges)


def test_an_alias_names_its_dataset(client, tell, run):
    tell(run("load", 1, ":a", ":b"))
    tell(":b kg:alias <hive://warehouse/db.b> .")
    assert client.lineage("hive://warehouse/db.b").root == "urn:t:b"


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("prov-json", {"format": "json"}),
        ("prov-n", {"format": "provn"}),
        ("prov-xml", {"format": "xml"}),
        ("ttl", {"format": "rdf", "rdf_format": "turtle"}),
    ],
)
def test_prov_reads_every_export_back(client, tell, run, form, options):
    tell(run("r1", 1, "<s3://b/a%20b.csv>, <s3://b/2030>, <s3://b/caf%C3%A9>", "<s3://b/x(1),y=2>"))
    tell('<s3://b/2030> rdfs:label "a \\"b\\" \\\\ <c> & é" .')
    for name, kinds in (
        ("s3://b/x(1),y=2", {ProvDerivation: 3, ProvUsage: 3, ProvActivity: 1}),
        ("s3://b/x(1),y=2@current", {ProvUsage: 3, ProvActivity: 1}),
    ):
        graph = client.lineage(name)
        document = ProvDocument.deserialize(io.BytesIO(client.lineage_as(name, form)), **options)
        read = {record.identifier.uri: str(record.label) for record in document.get_records((ProvEntity, ProvActivity))}
        assert read == {"urn:t:r1": "r1"} | {node.iri: node.label for node in graph.nodes}
        assert {kind: len(list(document.get_records(kind))) for kind in kinds} == kinds


def test_dot_keeps_labels_as_text(client, tell, run):
    tell(run("r1", 1, ":a", ":b") + ':a rdfs:label "x\\"]; evil [\\\\" .')
    assert 'label="x\\"]; evil [\\\\", ' in client.lineage_as("urn:t:b", "dot").decode()


def test_the_moses_routes_walk_from_a_nodes_id(client, tell, run, serve):
    tell(run("r1", 1, ":a", ":b") + run("r2", 2, ":b", ":c"))
    last = client.lineage("urn:t:c@current").nodes[0]
    client.close()
    server = serve()
    nodes = server.get(f"/api/prov/backward/{last.id}/1").json()["nodes"]
    assert sorted(node["label"] for node in nodes) == ["r2", "urn:t:b", "urn:t:c"]
    middle = next(node["id"] for node in nodes if node["label"] == "urn:t:b")
    assert server.get(f"/api/prov/forward/{middle}/5").json()["nodes"][0]["label"] == "urn:t:b"
    assert len(server.get(f"/api/prov/forward/{middle}/5").json()["edges"]) == 2
    assert server.get("/api/prov/forward/nothing/1").status_code == 404
    assert server.get(f"/api/prov/forward/{middle}/-1").status_code == 400


def test_what_is_made_from_a_collection_comes_from_its_members(client, tell):
    tell(":chart prov:wasDerivedFrom :batch . :batch a prov:Collection ; prov:hadMember :may , :june .")
    assert links(client.lineage("urn:t:chart")) == {("batch", "chart"), ("may", "batch"), ("june", "batch")}
    assert labels(client.lineage("urn:t:may", direction="down")) == ["may", "batch", "chart"]
    assert b"hadMember(" in client.lineage_as("urn:t:chart", "prov-n")
