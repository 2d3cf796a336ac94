import json
import multiprocessing
import re
import runpy
import socket
from pathlib import Path

import pytest

import kg
from kg.capture import Run, send_spooled, tag
from kg.capture.sender import spool_of
from kg.endpoint.server import ServerOptions, serving

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).parents[2]


def emit(number):
    return number + 0.5


def double(value):
    return value * 2


def rows(client, query):
    return [tuple(row.values()) for row in client.query(query)]


def count(client, pattern):
    return rows(client, f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}")[0][0]


@pytest.fixture
def silent():
    """A port of ours that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved


def test_a_run_can_be_queried_while_it_goes_on_and_workers_report_through_it(serve, eventually):
    url = str(serve().base_url)
    transfer = {"double": {"rules": {"value": {"$gt": 4}}, "destination": "s3://archive"}}
    configuration = {"service": url, "batch-size": 2, "batch-seconds": 600, "s-prov:transfer-rules": transfer}
    with kg.connect(url) as client:
        with pytest.raises(ZeroDivisionError), Run(configuration) as run:
            values = list(map(run.trace(emit), range(4)))
            eventually(lambda: count(client, '?i a sprov:Invocation ; provone:wasPartOf [ kg:status "running" ]') > 1)
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.map(run.trace(double), map(tag, values))
            run.trace(divmod)(1, 0)
        assert count(client, "?d a sprov:FlowDerivation") == 4
        assert count(client, '?run a sprov:WFExecution ; kg:status "failed"') == 1
        events = client._transport.get("/api/events", dict)["results"]
        assert [event["type"] for event in events].count("transfer.requested") == 2
    assert not list(spool_of(run._configuration).iterdir())


def test_traces_wait_while_the_service_is_down_and_are_sent_once(folder, silent, caplog):
    port = silent.getsockname()[1]
    configuration = {"service": f"http://127.0.0.1:{port}", "batch-size": 3}
    run = Run(configuration)
    assert run.trace(double)(run.trace(emit)(1)) == 3
    assert run.close() is False and "traces wait in" in caplog.text
    spool = spool_of(run._configuration)
    (segment,) = spool.glob("*.jsonl")
    spooled = segment.read_text()
    segment.write_text('{"type": "lineage"}\n' + spooled + '{"cut off by a cra')
    silent.close()
    with serving(folder, ServerOptions(port=port)) as url, kg.connect(url) as client:
        assert [send_spooled(configuration), send_spooled(configuration)] == [spooled.count("\n"), 0]
        assert count(client, "?i a sprov:Invocation") == 2
    assert (spool / "refused/traces.jsonl").read_text() == '{"type": "lineage"}\n'


def test_a_service_that_never_answers_does_not_hold_the_run(silent):
    silent.listen()
    run = Run({"service": f"http://127.0.0.1:{silent.getsockname()[1]}", "wait-seconds": 0.1})
    assert run.trace(emit)(1) == 1.5 and run.close() is False


def test_a_file_of_traces_can_be_pushed(recording, client):
    recorded = recording()
    recorded.run.trace(double)(recorded.run.trace(emit)(1))
    recorded.run.close()
    client.push(recorded.path)
    assert count(client, "?d a sprov:FlowDerivation") == count(client, "?c a provone:Channel") == 1


def test_the_manuals_first_example_and_configuration_work(client, folder, monkeypatch, recording):
    monkeypatch.setenv("KG_STORE", str(folder.path))
    page = (PROJECT / "docs/capture.md").read_text().partition("\n## Capturing from Python\n")[2]
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    query = "SELECT ?v { [ prov:hadMember [ ?p 22.5e0 ] ] prov:wasDerivedFrom/prov:hadMember [ ?p ?v ] }"
    assert sorted(rows(client, query)) == [(21.5,), (23.5,)]
    recorded = recording(json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]))
    assert recorded.documents("workflow_run")[0]["username"] == "analyst"


def test_figure_7_a_stations_result_derives_from_its_own_observed_and_synthetic_data(
    client, folder, monkeypatch, tmp_path, caplog
):
    monkeypatch.setenv("KG_STORE", str(folder.path))
    monkeypatch.setenv("MPLBACKEND", "agg")
    results = runpy.run_path(str(PROJECT / "examples/seismic/rapid_assessment.py"))["main"](tmp_path.resolve() / "out")
    assert len(results) == 4 and "kg.capture" not in caplog.text
    for path in results:
        station, norm = path.stem.split("_")
        peaks = json.loads(path.read_text())["properties"]
        assert peaks["synthetic"] == pytest.approx(0.8 * peaks["observed"])
        result = f"?result prov:atLocation <{path.as_uri()}> ."
        seeds = f"""SELECT DISTINCT ?id {{ {result} LATERAL {{ ?result prov:wasDerivedFrom+ ?data }}
            ?data prov:hadMember/<http://seisprov.org/seis_prov/0.1/#seed_id> ?id }}"""
        channels = [band + letter for band in ("EH", "XH") for letter in "ZNER"]
        assert {seed for (seed,) in rows(client, seeds)} == {f"BW.{station}..{channel}" for channel in channels}
        matched = f"""SELECT ?kind ?value {{ {result} ?result prov:wasDerivedFrom/prov:qualifiedDerivation ?how .
            ?how a ?kind ; prov:entity/prov:wasDerivedFrom? ?peak . ?peak rdfs:label "peak_ground_motion output" ;
            prov:hadMember [ ?term ?value ] FILTER (?value IN ("EHR", "XHR", "mean", "max"))
            FILTER (?kind IN (sprov:StateDerivation, sprov:FlowDerivation)) }}"""
        assert {(kind.rpartition("#")[2], value) for kind, value in rows(client, matched)} == {
            ("StateDerivation", "EHR"),
            ("StateDerivation", norm),
            ("FlowDerivation", "XHR"),
            ("FlowDerivation", norm),
        }
        assert count(client, f'{result} ?result prov:wasDerivedFrom+ [ rdfs:label "taper_synthetic output" ]') == 1
