"""Withdrawn text leaves the disk with a prune, and enters no backup.

RocksDB and tantivy compress their files, so the planted text is random: LZ4 stores that as it is. Each test first finds
it in the files, and the store's own records, which are deflated, are decoded.
"""

import base64
import io
import random
import signal
import sqlite3
import string
import subprocess
import sys
import tarfile
import zlib
from contextlib import closing
from pathlib import Path
from threading import Thread

import pytest
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Store, parse

import kg
from kg.admin.restore import restore
from kg.backend import compaction
from kg.backend.oxigraph import OxigraphStore
from kg.backend.pending import PendingQuads
from kg.rdf.terms import rows_of
from kg.store.folder import StoreFolder
from kg.store.graph.records import RECORD

pytestmark = pytest.mark.slow
DESCRIPTION = "<http://purl.org/dc/terms/description>"


def planted(seed, length=30):
    return "".join(random.Random(seed).choices(string.ascii_lowercase, k=length))


VALUE, SHORT, NOTE, PROSE, PART, KEPT = (planted(n, 14 if n == 1 else 30) for n in range(6))


def holders(path, text):
    """The entries of a store's folder with a file that holds a piece of a text."""
    pieces = [text[at : at + 10].encode() for at in range(len(text) - 9)]
    contents = ((file, file.read_bytes()) for file in path.rglob("*") if file.is_file())
    return {file.relative_to(path).parts[0] for file, data in contents if any(piece in data for piece in pieces)}


def exported(client):
    client.export(output := io.BytesIO())
    records = (quad.object.value for quad in parse(output.getvalue(), RdfFormat.N_QUADS) if quad.predicate == RECORD)
    return b"".join([output.getvalue(), *(zlib.decompress(base64.b64decode(text)) for text in records)])


def facts(client):
    return {str(row) for row in client.query("SELECT * { ?s ?p ?o }")}


@pytest.fixture
def lake(write):
    rows = "".join(f"{n},{VALUE if n % 2 else 'other'},{SHORT}\n" for n in range(30))
    files = {"ward/visits.csv": "id,finding,code\n" + rows, "ward/letter.txt": f"We found {PROSE} again."}
    files |= {"ward/stays/part-0.csv": f"id,room\n1,{PART}\n2,{PART}\n", "ward/stays/part-1.csv": "id,room\n3,a\n"}
    return write(files | {"trees.csv": f"kind,height\n{KEPT},8\nalder,20\n", "more.csv": "a\n1\n"})


def plant_and_withdraw(client, folder, lake):
    client.crawl(lake)
    client.tag("trees.csv", description=NOTE)
    assert client.query(f'ASK {{ ?s ?p "{NOTE}" }}')
    client.tag("trees.csv", remove_description=True)
    folder.settings.write_text('[[rule]]\nmatch = "ward"\nvalues = false\n')
    client.crawl(lake)


def test_deleting_and_compacting_leaves_a_string_in_oxigraph_and_a_copy_does_not(tmp_path):
    quads = [Quad(NamedNode("urn:a"), NamedNode("urn:b"), Literal(text), NamedNode("urn:g")) for text in (NOTE, KEPT)]
    store = Store(tmp_path / "graph")
    store.extend(quads)
    store.remove(quads[0])
    store.flush()
    store.optimize()
    del store
    assert any(NOTE.encode() in table.read_bytes() for table in (tmp_path / "graph").glob("*.sst"))
    graph = OxigraphStore(tmp_path / "graph")
    graph.compact()
    graph.close()
    assert not holders(tmp_path, NOTE) and holders(tmp_path, KEPT)


