"""A store of each released format opens whole. `scripts/freeze_store.py` made the archives, which never change."""

import io
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from pyoxigraph import RdfFormat, Store, parse

import kg
from kg.admin.restore import restore
from kg.endpoint.server import ServerOptions, serving
from kg.model.graphs import ONTOLOGY, SYSTEM
from kg.store.folder import FORMAT, StoreFolder

pytestmark = pytest.mark.slow


def facts(content):
    """The ontology and the counters belong to the release that has it open. Format 1 called measured facts inferred."""
    quads = (quad for quad in parse(content, RdfFormat.N_QUADS) if quad.graph_name not in (ONTOLOGY, SYSTEM))
    return {str(quad).replace(":measured>", ":inferred>").replace(' "measured ', ' "inferred ') for quad in quads}


def lost(stored, export):
    """Format 1 held the patients' dates of birth, which must go, and evidence for other tests of Domains."""
    expected = re.compile(
        r"#domainEvidence>|table=patients&(column=born|version=\w+)> \S+#(m..imum|frequentValues|preview)>"
    )
    assert b"1942-03-18" not in export
    return {fact for fact in facts(stored) - facts(export) if not expected.search(fact)}


def unpack(name, target):
    with tarfile.open(Path(__file__).with_name("formats") / f"{name}.tar.xz") as archive:
        archive.extractall(target, filter="data")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_this_format_opens_whole(number, tmp_path):
    unpack(number, tmp_path)
    assert_whole(tmp_path)


@pytest.mark.parametrize(
    "function",
    [
        "kg.admin.migrations:write_atomically",
        "kg.backend.oxigraph:OxigraphStore.apply",
        "kg.admin.format_1:migrate_graph",
        "kg.backend.oxigraph:OxigraphStore.sync",
        "kg.admin.format_1:migrate",
        "kg.store.graph.log_entry:LogEntry.finish",
    ],
)
@pytest.mark.thorough
def test_a_kill_during_the_migration_loses_nothing(function, tmp_path):
    unpack(1, tmp_path)
    words = [sys.executable, Path(__file__).with_name("dying.py"), tmp_path / "store", "", "open", function]
    assert subprocess.run(words, timeout=120).returncode == -signal.SIGKILL
    assert_whole(tmp_path)


def test_a_store_of_format_1_loses_the_secrets_of_its_runs(tmp_path):
    unpack(1, tmp_path)
    held = """PREFIX kg: <https://w3id.org/lake-kg#> <urn:kg:graph:default:pushed> {
        <urn:x:run> kg:command "mysql -phush shop" ; kg:errorMessage "no route to ftp://me:hush@h" ;
            kg:parameter <urn:x:p> .
        <urn:x:p> kg:key "Kennwort" ; kg:value "hush" .
        <urn:x:job> kg:sql "ALTER ROLE a PASSWORD 'hush'" ;
            kg:outranked 'extracted <https://w3id.org/lake-kg#sourceCode> "PGPASSWORD=hush psql"' . }"""
    Store(str(tmp_path / "store/graph")).load(held, RdfFormat.TRIG)
    with kg.connect(tmp_path / "store") as client:
        client.export(export := io.BytesIO())
    assert b"hush" not in export.getvalue()
    assert export.getvalue().count(b"***") == 5


def test_a_backup_of_format_1_restores_whole(tmp_path):
    unpack(1, tmp_path)
    backup = (tmp_path / "store").rename(tmp_path / "backup")
    shutil.rmtree(backup / "search")
    restore(backup, StoreFolder(tmp_path / "store"))
    assert StoreFolder(backup).require() == 1
    assert_whole(tmp_path)


def test_an_export_of_format_1_restores_with_all_its_facts(tmp_path):
    unpack(1, tmp_path)
    restore(tmp_path / "graph.nq", StoreFolder(tmp_path / "new"))
    with kg.connect(tmp_path / "new") as client:
        assert client.check().faults == 0
        client.export(export := io.BytesIO())
        assert lost((tmp_path / "graph.nq").read_bytes(), export.getvalue()) == set()


def test_a_store_that_format_1_had_wedged_works_again(tmp_path):
    """Its last push, `notes`, was stored with a count that made a step of inference raise at every opening."""
    unpack("1-wedged", tmp_path)
    with kg.connect(tmp_path / "store") as client:
        client.backup(tmp_path / "backup")
        assert [hit.path for hit in client.search("walnut").results] == ["orders.csv"]
        assert client.push("", name="notes", retract=True).removed == 2
        assert client.joins("orders.csv") and not client.check().results


def assert_whole(tmp_path):
    stored = (tmp_path / "graph.nq").read_bytes()
    with kg.connect(tmp_path / "store") as client:
        assert client.check().faults == 0
        client.export(export := io.BytesIO())
        assert len(facts(stored)) > 4000 and lost(stored, export.getvalue()) == set()
        assert client.search("ordered keyword:people").results[0].path == "landing/shop/customers.csv"
        assert client.similar("landing/shop/products_v1.csv").results[0].path == "landing/shop/products_v2.csv"
        assert any(join.other_column == "customer_id" for join in client.joins("orders.csv.gz"))
        assert len(client.lineage("revenue_by_country.csv").nodes) > 2
        assert len(client.versions("stations.csv")) == 2
        assert [each.name for each in client.triggers()] == ["surveys"] and client.query("mine")
        last = client.events(limit=1000).results[-1].seq
        client.push("", name="survey", retract=True)
        assert not client.query("ASK { <urn:example:survey> ?p ?o }") and client.events(after=last).results
    token = (tmp_path / "token.txt").read_text()
    with serving(StoreFolder(tmp_path / "store"), ServerOptions(port=0)) as url, kg.connect(url, token=token) as reader:
        paths = [row["path"] for row in reader.query("mine")]
        assert paths and all(path.startswith("landing/farm/") for path in paths)
