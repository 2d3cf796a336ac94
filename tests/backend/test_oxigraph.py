"""A large write goes in by a bulk load, which must still be all or nothing."""

from contextlib import closing

import pytest
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, serialize

from kg.backend import oxigraph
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
