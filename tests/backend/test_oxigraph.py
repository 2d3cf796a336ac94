"""A large write goes in by a bulk load, which must still be all or nothing."""

from contextlib import closing

import pytest
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, serialize

from kg.backend import locations, oxigraph
from kg.backend.oxigraph import BULK_QUADS, OxigraphStore
from kg.model.errors import StoreError

GRAPH, NOTE = NamedNode("urn:x:graph"), NamedNode("urn:x:note")
OLD = Quad(NamedNode("urn:x:old"), NOTE, Literal("old"), GRAPH)
MANY = [Quad(NamedNode(f"urn:x:{n}"), NOTE, Literal(n), GRAPH) for n in range(BULK_QUADS)]


def text(quads):
    return serialize(quads, format=RdfFormat.N_QUADS)


@pytest.fixture
def quads(tmp_path):
    with closing(OxigraphStore(tmp_path / "graph")) as opened:
        opened.apply(text([OLD]))
        yield opened


def test_a_bulk_load_that_fails_leaves_nothing(quads):
    with pytest.raises(SyntaxError):
        quads.apply(text(MANY) + b"not a quad\n", [OLD])
    quads.reopen()
    assert list(quads.match(None)) == [OLD]


def test_deletes_that_did_not_follow_their_bulk_load_are_finished_before_any_read(quads, monkeypatch):
    def full_disk(_store):
        raise OSError("no room")

    with monkeypatch.context() as patcher, pytest.raises(StoreError):
        patcher.setattr(oxigraph, "_finish_deletes", full_disk)
        quads.apply(text(MANY), [OLD])
    with pytest.raises(StoreError):
        quads.match(None)
    quads.reopen()
    assert set(quads.match(None)) == set(MANY)


def test_the_parts_of_a_location_are_found_however_they_came_to_be_stored(quads, tmp_path, monkeypatch):
    def naming(place):
        return [Quad(NamedNode(f"s3://é/{place}#column=a"), NOTE, NamedNode(f"s3://é/to-{place}#version=1"), GRAPH)]

    def are_found(*places):
        stored = [quad for place in places for quad in naming(place)]
        return all([q] == list(quads.match(q.subject)) == list(quads.match(None, None, q.object)) for q in stored)

    monkeypatch.setattr(locations, "_CHUNK_BYTES", 50)
    quads.apply(text(naming("early")))
    quads.apply(text([*MANY, Quad(NOTE, NOTE, Literal("a < b"), GRAPH), *naming("bulk")]))
    assert quads._locations.rules_out(naming("small")[0].subject)
    quads.apply(text(naming("small")), [OLD])
    quads.apply(text([*naming("again"), *MANY]), [MANY[0]])
    assert are_found("early", "bulk", "small", "again")
    (tmp_path / "export.nq").write_bytes(text(naming("export")))
    quads.load(tmp_path / "export.nq")
    assert are_found("early", "bulk", "small", "again", "export")
