import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from kg.explore.advice.history import estimate

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[3] / "examples/orchestration"
PREFIXES = """PREFIX kg: <https://w3id.org/lake-kg#> PREFIX prov: <http://www.w3.org/ns/prov#> PREFIX : <urn:x:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
"""
RULE = '[[rule]]\nmatch = "img-*"\nobject_type = "Satellite image"\n'


def test_needs_scale_with_the_input_and_one_odd_run_only_widens_the_range():
    history = [(100, 60.0), (200, 70.0), (400, 90.0), (800, 130.0), (300, 160.0)]
    found = estimate(history, 1000)
    assert (found.expected, found.low, found.high, found.runs) == pytest.approx((150, 150, 300, 5))
    assert estimate([(100, 10.0)] * 3, 300).expected == pytest.approx(30)
    assert not estimate([(None, 1.0), (None, 2.0), (None, 9.0)], 300).scaled
    assert estimate([*history[:2], (5, None)], 1000) is None


def test_advice_follows_from_earlier_runs_on_data_of_the_same_type(client, command, folder, write, read_here):
    folder.settings.write_text(RULE)
    root = write({f"img-{n}.csv": "n\n" + "1\n" * (n * 50 - 1) for n in (1, 2, 3, 4)})
    client.crawl(root)
    runs = ':index a kg:OperationType ; rdfs:label "index" . :look a kg:OperationType ; rdfs:label "look" .'
    for n, process in ((1, "index"), (2, "index"), (3, "index"), (1, "look")):
        start = datetime.now(UTC) + timedelta(hours=n)
        runs += f""" :{process}{n} a kg:Operation ; kg:operationType :{process} ; kg:status "completed" ;
            kg:input <{(root / f"img-{n}.csv").as_uri()}> ; kg:peakMemory {n * 1000 + 500} ; kg:cpuTime {n * 40}.0 ;
            prov:startedAtTime "{start.isoformat()}"^^xsd:dateTime ;
            prov:endedAtTime "{(start + timedelta(seconds=n * 10)).isoformat()}"^^xsd:dateTime ;
            kg:parameter [ kg:key "kind" ; kg:value "ndvi" ], [ kg:key "day" ; kg:value "{n}" ] ."""
    client.push(PREFIXES + runs)
    usual = client.usual_processes("img-4.csv")
    assert [(each.name, each.runs) for each in usual] == [("index", 3), ("look", 1)]
    assert usual[0].parameters == {"kind": "ndvi"}
    needs = client.resources("index", "img-4.csv")
    assert (needs.memory_bytes.high, needs.seconds.expected, needs.cores) == pytest.approx((4500, 40, 4))
    assert "not enough history" in client.resources("look", "img-4.csv").note
    assert "3 runs, scaled by input size" in command("advise", "resources", "index", "img-4.csv").stdout

    assert client.fitness("img-4.csv").fit and not client.fitness("img-4.csv", min_trust=0.1).fit
    client.push(f"{PREFIXES} <{client.show('img-4.csv').versions[0].iri}> kg:quality 0.2 .")
    unfit = command("advise", "fit", "img-4.csv", "--max-age", "0s", "--json")
    failed = [reason["aspect"] for reason in json.loads(unfit.stdout)["reasons"] if not reason["holds"]]
    assert (unfit.returncode, failed) == (3, ["quality", "freshness"])


def test_an_image_lands_its_job_runs_and_the_trigger_stays_quiet(
    serve, client, command, folder, write, read_here, tmp_path, eventually
):
    folder.settings.write_text(RULE)
    serve()
    client.add_trigger("unread-images", (EXAMPLE / "unread-images.rq").read_text())
    root = write({"landing/img-1.csv": "red,nir\n0.1,0.3\n"})
    client.push(f"""{PREFIXES} :esa a kg:Source ; rdfs:label "ESA" ; kg:trust 0.99 .
        :download a kg:Operation ; rdfs:label "download" ;
        kg:input :esa ; kg:output <{root.as_uri()}/landing/img-1.csv> .""")
    client.crawl(root)
    job, cursor = f"'{sys.executable}' '{EXAMPLE / 'job.py'}'", tmp_path / "cursor"
    with command.start(
        "events", "--trigger", "unread-images", "--after", 0, "--cursor", cursor, "--exec", job
    ) as runner:
        try:
            assert "not enough history" in runner.stdout.readline()
            eventually(lambda: cursor.read_text().strip() != "0")
        finally:
            runner.terminate()
    client.crawl(root)
    assert (root / "landing/ndvi-img-1.csv").read_text() == "ndvi\n0.500\n"
    assert client.query('ASK { [] rdfs:label "ndvi-img-1.csv" ; kg:upstream/kg:upstream/rdfs:label "ESA" }')
    assert not client.test_trigger("unread-images")
    assert len(client.events(trigger="unread-images")) == 1
