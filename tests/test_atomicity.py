"""A write is stored with all that follows from it, or leaves nothing."""

import io
import itertools
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from pyoxigraph import Literal, NamedNode

import kg
from kg.cli import kg as root_command
from kg.infer.inference import MOST_ROUNDS
from kg.model.change import Change, Claim, Origin

ROWS = "".join(f"{n},kind{n % 7},p{n}@example.org\n" for n in range(60))
FILES = {"customers.csv": "customer_id,kind,mail\n" + ROWS, "orders.csv": "customer_id,sort,mail\n" + ROWS * 2}
TABLE = """@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<urn:x:table> a kg:Dataset ; rdfs:label "walnut" ; kg:column <urn:x:column> .
<urn:x:column> a kg:Attribute ; rdfs:label "customer_id" ."""
RUN = {
    "eventType": "COMPLETE",
    "eventTime": "2030-01-01T10:00:00Z",
    "run": {"runId": "0190c3f0-0000-7000-8000-000000000001"},
    "job": {"namespace": "farm", "name": "harvest"},
    "outputs": [{"namespace": "s3://farm", "name": "yield"}],
    "producer": "urn:x:test",
    "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
}


def everything(client, folder):
    """The graph with its events, the indexes, and the sketches."""
    client.export(output := io.BytesIO())
    found = [sorted(output.getvalue().splitlines())]
    for path, tables in ((folder.index / "index.sqlite", None), (folder.sidecar, ["sketches", "term_hashes", "texts"])):
        with closing(sqlite3.connect(path)) as database:
            listed = [
                name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE TABLE%'")
            ]
            found += [database.execute(f"SELECT * FROM {name}").fetchall() for name in tables or listed]
    return found


def failing_after(position, when=lambda view: True):
    """Have one step do all its work, in the indexes too, and then raise."""

    def change(steps):
        name, step = steps[position]

        def fail(view, delta):
            result = step(view, delta)
            if when(view):
                raise OverflowError("made up")
            return result

        return [*steps[:position], (name, fail), *steps[position + 1 :]]

    return change


@pytest.mark.thorough
def test_a_fault_in_any_step_of_inference_leaves_the_store_as_it_was(client, folder, write, read_here, with_steps):
    client.crawl(root := write({"customers.csv": FILES["customers.csv"]}))
    before, names = everything(client, folder), []
    write(FILES | {"customers.csv": FILES["customers.csv"] + "61,x,y@example.org\n"})
    with_steps(lambda steps: names.extend(name for name, _ in steps) or steps)
    client.push(TABLE, dry_run=True)
    assert {"domains", "joins", "similarity", "series", "rules"} < set(names)
    for position, name in enumerate(list(names)):
        with_steps(failing_after(position))
        for dry_run in (True, False):
            with pytest.raises(kg.KgError, match=f"step '{name}'.*made up"):
                client.push(TABLE, dry_run=dry_run)
        assert len(client.crawl(root).refused) == 2
        assert everything(client, folder) == before
    with_steps(lambda steps: steps)
    assert not client.search("walnut").total and not client.check().results
    summary = client.crawl(root)
    assert (summary.created, summary.updated) == (1, 1) and client.joins("orders.csv")


def test_a_refused_batch_is_split_so_that_only_the_bad_file_stays_out(client, write, read_here, with_steps):
    root = write({f"t{n}.csv": f"a{n},b\n{n},2\n" for n in range(7)})
    bad = NamedNode((root / "t4.csv").as_uri())
    with_steps(failing_after(-1, lambda view: view.has(bad)))
    summary = client.crawl(root)
    assert summary.created == 6 and [each.path for each in summary.refused] == ["t4.csv"]
    assert "made up" in summary.refused[0].cause
    with_steps(lambda steps: steps)
    assert client.crawl(root).created == 1


def test_the_command_fails_if_a_file_stays_out(folder, write, read_here, with_steps):
    root = write({"a.csv": "x\n1\n", "odd.csv": "y\n2\n"})
    with_steps(failing_after(-1, lambda view: view.has(NamedNode((root / "odd.csv").as_uri()))))
    crawled = CliRunner().invoke(root_command, ["crawl", "--store", str(folder.path), str(root)])
    assert crawled.exit_code == 1 and "1 new" in crawled.stdout and "1 refused" in crawled.stdout
    assert "refused: odd.csv" in crawled.stderr and "made up" in crawled.stderr


def test_a_reported_run_whose_inference_fails_is_stored_with_a_warning(serve, with_steps, client):
    http = serve()
    client.push(TABLE)
    with_steps(failing_after(-1))
    answer = http.post("/api/v1/lineage", json=RUN)
    assert answer.is_success and "without some inference" in answer.text
    assert client.query("ASK { [] a kg:Operation ; kg:writesTo [] }")


def test_a_commit_that_does_not_settle_is_refused_and_names_the_steps(client, folder, with_steps):
    client.push(TABLE)
    before, turns = everything(client, folder), itertools.count()

    def restless(view, delta):
        return Change([Claim(Origin.MEASURED, (NamedNode("urn:x:a"), NamedNode("urn:x:turn"), Literal(next(turns))))])

    with_steps(lambda steps: [*steps, ("restless", restless)])
    with pytest.raises(kg.KgError, match=f"did not settle in {MOST_ROUNDS} rounds.*restless"):
        client.tag("urn:x:table", keywords=["new"])
    assert everything(client, folder) == before


def test_two_files_of_one_batch_find_their_join(client, write, read_here):
    client.crawl(write(FILES))
    commits = client.query('SELECT DISTINCT ?commit { [] kg:eventType "dataset.created" ; kg:commit ?commit }')
    assert len(commits) == 1
    joined = 'ASK { [ kg:path "orders.csv" ] kg:column/kg:joinsWith [ rdfs:label "customer_id" ] }'
    assert client.query(joined)
