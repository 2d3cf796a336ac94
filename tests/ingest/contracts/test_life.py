"""A contract over the life of its table: new versions, moves, copies, feeds, restores and other Catalogs."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import kg
from kg.admin.restore import restore
from kg.infer.measures.contracts import judge
from kg.ingest.contracts import worker
from kg.model.errors import Forbidden, NotFound
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.usefixtures("count_here")
KEY = {"name": "no", "required": True, "unique": True}


def table(*numbers):
    return "no,note\n" + "".join(f"{n},item {n}\n" for n in numbers)


def told(client):
    return [(each.type, each.path) for each in client.events(limit=1000) if each.type.startswith("contract.")]


def outcomes(client):
    return [(report.path, report.outcome) for report in client.contracts()]


def test_each_crawl_tests_and_a_lasting_fault_is_told_once(client, write, contract_file):
    client.crawl(write({"t.csv": table(1, 2)}))
    client.add_contract("t.csv", contract_file(KEY))
    for text, outcome in ((table(1, 1, ""), "broken"), (table(1, 1, "", 3), "broken"), (table(1, 2), "passed")):
        assert client.crawl(write({"t.csv": text})).updated == 1
        assert outcomes(client) == [("t.csv", outcome)]
        assert client.fitness("t.csv").fit == (outcome == "passed")
    assert told(client) == [("contract.broken", "t.csv"), ("contract.mended", "t.csv")]
    client.remove_contract("t.csv")
    assert not list(client.query("SELECT * { ?d kg:tally|kg:tallyCount|kg:contractBroken ?o }"))
    with pytest.raises(NotFound, match="has no contract"):
        client.contracts("t.csv")


def test_a_file_that_changed_since_the_crawl_is_not_counted(client, write, contract_file):
    client.crawl(write({"t.csv": table(1, 1)}))
    root = write({"t.csv": table(1, 2)})
    [clause] = client.add_contract("t.csv", contract_file(KEY)).report.having("not checked")
    assert (clause.found, clause.pending) == ("t.csv has changed since it was crawled", True)
    client.crawl(root)
    assert outcomes(client) == [("t.csv", "passed")]


def test_a_broken_clause_that_cannot_be_counted_again_leaves_the_table_unfit(client, write, contract_file, monkeypatch):
    client.crawl(write({"t.csv": table(1, 1)}))
    client.add_contract("t.csv", contract_file(KEY))
    counting = worker.run_counts

    def overtaken(work):
        write({"t.csv": table(1, 1, 2, 3)})
        return counting(work)

    monkeypatch.setattr(worker, "run_counts", overtaken)
    client.crawl(write({"t.csv": table(1, 1, 2)}))
    assert outcomes(client) == [("t.csv", "not checked")]
    [reason] = [each for each in client.fitness("t.csv").reasons if not each.holds]
    assert "has not passed since; unique of no is not checked: t.csv has changed" in reason.text


def test_a_contract_follows_a_move_and_is_broken_by_a_deletion(client, write, contract_file):
    client.crawl(root := write({"t.csv": table(1, 1), "other.csv": "a\n1\n"}))
    client.add_contract("t.csv", contract_file(KEY))
    (root / "t.csv").rename(root / "moved.csv")
    client.crawl(root)
    assert outcomes(client) == [("moved.csv", "broken")]
    assert told(client) == [("contract.broken", "t.csv")]
    (root / "moved.csv").unlink()
    client.crawl(root)
    assert [each.found for each in client.contracts()[0].having("broken")] == ["it is deleted"]


def test_a_contract_passes_from_copy_to_copy(client, write, contract_file):
    client.crawl(write({f"t_2020-01-0{day}.csv": table(*range(50 + day)) for day in (1, 2)}))
    client.add_contract("t_2020-01-02.csv", contract_file(KEY))
    for day, more in ((3, [1]), (4, [1]), (5, [])):
        client.crawl(write({f"t_2020-01-0{day}.csv": table(*range(50 + day), *more)}))
        assert outcomes(client) == [(f"t_2020-01-0{day}.csv", "broken" if more else "passed")]
    assert told(client) == [("contract.broken", "t_2020-01-03.csv"), ("contract.mended", "t_2020-01-05.csv")]
    client.remove_contract("t_2020-01-02.csv")
    assert outcomes(client) == []


def test_a_feed_is_tested_across_its_partitions(client, write, contract_file):
    client.crawl(write({f"t/day=2020-01-0{day}/part.csv": table(day, day + 10) for day in (1, 2, 3)}))
    day = {"name": "day", "logicalTypeOptions": {"pattern": "^2020"}}
    assert client.add_contract("t", contract_file(KEY, day)).report.outcome == "passed"
    client.crawl(write({"t/day=2020-01-04/part.csv": table(4, 11)}))
    assert [each.found for each in client.contracts()[0].having("broken")] == ["1 duplicate"]


def test_no_clause_on_rows_passes_while_a_part_is_unreadable(client, write, contract_file):
    parts = {f"t/day=2020-01-0{day}/part.jsonl": f'{{"no": {day}}}\n' for day in (1, 2, 3)}
    client.crawl(write(parts | {"t/day=2020-01-04/part.jsonl": '{"no": '}))
    report = client.add_contract("t", contract_file(KEY)).report
    assert {"required", "unique"}.isdisjoint(each.clause for each in report.having("passed"))


def test_a_reference_is_tested_again_when_its_table_changes(client, write, contract_file):
    root = write({"t.csv": table(1, 2), "far/away/shops.csv": table(9)})

    def change(script):
        with closing(sqlite3.connect(root / "db.sqlite")) as database:
            database.executescript(script)
        client.crawl(root)

    change("CREATE TABLE shops(no); INSERT INTO shops VALUES (1), (2); CREATE TABLE more(a);")
    file = contract_file({"name": "no", "relationships": [{"to": "shops.no"}]})
    assert client.add_contract("t.csv", file).report.outcome == "passed"
    change("DELETE FROM shops WHERE no = 2;")
    assert told(client) == [("contract.broken", "t.csv")]


def test_time_alone_breaks_freshness(client, write, contract_file, monkeypatch):
    client.crawl(root := write({"t.csv": table(1)}))
    levels = [{"property": "latency", "value": 2, "unit": "h"}]
    assert client.add_contract("t.csv", contract_file(KEY, root={"slaProperties": levels})).report.outcome == "passed"

    with monkeypatch.context() as patch:
        usual = judge.Judge.__init__
        patch.setattr(judge.Judge, "__init__", lambda *given: usual(*given, now=datetime.now(UTC) + timedelta(hours=3)))
        assert client.crawl(root).unchanged == 1
    assert told(client) == [("contract.broken", "t.csv")]


def test_a_rebuild_and_a_restore_keep_the_verdict(client, write, contract_file, tmp_path):
    client.crawl(write({"t.csv": table(1, 1)}))
    report = client.add_contract("t.csv", contract_file(KEY)).report
    client.rules(rebuild=True)
    assert told(client) == [("contract.broken", "t.csv")]
    with (tmp_path / "all.nq").open("wb") as output:
        client.export(output)
    restore(tmp_path / "all.nq", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as restored:
        assert restored.contracts()[0].clauses == report.clauses


def test_a_reader_learns_nothing_of_a_closed_table_that_is_referred_to(serve, client, write, contract_file):
    url = str(serve().base_url)
    root = write({"open/t.csv": table(1, 2), "closed/shops.csv": table(1)})
    for name in ("open", "closed"):
        client.create_catalog(name, root / name)
    client.crawl(root)
    file = contract_file({"name": "no", "relationships": [{"to": "shops.no"}]})
    assert client.add_contract("t.csv", file).report.outcome == "broken"
    with kg.connect(url, token=client.create_token("reader", read="open")) as reader:
        assert reader.test_contracts()[0].outcome == "not checked"
        assert "closed" not in str(list(reader.query("SELECT * { ?s ?p ?o }")))
        assert not told(reader)
        with pytest.raises(Forbidden):
            reader.remove_contract("t.csv")