def test_a_prune_beside_a_server_erases_withdrawn_text_and_a_backup_never_has_it(folder, serve, lake, tmp_path):
    with kg.connect(str(serve().base_url)) as client:
        plant_and_withdraw(client, folder, lake)
        before = facts(client)
        assert all({"graph", "run"} <= holders(folder.path, text) for text in (VALUE, SHORT, NOTE, PART))
        assert all("sidecar.sqlite-wal" in holders(folder.path, text) for text in (PROSE, PART))
        client.backup(tmp_path / "backup")
        client.prune(0, dry_run=True)
        assert holders(folder.path, NOTE)
        client.prune()
        for path in (folder.path, tmp_path / "backup"):
            assert [holders(path, text) for text in (VALUE, SHORT, NOTE, PROSE, PART)] == [set()] * 5
            assert "graph" in holders(path, KEPT)
        assert not any(text.encode() in exported(client) for text in (VALUE, SHORT, NOTE, PROSE, PART))
        assert facts(client) == before and client.search("height").results and not client.check().faults
    restore(tmp_path / "backup", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as restored:
        assert facts(restored) == before


def test_old_segments_of_the_text_index_go(client, folder, write, read_here):
    client.crawl(write({f"t{n}.csv": f"a\n{n}\n" for n in range(5)}))
    client.tag("t1.csv", description=NOTE)
    client.rebuild_indexes()
    client.tag("t1.csv", remove_description=True)
    assert not client.search(NOTE).results and "search" in holders(folder.path, NOTE)
    client.prune()
    assert holders(folder.path, NOTE) <= {"sidecar.sqlite"}  # the words of that search
    client.prune(0, only=["searches"])
    assert not holders(folder.path, NOTE)


def test_a_note_that_a_tag_replaced_is_in_no_record(client, lake, read_here):
    client.crawl(lake)
    for number, text in enumerate((NOTE, second := planted(9))):
        client.push(f'<{(lake / "trees.csv").as_uri()}> {DESCRIPTION} "{text}" .', name=f"{number}.ttl")
    assert NOTE.encode() in exported(client)
    client.tag("trees.csv", description="Trees")
    assert NOTE.encode() not in exported(client) and second.encode() not in exported(client)


def test_the_event_of_a_trigger_stops_quoting_a_withdrawn_note(folder, serve, lake, tmp_path, eventually):
    def matches():
        return [event.match for event in client.events(0, types=["trigger.fired"]).results]

    with kg.connect(str(serve().base_url)) as client:
        client.crawl(lake)
        client.add_trigger("notes", "SELECT ?text (STRLEN(?text) AS ?n) { [] a kg:Dataset ; dct:description ?text }")
        client.tag("trees.csv", description=NOTE)
        eventually(matches)
        client.tag("more.csv", description=KEPT)
        eventually(lambda: len(matches()) == 2)
        client.tag("trees.csv", remove_description=True)
        client.backup(tmp_path / "backup")
        client.prune()
        assert matches() == [{"text": "[withdrawn]", "n": "30"}, {"text": KEPT, "n": "30"}]
        assert not holders(folder.path, NOTE) and not holders(tmp_path / "backup", NOTE)


def test_writes_during_the_copy_are_kept_and_a_reader_finishes(tmp_path, monkeypatch, eventually):
    def quad(n, graph="urn:g"):
        return Quad(NamedNode(f"urn:{n}"), NamedNode("urn:p"), Literal(planted(n)), NamedNode(graph))

    def write(insert, delete=()):
        graph.apply(PendingQuads(rows_of(insert)), delete)

    def fill_between_writes(*arguments):
        write([quad(-1)], [quad(0)])
        fill(*arguments)
        write(map(quad, range(1000, 7000)), [quad(1)])
        graph.clear_graph(NamedNode("urn:h"))
        graph.drop_empty_graphs([NamedNode("urn:h")])

    graph, fill = OxigraphStore(tmp_path / "graph"), compaction.fill
    write([*map(quad, range(1000)), quad(0, "urn:h")])
    monkeypatch.setattr(compaction, "fill", fill_between_writes)
    monkeypatch.setattr(compaction, "_BATCH_BYTES", 1)
    reader = graph.match(None)
    (compacting := Thread(target=graph.compact)).start()
    eventually((tmp_path / "graph" / "1").exists)
    write([quad(-2)])
    assert len(list(reader)) == 1001 and compacting.is_alive()
    del reader
    compacting.join()
    graph.close()
    assert [path.name for path in (tmp_path / "graph").iterdir()] == ["1"]
    graph = OxigraphStore(tmp_path / "graph")
    assert set(graph.match(None)) == set(map(quad, (-2, -1, *range(2, 7000))))
    assert graph.graph_names() == [NamedNode("urn:g")]
    graph.close()


def test_a_copy_that_fails_leaves_the_store_as_it_was(client, folder, lake, read_here, monkeypatch):
    def fill_the_disk(target, *_):
        target.mkdir()
        raise OSError(28, "No space left on device")

    client.crawl(lake)
    monkeypatch.setattr(compaction, "fill", fill_the_disk)
    with pytest.raises(kg.StoreError, match="Make room"):
        client.prune()
    client.tag("trees.csv", keywords=["walnut"])
    assert client.search("walnut").results and not (folder.graph / "draft").exists()


@pytest.mark.parametrize(
    "function",
    [
        "kg.backend.compaction:fill",
        "kg.backend.compaction:Journal.replay",
        "kg.backend.compaction:publish",
        "pathlib:Path.unlink",
        "kg.store.state.database:Database.vacuum",
        "kg.index.text.index:TextIndex._stage",
    ],
)
@pytest.mark.thorough
def test_a_killed_prune_loses_nothing_and_the_next_one_erases(folder, lake, write, read_here, function):
    with kg.connect(folder.path) as client:
        write({"orders.csv": "n\n1\n"})
        plant_and_withdraw(client, folder, lake)
        client.tag("orders.csv", keywords=["acknowledged"])
        before = facts(client)
    words = [sys.executable, Path(__file__).with_name("dying.py"), folder.path, lake, "prune", function]
    assert subprocess.run(words, timeout=120).returncode == -signal.SIGKILL
    with kg.connect(folder.path) as client:
        assert facts(client) == before
        assert client.search("acknowledged").results and not client.check().faults
        client.prune()
        assert not any(holders(folder.path, text) for text in (VALUE, SHORT, NOTE, PROSE, PART))


def test_what_a_migration_dropped_leaves_the_disk(tmp_path):
    with tarfile.open(Path(__file__).with_name("formats") / "1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = tmp_path / "store"
    with closing(sqlite3.connect(store / "sidecar.sqlite")) as database:
        database.executescript(f"CREATE TABLE spare (text); INSERT INTO spare VALUES ('{NOTE * 1000}')")
    with kg.connect(store) as client:
        before = facts(client)
        assert holders(store, NOTE)
        client.prune()
        assert not holders(store, NOTE)
        # The store's triggers fire meanwhile, which moves its counters.
        assert not [row for row in before - facts(client) if "urn:kg:store" not in row and "urn:kg:system" not in row]
