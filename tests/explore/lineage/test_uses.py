import pytest

import kg


def test_quality_is_blamed_on_the_step_where_it_dropped(satellite):
    report = satellite.quality("vegetation_indexes")
    assert [(p.object.label, p.object.quality, p.inputs) for p in report.pipeline] == [
        ("images_jpeg", 0.97, None),
        ("images_tif", 0.62, 0.97),
        ("vegetation_indexes", 0.62, 0.62),
    ]
    assert next(p.process for p in report.pipeline if p.dropped) == "Convert JPEG to TIF"
    assert [(p.object.iri[-6:], p.dropped) for p in report.history] == [("may-10", False), ("may-15", True)]


def test_a_failed_run_is_found_by_its_outside_id_with_what_went_in(satellite):
    (run,) = satellite.operations("application_1600_0042").results
    assert (run.status, run.agents, run.environment) == ("failed", ["Orchestrator"], {"GDAL": "3.2"})
    assert [(node.label, node.iri[-6:]) for node in run.inputs] == [("images_jpeg", "may-20")]
    assert "bands" in run.parameters and "Container lost" in run.error
    assert satellite.operations(failed=True).results == [run]
    assert satellite.operations(dataset="field_rain", failed=True).total == 0
    with pytest.raises(kg.NotFound):
        satellite.operations("application_0")


def test_an_id_in_a_facet_finds_a_workflow_and_its_parts(client, tell, run):
    tell(
        run("task", 1, ":a", ":b")
        + ':task kg:partOf :flow . :flow a kg:Operation ; kg:facet [ kg:key "yarn" ; kg:value "y7" ] .'
    )
    assert {each.iri for each in client.operations("y7").results} == {"urn:t:task", "urn:t:flow"}


def test_only_the_stale_part_of_a_pipeline_runs_again(satellite):
    assert [(step.label, step.reasons) for step in satellite.reruns("vegetation_indexes")] == [
        ("Convert JPEG to TIF", ["its last run failed"]),
        ("Compute vegetation indexes", ["images_tif is made again first"]),
    ]
    assert satellite.reruns("field_rain").results == []


def test_a_diamond_is_run_again_in_order_and_a_job_may_read_its_own_output(client, tell, run):
    tell(
        run("load", 1, ":in", ":a")
        + run("left", 2, ":a", ":l")
        + run("right", 3, ":a, :r", ":r")
        + run("join", 4, ":l, :r", ":z")
    )
    assert client.reruns("urn:t:z").results == []
    tell(run("reload", 5, ":in", ":a"))
    assert [step.label for step in client.reruns("urn:t:z")] == ["left", "right", "join"]


def test_trust_follows_the_source_that_this_version_used(satellite):
    report = satellite.trust("field_rain")
    assert [party.label for party in report.results] == ["Public weather service", "Orchestrator"]
    assert report.weakest.trust == 0.7
    earlier = satellite.lineage("field_rain", as_of="2021-05-10").root
    assert satellite.trust(earlier).weakest.label == "Non-profit weather network"


def test_a_column_change_reaches_its_dependents_and_their_owners(client, tell, run):
    tell(run("r1", 1, ":a", ":b, :other, :opaque") + run("r2", 2, ":opaque", ":beyond") + run("r3", 3, ":b", ":c"))
    tell(""":team a kg:Agent ; rdfs:label "Team" .
        :p a kg:Project ; rdfs:label "P" ; kg:owner :team . :c kg:project :p .
        <urn:t:b#column=y> kg:upstreamColumn <urn:t:a#column=x> .
        <urn:t:c#column=z> kg:upstreamColumn <urn:t:b#column=y> .
        :other kg:column <urn:t:other#column=k> .
        <urn:t:other#column=k> kg:upstreamColumn <urn:t:a#column=k> .
        <urn:t:other#column=k> a kg:Attribute ; rdfs:label "k" .""")
    impact = client.impact("urn:t:a", column="x")
    assert {each.iri.removeprefix("urn:t:"): (each.columns, each.certain) for each in impact.results} == {
        "b": (["y"], True),
        "c": (["z"], True),
        "opaque": ([], False),
        "beyond": ([], False),
    }
    assert impact.owners == ["Team"]
    assert len(client.impact("urn:t:a").results) == 5
    assert [node.label for node in client.lineage("urn:t:c", column="z").nodes] == [
        "urn:t:c.z",
        "urn:t:b.y",
        "urn:t:a.x",
    ]
    assert [(each.label, each.dependents) for each in client.canonical(limit=1)] == [("urn:t:a", 3)]
    with pytest.raises(kg.NotFound, match="no column"):
        client.impact("urn:t:a", column="nope")
