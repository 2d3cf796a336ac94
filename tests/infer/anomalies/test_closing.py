"""How an anomaly opens and ends, and who hears of it."""

import json
import shutil
import time
from types import SimpleNamespace

import pytest

import kg
from kg.model.errors import BadInput, NotFound


def told(client, after=0):
    events = client.events(after, types=["anomaly"])
    return [(each.type, each.history) for each in events if "kind=missing" not in each.about]


def test_events_tell_history_from_news(client, days):
    client.crawl(days.fill(-16, -2, odd={-4: {"rows": 10}}))
    client.crawl(days.fill(-1, nulls=0.6))
    assert told(client) == [("anomaly.opened", True), ("anomaly.opened", False)]
    cursor = client.events().cursor
    client.crawl(days.fill(-4, -4))
    client.crawl(days.fill(-1, rows=61))
    assert days.found(client) == []
    assert told(client, cursor) == [("anomaly.closed", True), ("anomaly.closed", False)]


def test_full_copies_are_history_in_any_batch_of_a_first_crawl_and_news_after_it(client, days, folder, monkeypatch):
    monkeypatch.setattr("kg.ingest.crawl.batches.BATCH_FILES", 1)
    folder.settings.write_text('[[rule]]\nmatch = "stock/**"\nfeed = "copies"\n')
    client.crawl(days.fill(-16, -4, name="stock/stock_{}.csv", odd={-4: {"nulls": 0.7}}))
    assert told(client) == [("anomaly.opened", True)]
    monkeypatch.setattr("kg.ingest.crawl.batches.BATCH_FILES", 400)
    client.crawl(days.fill(-3, name="stock/stock_{}.csv", odd={-1: {"unit": 100}}))
    assert told(client)[1:] == [("anomaly.closed", True), ("anomaly.opened", False)]


def test_a_verdict_closes_an_anomaly_and_outlives_crawls(client, days):
    client.crawl(days.fill(-18, -2, odd={-6: {"rows": 10}, -3: {"nulls": 0.6}}))
    (changed,) = client.review_anomalies("orders", "expected", date=days[-6], note="A holiday")
    assert (changed.status, changed.note) == ("expected", "A holiday")
    client.review_anomalies("orders", kind="nulls")
    days.drop(-8, rows=61)
    client.crawl(days.fill(-1))
    assert days.found(client) == [(-6, "volume", None, "expected"), (-3, "nulls", "weight", "acknowledged")]
    client.review_anomalies("orders", "open", column="weight")
    assert days.found(client, status="open") == [(-3, "nulls", "weight", "open")]
    with pytest.raises(NotFound, match="no such anomaly"):
        client.review_anomalies("orders", kind="schema")
    with pytest.raises(BadInput, match="cannot be 'yesterday'"):
        client.anomalies(since="yesterday")


@pytest.mark.parametrize("name", ["orders/dt={}/part.csv", "orders.csv"])
def test_a_breaking_change_needs_attention_until_it_is_reviewed(serve, days, name):
    server = serve()
    with kg.connect(str(server.base_url)) as client:
        for day in range(-6, 0):
            client.crawl(days.fill(day, day, name=name, without="weight" if day > -3 else None))
        assert f"weight on {days[-2]}: no such column" in server.get("/attention?kind=breaking").text
        client.review_anomalies(name.partition("/")[0])
        assert "weight" not in server.get("/attention?kind=breaking").text


def test_a_server_notices_that_data_has_not_come(serve, days, monkeypatch, eventually):
    monkeypatch.setattr("kg.endpoint.owner.CHECK_EVERY", 0.05)
    with kg.connect(str(serve().base_url)) as client:
        client.crawl(days.fill(-16, 0, hour=0))
        assert not client.anomalies() and client.health("orders").due.startswith(days[1])
        later = SimpleNamespace(time=lambda: time.time() + 36 * 3600)
        for module in ("kg.events.overdue", "kg.infer.measures.anomalies.step"):
            monkeypatch.setattr(f"{module}.time", later)
        (event,) = eventually(lambda: client.events(types=["anomaly"]))
        (anomaly,) = client.anomalies()
        assert (anomaly.kind, anomaly.date, event.about, event.history) == ("missing", days[1], anomaly.id, False)
        client.crawl(days.fill(1, 1, hour=9))
        assert [each.type for each in client.events(event.seq, types=["anomaly"]) if each.about == anomaly.id] == [
            "anomaly.closed"
        ]


def test_the_anomalies_of_a_deleted_table_go_with_it(client, days):
    days.drop(-1, "other.csv")
    client.crawl(days.fill(-14, odd={-2: {"rows": 10}}))
    shutil.rmtree(days.root / "orders")
    client.crawl(days.root, confirm_deleted=True)
    assert not client.anomalies() and not client.query("ASK { ?d kg:due|kg:anomalyScore ?any }")


def test_anomalies_and_verdicts_follow_a_move(client, days, tmp_path):
    client.crawl(days.fill(-14, odd={-4: {"rows": 10}, -2: {"nulls": 0.6}}))
    client.review_anomalies("orders", kind="volume")
    before, cursor = days.found(client), client.events().cursor
    moved = days.root.rename(tmp_path.resolve() / "moved")
    client.move(days.root, moved)
    client.crawl(moved)
    assert days.found(client) == before and len(before) == 2
    assert all(history for _, history in told(client, cursor))


@pytest.mark.slow
def test_the_command_lists_and_acknowledges(client, command, days):
    client.crawl(days.fill(-14, odd={-2: {"rows": 10}}))
    assert "46 to 78 rows" in command("anomalies", "orders", "--history").stdout
    done = command("anomalies", "orders", "--acknowledge", "--kind", "volume", "--json")
    assert [each["status"] for each in json.loads(done.stdout)["results"]] == ["acknowledged"]
