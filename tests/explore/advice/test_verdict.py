"""One verdict takes in anomalies, contracts and tests, of a table and of what it was made from."""

import json

import pytest


def failing(found):
    return {reason.aspect: reason.text for reason in found.reasons if not reason.holds}


def link(client, parent, child):
    source, target = (client.show(name).iri for name in (parent, child))
    client.push(f"<{target}> <http://www.w3.org/ns/prov#wasDerivedFrom> <{source}> .")


def run(client, name, read, written, passes=None):
    (source, target) = ({"namespace": "s3://mill", "name": each} for each in (read, written))
    if passes is not None:
        tested = {"assertions": [{"name": "has_rows", "assertion": "rows", "success": passes}]}
        target["facets"] = {"dataQualityAssertions": tested}
    event = {"eventType": "COMPLETE", "eventTime": f"2031-01-{name:02}T06:00:00Z", "run": {"runId": f"run-{name}"}}
    client.push(
        json.dumps(event | {"job": {"namespace": "mill", "name": written}, "inputs": [source], "outputs": [target]})
    )


def test_an_open_anomaly_is_unfit_until_it_is_reviewed(client, days):
    client.crawl(days.fill(-100, -80, odd={-82: {"rows": 12}}))
    assert failing(client.fitness("orders")).keys() == {"anomalies"}
    assert f"volume on {days[-82]}" in failing(client.fitness("orders"))["anomalies"]
    client.review_anomalies("orders", "acknowledged")
    assert client.fitness("orders").fit


def test_a_table_with_no_history_says_that_it_cannot_tell(client, write, read_here):
    client.crawl(write({"new.csv": "n\n1\n"}))
    (reason,) = (each for each in client.fitness("new.csv").reasons if each.aspect == "anomalies")
    assert reason.holds and "Too little history" in reason.text


def test_the_first_cause_is_the_fault_furthest_upstream(client, days):
    days.fill(-100, -80, odd={-82: {"rows": 12}})
    days.fill(-100, -80, odd={-85: {"nulls": 0.9}}, name="clean/dt={}/part.csv")
    (days.root / "report.csv").write_text("total\n3\n")
    client.crawl(days.root)
    link(client, "orders", "clean")
    link(client, "clean", "report.csv")
    found = client.fitness("report.csv")
    assert (found.fit, found.cause.name, found.cause.since) == (False, "orders", days[-82])
    assert failing(found)["upstream"].endswith("also faulty: clean")
    client.review_anomalies("orders", "expected")
    assert client.fitness("report.csv").cause.name == "clean"
    client.review_anomalies("clean", "expected")
    assert (client.fitness("report.csv").fit, client.fitness("report.csv").cause) == (True, None)


def test_a_broken_contract_upstream_is_a_cause(client, write, tmp_path, read_here):
    client.crawl(write({"raw.csv": "n\n1\n", "report.csv": "total\n3\n"}))
    link(client, "raw.csv", "report.csv")
    contract = tmp_path / "contract.yaml"
    contract.write_text(
        "{apiVersion: v3.1.0, kind: DataContract, id: c, version: '1', schema: [{name: t, properties: [{name: gone}]}]}"
    )
    client.add_contract("raw.csv", contract)
    assert "gone" in client.fitness("report.csv").cause.text


def test_a_table_is_judged_by_the_version_that_it_was_made_from(client):
    def cause():
        found = client.fitness("s3://mill/flour")
        assert found.fit is (found.cause is None)
        return found.cause and found.cause.iri

    run(client, 1, "field", "grain", passes=False)
    run(client, 2, "grain", "flour")
    assert cause() == "s3://mill/grain"
    run(client, 3, "field", "grain", passes=True)
    assert cause() == "s3://mill/grain"
    run(client, 4, "grain", "flour")
    assert cause() is None
    run(client, 5, "field", "grain", passes=False)
    assert cause() is None


@pytest.mark.slow
def test_a_false_ask_fails_a_script_only_when_asked_to(command, client):
    asked = {
        ("ASK { ?d a kg:Dataset }",): (0, "false\n"),
        ("--check", "ASK { ?d a kg:Dataset }"): (3, "false\n"),
        ("--check", "ASK {}"): (0, "true\n"),
        ("--check", "SELECT ?d { ?d a kg:Dataset }"): (2, ""),
    }
    for words, expected in asked.items():
        done = command("query", *words)
        assert (done.returncode, done.stdout) == expected
