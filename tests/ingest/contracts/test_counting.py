"""Counts by a real worker, and those that do not fit in memory."""

import random

import pyarrow as pa
import pytest

from kg.ingest.contracts.keys import Keys
from kg.ingest.load import rows
from kg.ingest.profile import table


def test_keys_that_spill_are_counted_exactly():
    draw = random.Random(5)
    mine, theirs = ([str(draw.randrange(9000)) * draw.choice((1, 60)) for _ in range(5000)] for _ in range(2))

    def keys(texts, room):
        made = Keys(room)
        for at in range(0, len(texts), 700):
            made.add(pa.array(texts[at : at + 700]))
        return made

    for room in (50_000, 10**9):
        assert keys(mine, room).duplicates() == len(mine) - len(set(mine))
        known = set(theirs)
        assert keys(mine, 10**9).not_among(keys(theirs, room)) == sum(each not in known for each in mine)


def test_columns_stay_aligned_through_disk_and_slices(client, write, contract_file, count_here, monkeypatch):
    client.crawl(write({"t.csv": "a,b\n" + "".join(f"{n // 70},k{n % 70}\n" for n in (*range(4900), 17))}))
    monkeypatch.setattr(table, "_PENDING_BYTES", 1000)
    monkeypatch.setattr(rows, "_SLICE_ROWS", 333)
    report = client.add_contract("t.csv", contract_file(*({"name": n, "primaryKey": True} for n in "ab"))).report
    assert [each.found for each in report.having("broken")] == ["1 duplicate or null key"]


@pytest.mark.slow
def test_the_command_exits_by_the_outcome(serve, client, command, write, contract_file):
    serve()
    client.crawl(write({"t.csv": "no\n1\n2\n"}))
    file = contract_file({"name": "no", "unique": True}, quality=[{"type": "sql", "query": "SELECT 1", "mustBe": 1}])
    file.write_text(file.read_text(), encoding="utf-16")
    assert "SQL is never run" in command("contract", "add", file, "t.csv").stdout
    assert [command("contract", "test", *flags).returncode for flags in ((), ("--strict",))] == [0, 1]
    client.crawl(write({"t.csv": "no\n1\n1\n"}))
    done = command("contract", "test", "t.csv")
    assert (done.returncode, "1 duplicate" in done.stdout) == (3, True)


@pytest.mark.thorough
def test_a_pattern_that_never_ends_leaves_its_clause_unchecked(client, folder, write, contract_file):
    client.crawl(write({"t.csv": "word\n" + "a" * 60 + "!\n"}))
    folder.settings.write_text("[crawl]\ntimeout = 1\n")
    file = contract_file({"name": "word", "logicalTypeOptions": {"pattern": "^(?=a)(a+)+$"}})
    [clause] = client.add_contract("t.csv", file).report.having("not checked")
    assert "timed out" in clause.found


@pytest.mark.thorough
def test_one_duplicate_is_found_among_more_keys_than_fit_in_memory(client, folder, write, contract_file):
    root = write({"t.csv": "key,n\n"})
    with (root / "t.csv").open("a") as file:
        file.writelines(f"{'k' * 90}{n},1\n" for n in (*range(4_500_000), 7))
    client.crawl(root)
    folder.settings.write_text("[crawl]\nmemory_mb = 400\n")
    report = client.add_contract("t.csv", contract_file({"name": "key", "unique": True})).report
    assert report.clauses[-1].found == "1 duplicate"
