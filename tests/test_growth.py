"""Four times the input takes about four times the work, counted in function calls. benchmarks/growth.py times more."""

import cProfile
import json
import pstats
import random
from datetime import UTC, datetime, timedelta

import pytest

import kg
from kg.rdf.vocabulary import KG

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]
SAME = "<http://www.w3.org/2002/07/owl#sameAs>"


def names(stem, count):
    return [f"{stem}{at}" for at in range(count)]


def event(hour, inputs, outputs, sql=None):
    return {
        "eventType": "COMPLETE",
        "eventTime": (datetime(2023, 3, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat(),
        "run": {"runId": str(hour)},
        "job": {"namespace": "works", "name": "load", "facets": sql and {"sql": {"query": sql}}},
        "inputs": [{"namespace": "mysql://db:3306", "name": f"shop.{name}"} for name in inputs],
        "outputs": [{"namespace": "mysql://db:3306", "name": f"shop.{name}"} for name in outputs],
    }


def events(write, *given):
    return write({"events.jsonl": "\n".join(map(json.dumps, given))}) / "events.jsonl"


def table(columns):
    return "".join(",".join(map(str, row)) + "\n" for row in (columns, *zip(*columns.values(), strict=True)))


def noise(header, seed=0):
    numbers = random.Random(seed)
    return {name: numbers.sample(range(10**7), 12) for name in header}


def chain(first, last):
    return "".join(f"<urn:x:{at}> {SAME} <urn:x:{at + 1}> .\n" for at in range(first, last))


def wide_run(client, write, size):
    return client.push, events(write, event(0, names("in", size), names("out", size)))


def late_event(client, write, size):
    client.push(events(write, *(event(hour, ["stock"], ["stock"]) for hour in range(1, size + 1))))
    return client.push, events(write, event(0, ["stock"], ["stock"]))


def long_script(client, write, size):
    sql = ";".join(f"CREATE TABLE shop.t{at + 1} AS SELECT a FROM shop.t{at}" for at in range(size))
    return client.push, events(write, event(0, ["t0"], names("t", size + 1)[1:], sql))


def subclasses(client, write, size):
    link = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
    axioms = "".join(f"<urn:x:{at}> {link} <urn:x:{at + 1}> .\n" for at in range(4 * size))
    return client.push, axioms + "<urn:x:one> a <urn:x:0> ."


def renamed_wide_table(client, write, size):
    client.crawl(write({f"{size}/wide.csv": table(noise(names("old", 3 * size)))}) / str(size))
    return client.crawl, write({f"{size}/wide.csv": table(noise(names("new", 3 * size)))}) / str(size)


def derivations(first, last):
    link = "<http://www.w3.org/ns/prov#wasDerivedFrom>"
    return "".join(f"<urn:x:{at + 1}> {link} <urn:x:{at}> .\n" for at in range(first, last))


def long_derivation(client, write, size):
    return client.push, derivations(0, 4 * size)


def test_a_link_at_either_end_of_a_history_costs_the_same_however_long_that_is(tmp_path):
    def calls(size):
        with kg.connect(tmp_path / f"store{size}") as client:
            client.push(derivations(1, size))
            with cProfile.Profile() as profile:
                client.push(derivations(0, 1))
                client.push(derivations(size, size + 1))
        return pstats.Stats(profile).total_calls

    calls(2)
    assert calls(600) < 1.1 * calls(20)


@pytest.mark.parametrize("case", [long_derivation, wide_run, late_event, long_script, subclasses, renamed_wide_table])
@pytest.mark.thorough
def test_work_grows_with_the_input_and_no_faster(case, write, tmp_path):
    def calls(size):
        with kg.connect(tmp_path / f"store{size}") as client:
            client.push("<urn:x:a> <urn:x:b> 1 .")
            work, argument = case(client, write, size)
            with cProfile.Profile() as profile:
                work(argument)
        return pstats.Stats(profile).total_calls

    calls(2)  # loads the modules
    assert calls(60) < 4.4 * calls(15)


def test_keys_are_found_between_wide_tables(client, write):
    sites = noise(names("a", 160), 1) | {"id": range(1, 13), "badge": [f"B-{at * 7919}" for at in range(12)]}
    visits = noise(names("b", 160), 2) | {"site_id": [*range(1, 7)] * 2, "seen": sites["badge"][:6] * 2}
    client.crawl(write({"sites.csv": table(sites), "visits.csv": table(visits)}))
    found = {(join.column, join.other_column): join.foreign_key for join in client.joins("visits.csv")}
    assert found["site_id", "id"]
    assert found.keys() == {("site_id", "id"), ("seen", "badge")}


def test_at_most_a_hundred_nodes_are_the_same(client):
    client.push(chain(1, 50) + chain(51, 101), name="halves")
    with pytest.raises(kg.BadInput, match=r"over 100 same nodes"):
        client.push(chain(50, 51))
    assert not client.query(f"ASK {{ <urn:x:1> {SAME} <urn:x:101> }}")
    client.push(chain(2, 101), name="halves", replace=True)
    assert [row["n"] for row in client.query(f"SELECT (COUNT(*) AS ?n) {{ ?a {SAME} ?b }}")] == [100 * 99]


def test_a_small_push_costs_the_same_in_a_larger_catalog(client):
    def calls_beside(stem, count):
        client.push("".join(f"<urn:x:{name}> a <{KG.Dataset.value}> .\n" for name in names(stem, count)))
        client.query("ASK {}")  # waits for the bulk load, beside which reads take more calls
        profile = cProfile.Profile()
        profile.runcall(client.push, f"<urn:x:{stem}> a <{KG.Dataset.value}> .")
        return pstats.Stats(profile).total_calls

    calls_beside("first", 1)
    assert calls_beside("few", 70) + 500 > calls_beside("many", 1000)


def test_one_more_file_reads_no_more_of_a_larger_catalog(client, write):
    def calls_beside(stem, count):
        client.push("".join(f"<urn:x:{name}> a <{KG.Dataset.value}> .\n" for name in names(stem, count)))
        client.query("ASK {}")  # waits for the bulk load, beside which reads take more calls
        profile = cProfile.Profile()
        profile.runcall(client.crawl, write({f"{stem}/notes.bin": stem.encode() + bytes(9)}) / stem)
        return pstats.Stats(profile).total_calls

    calls_beside("first", 1)
    assert calls_beside("few", 300) + 1000 > calls_beside("many", 2000)
