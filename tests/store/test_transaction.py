import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import ScratchStore, as_stored
from kg.model.change import Edit
from kg.rdf.vocabulary import XSD
from kg.store.graph.transaction import Transaction

NODES = [NamedNode(f"urn:x:{name}") for name in "abc"]
VALUES = [*NODES, Literal("1"), Literal(1), Literal("01", datatype=XSD.integer), Literal("1", language="en")]
nodes, values = st.sampled_from(NODES), st.sampled_from(VALUES)
quads = st.lists(st.builds(Quad, nodes, nodes, values, nodes).map(as_stored), max_size=5)
patterns = st.tuples(st.none() | nodes, st.none() | nodes, st.none() | values, st.none() | nodes)


def found(source, pattern):
    return sorted(map(str, source.match(*pattern)))


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(quads, st.lists(st.tuples(quads, quads, st.lists(patterns, max_size=4)), max_size=5))
def test_a_transaction_reads_as_the_store_will_once_it_is_written(store, stored, steps):
    store.write([], [quad for node in NODES for quad in store.quads.match(node)])
    store.write(stored, [])
    (expected := ScratchStore()).write(stored)
    before, tx = found(store.quads, NODES[:1]), Transaction(store.quads)
    for insert, delete, asked in steps:
        tx.write(Edit(insert, delete))
        expected.write(insert, delete)
        for pattern in (*(each for each in asked if any(each[:2]) or each[3] or each[2] in NODES), NODES[:1]):
            assert found(tx.view, pattern) == found(expected, pattern)
        for node in NODES:
            assert set(tx.view.values(NODES[0], node)) == {quad.object for quad in expected.match(NODES[0], node)}
    assert found(store.quads, NODES[:1]) == before
    pending = tx.seal()
    assert found(tx.view, NODES[1:2]) == found(expected, NODES[1:2])
    store.quads.apply(*pending)
    for pattern in (each for n in NODES for each in ([n], [None, NODES[0], n], [None, None, n])):
        assert found(store.quads, pattern) == found(tx.view, pattern) == found(expected, pattern)


@pytest.mark.parametrize("count", [63, 64, 200])
def test_a_subject_with_many_quads_is_read_whole(store, count):
    store.write([Quad(NODES[0], NODES[1], Literal(number), NODES[2]) for number in range(count)], [])
    view = store.view().cached()
    assert view.has(NODES[0])
    assert len(view.quads(NODES[0])) == len(view.quads(NODES[0], NODES[1])) == count


@pytest.mark.parametrize("count", [0, 15, 16, 40])
def test_the_links_to_a_node_are_read_whole(store, count):
    store.write([Quad(NamedNode(f"urn:x:{n}"), NODES[n % 2], NODES[2], NODES[0]) for n in range(count)], [])
    view = store.view().cached()
    assert not view.has(NODES[2])
    assert len(view.subjects(NODES[1], NODES[2])) == count // 2
    assert len(view.quads(None, None, NODES[2])) == count
