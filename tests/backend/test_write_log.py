import os

from pyoxigraph import Literal, NamedNode, Quad, Store

from kg.backend.write_log import bytes_in

NODE = NamedNode("urn:x:a")


def test_a_flush_syncs_the_file_that_holds_the_transaction(store, monkeypatch):
    synced, sync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino) or sync(descriptor))
    store.write([Quad(NODE, NODE, Literal("a sentence that is written nowhere else"), NODE)], [])
    store.quads.sync()
    holders = [path for path in store.folder.graph.iterdir() if b"written nowhere else" in path.read_bytes()]
    assert holders and {path.stat().st_ino for path in (*holders, store.folder.graph)} <= synced


def test_a_long_log_goes_into_tables_and_so_does_that_of_a_closed_store(store, monkeypatch, eventually):
    store.quads.sync()
    assert bytes_in(store.folder.graph, "*.sst") < 10_000
    monkeypatch.setattr("kg.backend.write_log.SHORT_LOG", 100)
    store.write([Quad(NODE, NODE, NODE, NODE)], [])
    store.quads.sync()
    eventually(lambda: bytes_in(store.folder.graph, "*.sst") > 10_000)
    store.write([Quad(NODE, NODE, Literal("late"), NODE)], [])
    store.close()
    for log in store.folder.graph.glob("*.log"):
        log.unlink()
    assert len(list(Store(store.folder.graph).quads_for_pattern(NODE, None, None))) == 2
