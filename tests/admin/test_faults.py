"""The process is killed, or its disk fills up, in the middle of its work."""

import io
import itertools
import re
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
import pytest
from pyoxigraph import NamedNode

import kg
from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change, Claim, Origin
from kg.model.errors import StoreError
from kg.rdf.vocabulary import DCT

pytestmark = pytest.mark.slow
PREFIXES = "PREFIX dcat: <http://www.w3.org/ns/dcat#> PREFIX dct: <http://purl.org/dc/terms/>"
ROWS = "".join(f"{n},kind{n % 7}\n" for n in range(60))
FIRST = {
    "customers.csv": "customer_id,kind\n" + ROWS,
    "orders.csv": "customer_id,sort\n" + ROWS + "1,x\n",
    "gone.csv": "a,b\n1,2\n",
}
LATER = {"orders.csv": "customer_id,sort\n" + ROWS + "2,y\n3,z\n", "copy.csv": FIRST["customers.csv"]}


def outline(client):
    """How often each property is used, and each event has happened."""
    client.export(output := io.BytesIO())
    lines = [line.split(" ") for line in output.getvalue().decode().splitlines()]
    uses = Counter(
        words[1] for words in lines if words[-2].endswith((":extracted>", ":pushed>", ":inferred>", ":measured>"))
    )
    return uses + Counter(words[2] for words in lines if words[1].endswith("#eventType>"))


def found(client, words):
    return [hit.path for hit in client.search(words).results]


@pytest.fixture
def lake(folder, write, read_here):
    """Crawled once, and changed since."""
    with kg.connect(folder.path) as client:
        client.crawl(root := write(FIRST))
    (write(LATER) / "gone.csv").unlink()
    return root


def kill(folder, lake, work, function):
    words = [sys.executable, Path(__file__).with_name("dying.py"), folder.path, lake, work, function]
    ended = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert ended.returncode == -signal.SIGKILL, ended.stderr


@pytest.mark.parametrize(
    "function",
    [
        "kg.index.joins:JoinIndex.replace",
        "kg.store.graph.log_entry:LogEntry.finish",
        "kg.store.graph.log_entry:LogEntry.mark_written",
        "kg.index.indexes:Indexes.commit",
    ],
)
@pytest.mark.thorough
def test_a_killed_crawl_ends_as_an_undisturbed_one_does(folder, lake, tmp_path, function):
    with kg.connect(shutil.copytree(folder.path, tmp_path / "undisturbed")) as client:
        client.tag("orders.csv", keywords=["acknowledged"])
        client.crawl(lake)
        expected = outline(client)
    kill(folder, lake, "crawl", function)
    with kg.connect(folder.path) as client:
        assert not client.check().results
        assert found(client, "acknowledged") == ["orders.csv"]
        client.crawl(lake)
        assert outline(client) == expected
        assert not client.check().results


@pytest.mark.parametrize(
    ("work", "function", "pushed"),
    [
        ("push", "kg.store.graph.log_entry:LogEntry.mark_written", ["customers.csv"]),
        ("search", "kg.index.text.index:TextIndex.update", []),
        ("rebuild", "kg.index.similarity:SimilarityIndex._clear", []),
    ],
)
def test_the_indexes_catch_up_after_a_kill(folder, lake, work, function, pushed):
    kill(folder, lake, work, function)
    with kg.connect(folder.path) as client:
        assert found(client, "acknowledged") == ["orders.csv"]
        assert found(client, "walnut") == found(client, "hazel") == pushed
        assert not client.check().results


def test_an_agent_that_is_named_inside_a_dataset_is_indexed(client):
    push(client, 0)
    client.search("t")
    agent = 'a <https://w3id.org/lake-kg#Agent> ; dct:title "Seed bank"'
    client.push(f'{PREFIXES} <urn:x:1> a dcat:Dataset ; dct:title "t" ; dct:publisher [ {agent} ] .')
    assert [hit.kind for hit in client.search("seed bank kind:agent").results] == ["agent"]
    assert not client.check().results


def push(client, number):
    keywords = ", ".join(f'"k{number}x{n}"' for n in range(20))
    client.push(f'{PREFIXES} <urn:x:{number}> a dcat:Dataset ; dct:title "t" ; dcat:keyword {keywords} .')


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="only Linux sets another process's limits")
def test_a_server_outlives_a_full_disk(command, folder, lake):
    numbers, acknowledged = itertools.count(), set()
    with command.start("serve", "--port", "0") as server:
        try:
            client = kg.connect(re.search(r"http://\S+", server.stderr.readline())[0])
            log = []
            (reader := Thread(target=log.extend, args=(server.stderr,))).start()
            process = psutil.Process(server.pid)
            _, most = process.rlimit(psutil.RLIMIT_FSIZE)
            # Each size stops another of the store's files first.
            for size in (0, 30_000, 300_000):
                process.rlimit(psutil.RLIMIT_FSIZE, (size, most))
                with pytest.raises(kg.StoreError, match="disk"):
                    for number in itertools.islice(numbers, 200):
                        push(client, number)
                        acknowledged.add(f"urn:x:{number}")
                with suppress(kg.StoreError):
                    client.crawl(lake)
                assert client.show("orders.csv").columns
                process.rlimit(psutil.RLIMIT_FSIZE, (most, most))
                assert not client.check().results
                push(client, number := next(numbers))
                acknowledged.add(f"urn:x:{number}")
            client.crawl(lake)
            assert "copy.csv" in found(client, "copy")
            client.close()
        finally:
            server.kill()
        reader.join()
    assert "Traceback" not in "".join(log)
    with kg.connect(folder.path) as client:
        rows = client.query("SELECT (STR(?d) AS ?iri) (COUNT(*) AS ?n) { ?d dcat:keyword [] } GROUP BY ?d")
        assert acknowledged <= {row["iri"] for row in rows}
        assert {row["n"] for row in rows} == {20}
        assert not client.check().results


def test_the_graph_takes_writes_again_after_its_own_log_could_not_grow(store):
    nodes = [NamedNode(f"urn:x:{n}") for n in range(3)]

    def link(node):
        change = Change(add=[Claim(Origin.PUSHED, (node, DCT.replaces, nodes[0]))])
        store.writer.commit(SYSTEM_CALLER, lambda view: change, trusted=True)

    link(nodes[0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        for _ in range(2):
            with pytest.raises(StoreError, match="cannot write to the store"):
                link(nodes[1])
        assert store.view().has(nodes[0], DCT.replaces)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    link(nodes[2])
    assert set(store.view().subjects(DCT.replaces, nodes[0])) == {nodes[0], nodes[2]}
