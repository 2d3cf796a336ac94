import io
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pyoxigraph import RdfFormat, parse
from rdflib import Graph, Namespace, URIRef

import kg
from kg.admin.restore import restore
from kg.model.graphs import ONTOLOGY
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.slow
DCAT = Namespace("http://www.w3.org/ns/dcat#")
ROWS = "".join(f"{n},kind{n % 7}\n" for n in range(60))
FILES = {"shop/customers.csv": "customer_id,kind\n" + ROWS, "shop/orders.csv": "customer_id,sort\n" + ROWS + "1,x\n"}


def quads(client):
    client.export(output := io.BytesIO())
    # The ontology's blank nodes get new names whenever it is loaded.
    return {quad for quad in parse(output.getvalue(), RdfFormat.N_QUADS) if quad.graph_name != ONTOLOGY}


@pytest.fixture
def root(client, write):
    client.crawl(lake := write(FILES))
    client.tag("orders.csv", keywords=["sales"], description='Says "hello"\nin two lines')
    return lake


def test_a_backup_of_a_served_store_restores_whole(serve, client, root, folder, tmp_path):
    serve()
    client.create_token("reader", read="default")
    (folder.path / "queries").mkdir()
    (folder.path / "queries/mine.rq").write_text("# Mine.\nASK {}")
    client.backup(tmp_path / "backup")
    before, source = quads(client), client.events().source
    client.tag("orders.csv", keywords=["later"])
    with pytest.raises(kg.Conflict, match="nothing is overwritten"):
        restore(tmp_path / "backup", folder)
    restore(tmp_path / "backup", StoreFolder(tmp_path / "restored"))
    shutil.rmtree(tmp_path / "backup")
    with kg.connect(tmp_path / "restored") as restored:
        assert quads(restored) == before and restored.query("mine")
        assert [each.name for each in restored.tokens()] == ["reader"]
        assert restored.search("sales").total == 1 and restored.joins("orders.csv")
        assert restored.crawl(root).files_read == 0 and restored.check().faults == 0
        assert restored.events().source != source


def test_an_export_loads_back_whole_and_the_next_crawl_carries_on(client, command, root, tmp_path):
    (tmp_path / "lake.nq").write_text(command("export").stdout)
    assert command("restore", "lake.nq", "--store", "new").returncode == 0
    with kg.connect(tmp_path / "new") as restored:
        assert quads(restored) == quads(client)
        (root / "shop/customers.csv").unlink()
        summary = restored.crawl(root)
        assert (summary.deleted, summary.unchanged, restored.check().faults) == (1, 1, 0)
    (tmp_path / "other.nq").write_text("<urn:x:a> <urn:x:b> <urn:x:c> .\n")
    with pytest.raises(kg.BadInput, match="not the export"):
        restore(tmp_path / "other.nq", StoreFolder(tmp_path / "none"))
    assert not list(tmp_path.glob("*none*"))


def test_the_dcat_export_lists_each_dataset_with_its_distribution(client, root):
    client.export(output := io.BytesIO(), "dcat")
    graph, orders = Graph().parse(data=output.getvalue()), URIRef((root / "shop/orders.csv").as_uri())
    assert len(list(graph.objects(None, DCAT.dataset))) == 2
    assert str(graph.value(orders, URIRef("http://purl.org/dc/terms/description"))) == 'Says "hello"\nin two lines'
    distribution = graph.value(orders, DCAT.distribution)
    assert graph.value(distribution, DCAT.byteSize).toPython() == len(FILES["shop/orders.csv"])


def test_check_finds_indexes_that_disagree_with_the_graph_and_rebuilds_them(client, root, folder):
    with closing(sqlite3.connect(folder.index / "index.sqlite")) as sql, sql:
        sql.execute("DELETE FROM join_tables")
        sql.execute("UPDATE signatures SET version = 'stale'")
    faults = client.check().results
    assert {re.search(r"index of (\w+)", fault.message)[1] for fault in faults} == {"joins", "similarity"}
    client.rebuild_indexes()
    assert client.check().faults == 0 and client.joins("orders.csv")


def test_the_server_logs_each_request_without_secrets_and_counts_it(client, command):
    token = client.create_token("operator", admin=True)
    with command.start("serve", "--port", "0") as server:
        url = re.search(r"http://\S+", server.stderr.readline())[0]
        with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            http.get("/sparql", params={"query": 'ASK { FILTER("private") }'})
            http.get("/no%0Awhere")
            families = {each.name: each.samples for each in text_string_to_metric_families(http.get("/metrics").text)}
        server.terminate()
        lines = server.stderr.read().splitlines()
    assert len(lines) == 3 and "operator GET /sparql 200" in lines[0]
    assert token not in str(lines) and "private" not in str(lines)
    assert ({"route": "GET /sparql", "status": "200"}, 1) in [(s.labels, s.value) for s in families["kg_requests"]]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda backup: (backup / "sidecar.sqlite").unlink(), "sidecar.sqlite is missing"),
        (lambda backup: max(backup.glob("graph/*.sst")).write_bytes(b"x"), "differs from its manifest"),
        (lambda backup: (backup / "MANIFEST.json").unlink(), "lost its MANIFEST.json"),
        (lambda backup: (backup / "graph/000999.log").touch(), "manifest does not list"),
    ],
)
def test_a_damaged_backup_is_refused(client, root, tmp_path, damage, named):
    client.backup(tmp_path / "backup")
    damage(tmp_path / "backup")
    with pytest.raises(kg.BadInput, match=named):
        restore(tmp_path / "backup", StoreFolder(tmp_path / "restored"))
    assert not (tmp_path / "restored").exists()


@pytest.mark.thorough
@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["missing", "empty"])
def test_lost_state_is_an_error_whose_remedy_saves_the_graph(folder, write, command, tmp_path, lose):
    with kg.connect(folder.path) as client:
        client.crawl(root := write(FILES))
        client.create_token("reader", read="default")
        before = quads(client)
    lose(folder.sidecar)
    for words in (["search", "orders"], ["serve", "--port", "0"]):
        refused = command(*words)
        assert refused.returncode and "--graph-only" in refused.stderr and not refused.stdout
    assert command("restore", folder.path, "--graph-only", "--store", "saved").returncode == 0
    with kg.connect(tmp_path / "saved") as saved:
        assert quads(saved) == before
        assert saved.crawl(root).unchanged == 2 and saved.joins("orders.csv") and not saved.check().results


@pytest.mark.thorough
@pytest.mark.parametrize("damage", [shutil.rmtree, lambda top: [p.write_bytes(b"x" * 999) for p in top.rglob("*.*")]])
def test_missing_or_damaged_indexes_are_made_again(folder, write, damage):
    with kg.connect(folder.path) as client:
        client.crawl(write(FILES))
        before = quads(client)
    damage(folder.index)
    damage(folder.search)
    with kg.connect(folder.path) as client:
        assert client.search("orders").total == 1 and client.joins("orders.csv") and client.similar("orders.csv")
        assert not client.check().results and quads(client) == before


def test_a_lost_graph_is_an_error_though_nothing_was_crawled(folder):
    with kg.connect(folder.path) as client:
        client.push('<urn:x:a> <http://purl.org/dc/terms/title> "Hazel" .')
    shutil.rmtree(folder.graph)
    for _ in range(2):
        with pytest.raises(kg.StoreError, match=r"graph in .* is lost"), kg.connect(folder.path) as client:
            client.query("ASK {}")
