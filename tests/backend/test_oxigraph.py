"""A large write goes in by a bulk load in the background, and must still be all or nothing."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import pytest
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Store, serialize

from kg.backend import bulk_load
from kg.backend.oxigraph import BULK_QUADS, OxigraphStore
from kg.backend.pending import PendingQuads
from kg.model.errors import StoreError
from kg.rdf.terms import rows_of

GRAPH, OTHER_GRAPH, NOTE = NamedNode("urn:x:graph"), NamedNode("urn:x:other"), NamedNode("urn:x:note")
OLD = Quad(NamedNode("urn:x:old"), NOTE, Literal("old\r\nand \u2028 odd"), GRAPH)
KEPT = Quad(OLD.subject, NOTE, NOTE, GRAPH)
MANY = [Quad(NamedNode(f"urn:x:{n}"), NOTE, Literal(n), GRAPH) for n in range(BULK_QUADS)]
NEW = [*MANY, Quad(OLD.subject, NOTE, MANY[1].subject, OTHER_GRAPH)]
STAGES = ["nothing", "inserts", "inserts and deletes"]
COUNT = "SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }"


def pending(quads):
    return PendingQuads(rows_of(quads))


@pytest.fixture
def quads(tmp_path):
    with closing(OxigraphStore(tmp_path / "graph")) as opened:
        opened.apply(pending([OLD, KEPT]))
        yield opened


@contextmanager
def load_held(quads, stage, monkeypatch):
    """Write NEW in place of OLD, and keep the database at one stage of it meanwhile."""
    reached, released, carry_out = threading.Event(), threading.Event(), bulk_load._carry_out

    def slow(store, folder, update, trig):
        if "inserts" in stage:
            store.bulk_load(trig, RdfFormat.TRIG)
        if "deletes" in stage:
            store.update(update)
        reached.set()
        released.wait()
        carry_out(store, folder, update, trig)

    with monkeypatch.context() as patcher:
        patcher.setattr(bulk_load, "_carry_out", slow)
        quads.apply(pending(NEW), [OLD])
        reached.wait()
    try:
        yield
    finally:
        released.set()


@pytest.mark.parametrize("stage", STAGES)
def test_a_match_sees_the_whole_write_once_while_it_is_loaded(quads, stage, monkeypatch):
    (expected := Store()).extend([*NEW, KEPT])
    subjects, values = (
        [None, OLD.subject, MANY[1].subject, GRAPH],
        [None, OLD.object, Literal(1), MANY[1].subject, NOTE],
    )
    with load_held(quads, stage, monkeypatch):
        for pattern in product(subjects, [None, NOTE], values, [None, GRAPH, OTHER_GRAPH]):
            assert sorted(map(str, quads.match(*pattern))) == sorted(map(str, expected.quads_for_pattern(*pattern)))
        assert sorted(quads.graph_names(), key=str) == [GRAPH, OTHER_GRAPH]


def test_a_query_a_snapshot_and_the_next_write_wait_for_the_load(quads, tmp_path, monkeypatch):
    with ThreadPoolExecutor() as threads, load_held(quads, "nothing", monkeypatch):
        count = threads.submit(lambda: next(quads.query(COUNT))[0].value)
        threads.submit(quads.snapshot, tmp_path / "snapshot")
        threading.Event().wait(0.2)
    assert (int(count.result()), set(Store.read_only(str(tmp_path / "snapshot")))) == (len(NEW) + 1, {*NEW, KEPT})
    quads.apply(pending([OLD]), NEW)
    with ThreadPoolExecutor() as threads, load_held(quads, "nothing", monkeypatch):
        threads.submit(quads.apply, pending([]), NEW[:1])
        threading.Event().wait(0.2)
    assert set(quads.match(None)) == {*NEW[1:], KEPT}


@pytest.mark.parametrize("stage", ["nothing", "inserts"])
def test_opening_finishes_a_load_that_a_crash_cut_short_and_only_once(quads, stage, tmp_path, monkeypatch):
    with load_held(quads, stage, monkeypatch):
        quads._database.backup(tmp_path / "crashed")
        shutil.copy(tmp_path / "graph" / bulk_load._FILE, tmp_path / "crashed")
    with closing(OxigraphStore(tmp_path / "crashed")) as opened:
        assert set(opened.match(None)) == {*NEW, KEPT}
        opened.apply(pending([OLD]), NEW[:1])
    with closing(OxigraphStore(tmp_path / "crashed")) as opened:
        assert set(opened.match(None)) == {*NEW[1:], KEPT, OLD}


def test_a_write_whose_load_fails_is_kept_and_holds_up_later_ones(quads, monkeypatch):
    def full_disk(*_):
        raise OSError("no room")

    with monkeypatch.context() as patcher:
        patcher.setattr(bulk_load, "_carry_out", full_disk)
        quads.apply(pending(NEW), [OLD])
        with pytest.raises(StoreError, match=r"the last write is kept.*no room"):
            quads.apply(pending([]), [KEPT])
    assert quads.needs_reopen
    assert set(quads.match(None)) == {*NEW, KEPT}
    quads.reopen()
    assert (int(next(quads.query(COUNT))[0].value), quads.needs_reopen) == (len(NEW) + 1, False)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("step", ["kg.backend.bulk_load.sync", "threading.Thread.start"])
def test_nothing_is_written_over_a_write_that_was_interrupted_on_disk(quads, monkeypatch, step):
    with monkeypatch.context() as patcher, pytest.raises(KeyboardInterrupt):
        patcher.setattr(step, lambda what: None if isinstance(what, Path) and what.is_file() else interrupt())
        quads.apply(pending(NEW), [OLD])
    with pytest.raises(StoreError):
        quads.apply(pending([]), [KEPT])
    assert quads.needs_reopen
    quads.reopen()
    assert set(quads.match(None)) == {*NEW, KEPT}


def test_a_load_that_ends_in_a_panic_is_not_taken_for_done(quads, monkeypatch):
    with monkeypatch.context() as patcher:
        patcher.setattr(bulk_load, "_carry_out", interrupt)
        quads.apply(pending(NEW), [OLD])
        with pytest.raises(StoreError):
            quads.query(COUNT)
    quads.reopen()
    assert set(quads.match(None)) == {*NEW, KEPT}


def test_a_write_that_may_not_fit_on_the_disk_is_refused_whole(quads, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=1000)
    with monkeypatch.context() as patcher, pytest.raises(StoreError, match="No space left"):
        patcher.setattr(shutil, "disk_usage", lambda _: usage)
        quads.apply(pending(NEW), [OLD])
    quads.reopen()
    assert set(quads.match(None)) == {OLD, KEPT}


def test_a_very_long_literal_is_loaded(quads):
    long = Quad(OLD.subject, NOTE, Literal("é" * 10_000_000), GRAPH)
    quads.apply(pending([*MANY, long]))
    assert int(next(quads.query(COUNT))[0].value) == len(MANY) + 3


def test_the_parts_of_a_location_are_found_however_they_came_to_be_stored(quads, tmp_path):
    def naming(place):
        ends = [f"s3://é/{place}#column=a", f"s3://é/to-{place}#version=1", f"s3://é/{place}.csv", f"urn:x:{place}"]
        return [Quad(NamedNode(one), NOTE, NamedNode(other), GRAPH) for one, other in (ends[:2], ends[2:])]

    def are_found(*places):
        stored = [quad for place in places for quad in naming(place)]
        return all([q] == list(quads.match(q.subject)) == list(quads.match(None, None, q.object)) for q in stored)

    quads.apply(pending(naming("early")))
    quads.apply(pending([*MANY, Quad(NOTE, NOTE, Literal("a < b"), GRAPH), *naming("bulk")]))
    assert quads._locations.rules_out(naming("small")[0].subject)
    quads.apply(pending(naming("small")), [OLD])
    quads.apply(pending([*naming("again"), *MANY[1:], OLD]), [MANY[0]])
    assert are_found("early", "bulk", "small", "again")
    (tmp_path / "export.nq").write_bytes(serialize(naming("export"), format=RdfFormat.N_QUADS))
    quads.load(tmp_path / "export.nq")
    assert are_found("early", "bulk", "small", "again", "export")
