"""A power cut drops what was not synced. It loses no acknowledged write, and leaves no orphan."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kg
from kg.backend.oxigraph import OxigraphStore
from kg.store.folder import StoreFolder
from kg.store.state.crawl_state import CrawlState

pytestmark = pytest.mark.slow
ROWS = "".join(f"{n},kind{n % 7}\n" for n in range(60))
FILES = {"customers.csv": "customer_id,kind\n" + ROWS, "orders.csv": "customer_id,sort\n" + ROWS + "1,x\n"}


@pytest.fixture
def cut_power(folder, tmp_path, monkeypatch):
    """Gives a function that copies the store as a power cut would leave it.

    RocksDB's log keeps what was synced. The indexes are not synced, so they may keep everything or nothing new.
    SQLite syncs the state itself, in every commit.
    """
    synced, fsync = {}, os.fsync

    def record(descriptor):
        status = os.fstat(descriptor)
        fsync(descriptor)
        synced[status.st_ino] = status.st_size

    def cut(name):
        copies = []
        for index in ("ahead", "behind"):
            left_out = ("run", "*-shm", *["index.sqlite-wal"] * (index == "behind"))
            copy = shutil.copytree(folder.path, tmp_path / f"{name}-{index}", ignore=shutil.ignore_patterns(*left_out))
            for log in folder.graph.glob("*.log"):
                os.truncate(Path(copy, "graph", log.name), synced.get(log.stat().st_ino, 0))
            copies.append(copy)
        return copies

    monkeypatch.setattr(os, "fsync", record)
    return cut


def cut_before(holder, method, cut_power, patcher):
    """Cut the power whenever a method is about to run."""
    copies, original = [], getattr(holder, method)

    def cutting(*arguments):
        copies.extend(cut_power(f"{method}-{len(copies)}"))
        return original(*arguments)

    patcher.setattr(holder, method, cutting)
    return copies


def paths(client):
    return {row["path"] for row in client.query("SELECT ?path { [] kg:path ?path ; kg:current [] }")}


def test_every_acknowledged_write_survives(client, write, read_here, cut_power):
    client.crawl(write(FILES))
    client.tag("orders.csv", keywords=["walnut"])
    client.push('<urn:x:a> <http://purl.org/dc/terms/title> "hazel" .', name="notes")
    for copy in cut_power("idle"):
        with kg.connect(copy) as later:
            assert [hit.path for hit in later.search("walnut").results] == ["orders.csv"] and later.joins("orders.csv")
            assert later.push("", name="notes", retract=True).removed == 1
            assert not later.check().results


@pytest.mark.parametrize(
    ("holder", "method", "kept"), [(OxigraphStore, "sync", set()), (CrawlState, "mark_done", {"orders.csv"})]
)
def test_a_cut_during_a_crawl_leaves_no_orphan(client, write, read_here, cut_power, monkeypatch, holder, method, kept):
    client.crawl(root := write({"customers.csv": FILES["customers.csv"]}))
    with monkeypatch.context() as patcher:
        copies = cut_before(holder, method, cut_power, patcher)
        client.crawl(write(FILES))
    (root / "orders.csv").unlink()
    for copy in copies[:2]:
        with kg.connect(copy) as later:
            assert paths(later) == {"customers.csv", *kept}
            assert not later.check().results
            later.crawl(root)
            assert [hit.path for hit in later.search("customer_id").results] == ["customers.csv"]
            assert not later.joins("customers.csv") and not later.check().results
        with closing(sqlite3.connect(StoreFolder(copy).sidecar)) as state:
            assert not state.execute("SELECT * FROM sketches WHERE object LIKE '%orders%'").fetchall()


def test_a_push_that_was_cut_is_wholly_absent_and_can_be_made_again(client, cut_power, monkeypatch):
    note = '<urn:x:a> <http://purl.org/dc/terms/title> "{}" .'
    client.push(note.format("first"), name="notes")
    with monkeypatch.context() as patcher:
        copies = cut_before(OxigraphStore, "sync", cut_power, patcher)
        client.push(note.format("second"), name="notes", replace=True)
    assert copies
    for copy in copies:
        with kg.connect(copy) as later:
            assert [row["title"] for row in later.query("SELECT ?title { <urn:x:a> ?p ?title }")] == ["first"]
            later.push("", name="notes", retract=True)
            assert not later.query("ASK { <urn:x:a> ?p ?o }")
