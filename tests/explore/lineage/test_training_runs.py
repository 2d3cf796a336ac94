"""A training run's parameters and measures, in our terms and in plain PROV-O."""

import pytest
from prov.model import ProvActivity, ProvDocument
from pyoxigraph import RdfFormat, Store

from kg.rdf.vocabulary import PREFIXES


def facet(link, key, value):
    return f'kg:{link} [ kg:key "{key}" ; kg:value {value} ]'


@pytest.fixture
def trained(client, write, read_here, tell, run):
    root = write({"birds.csv": "kind\nwren\n", "unused.csv": "n\n1\n", "plain.bin": "\0\1", "ours.bin": "\0\2"})
    client.crawl(root)
    tell(f"""@base <{root.as_uri()}/> .
        :plain a prov:Activity ; rdfs:label "plain fit" ; prov:used <birds.csv> ;
            {facet("parameter", "lr", 0.5)} ; {facet("parameter", "depth", 3)} .
        <plain.bin> prov:wasGeneratedBy :plain ; {facet("qualityMeasure", "accuracy", 0.75)} .
        {run("ours", 2, ":elsewhere", ":model")}
        :ours {facet("parameter", "lr", 0.25)} ; {facet("qualityMeasure", "accuracy", 0.9)} .
        :tried a prov:Activity ; prov:generated <ours.bin> ; {facet("parameter", "accuracy", 1)} .""")
    return client


@pytest.mark.parametrize(
    ("model", "name", "parameters", "accuracy"),
    [("plain.bin", "plain", {"depth": "3", "lr": "0.5"}, "0.75"), ("urn:t:model", "ours", {"lr": "0.25"}, "0.9")],
)
def test_they_show_on_the_run_and_on_its_model(trained, model, name, parameters, accuracy):
    for told in (trained.show(model).last_run, trained.operations(f"urn:t:{name}")[0]):
        assert (told.iri, told.parameters, told.measures) == (f"urn:t:{name}", parameters, {"accuracy": accuracy})
    settings = {row["key"]: str(row["value"]) for row in trained.query("run-settings", dataset=model)}
    assert settings == parameters | {"accuracy": accuracy}


def test_runs_are_compared_and_what_they_touched_is_no_orphan(trained):
    assert [
        (row["name"], row["score"], row["parameters"], row["measures"]) for row in trained.query("compare-runs")
    ] == [
        ("ours", 0.9, "lr=0.25", "accuracy=0.9"),
        ("plain fit", 0.75, "depth=3, lr=0.5", "accuracy=0.75"),
        ("urn:t:tried", None, "accuracy=1", ""),
    ]
    assert [row["path"] for row in trained.query("orphans")] == ["unused.csv"]
    assert [hit.path for hit in trained.search("from:birds.csv")] == ["plain.bin"]


@pytest.mark.parametrize("root", ["urn:t:model", "urn:t:ours"])
def test_an_export_keeps_a_runs_end_parameters_and_measures(trained, root):
    for form, reader in (("prov-json", "json"), ("prov-xml", "xml")):
        document = ProvDocument.deserialize(content=trained.lineage_as(root, form), format=reader)
        assert [each.get_endTime().day for each in document.get_records(ProvActivity)] == [2]
    (exported := Store()).load(trained.lineage_as(root, "ttl"), RdfFormat.TURTLE)
    asked = f"ASK {{ <urn:t:ours> {facet('parameter', 'lr', 0.25)} ; {facet('qualityMeasure', 'accuracy', 0.9)} }}"
    assert exported.query(asked, prefixes=PREFIXES)
