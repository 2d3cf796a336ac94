import json
import os

import pytest

import kg

DAY = 86400


def test_old_versions_go_with_their_columns_and_the_rest_close_ranks(client, write, read_here):
    for number in range(1, 5):
        root = write({"a.csv": "n\n" + "1\n" * number})
        os.utime(root / "a.csv", (number * DAY,) * 2)
        client.crawl(root)
    newest, third, second, first = (version.iri for version in client.show("a.csv").versions)
    client.mark_stable(second)
    numbers = "SELECT ?n { ?version kg:semanticVersion ?n ; kg:rowCount 2, ?r }"
    before = list(client.query(numbers))
    assert client.prune(DAY, dry_run=True).versions == 2 and len(client.show("a.csv").versions) == 4
    assert client.prune(DAY).versions == 2
    assert [version.iri for version in client.show("a.csv").versions] == [newest, second]
    assert client.query(f"ASK {{ <{newest}> prov:wasRevisionOf <{second}> . [] kg:versionCount 2 }}")
    for gone in (first, third):
        assert not list(client.query(f'SELECT * {{ ?s ?p ?o FILTER CONTAINS(CONCAT(STR(?s), STR(?o)), "{gone}") }}'))
    assert before and list(client.query(numbers)) == before
    assert client.check().faults == 0


def test_old_runs_go_but_not_the_one_behind_the_current_data(client):
    def run(day, **more):
        datasets = {side: [{"namespace": "s3://lake", "name": side}] for side in ("inputs", "outputs")}
        identity = {
            "run": {"runId": f"day-{day}", "facets": {"note": {"n": day}}},
            "job": {"namespace": "w", "name": "j"},
        }
        return {"eventType": "COMPLETE", "eventTime": f"2020-01-0{day}T00:00:00Z", **identity, **datasets, **more}

    client.push(json.dumps([run(1), run(2), run(3), run(4, eventType="START", outputs=[])]))
    pruned = client.prune(DAY)
    assert (pruned.runs, pruned.versions, pruned.events) == (2, 2, 0)
    left = client.query("SELECT ?id { [] a prov:Activity ; dct:identifier ?id } ORDER BY ?id")
    assert [row["id"] for row in left] == ["day-3", "day-4"]
    assert len(client.query('SELECT * { ?facet kg:key "openlineage:note" }')) == 2
    assert client.query("ASK { <s3://lake/outputs> kg:upstream <s3://lake/inputs> }")
    assert client.prune(0, only=["events"]).events > 0
    with pytest.raises(kg.Expired):
        client.events(0)
