from threading import Thread

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Quad

from kg.rdf.vocabulary import XSD

NODES = [NamedNode(f"urn:x:{name}") for name in "abc"]
VALUES = [*NODES, Literal("1"), Literal(1), Literal("01", datatype=XSD.integer), Literal("1", language="en")]
nodes, values = st.sampled_from(NODES), st.sampled_from(VALUES)
quads = st.lists(st.builds(Quad, nodes, nodes, values, nodes), max_size=5)
patterns = st.tuples(nodes, st.none() | nodes, st.none() | values)


def both(store, pattern):
    return [sorted(map(str, source.quads_for_pattern(*pattern))) for source in (store.recall, store.database)]


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(quads, st.just([]) | quads, st.lists(patterns, max_size=4)), max_size=5))
def test_what_is_recalled_is_what_the_database_holds(store, steps):
    store.write([], [quad for node in NODES for quad in store.database.quads_for_pattern(node, None, None)])
    with store.recall.kept():
        for node in NODES:
            assert not list(store.recall.quads_for_pattern(node, None, None))
        for insert, delete, asked in steps:
            store.write(insert, delete)
            for pattern in (*asked, (NODES[0], None, None)):
                recalled, stored = both(store, pattern)
                assert recalled == stored


def test_a_write_by_another_thread_is_seen(store):
    with store.recall.kept():
        assert not store.view().has(NODES[0])
        writer = Thread(target=store.write, args=([Quad(*NODES, NODES[0])], []))
        writer.start()
        writer.join()
        store.write([Quad(NODES[0], NODES[0], NODES[0], NODES[0])], [])
        assert len(store.view().quads(NODES[0])) == 2


@pytest.mark.parametrize("count", [63, 64, 200])
def test_a_subject_with_many_quads_is_read_whole(store, count):
    store.write([Quad(NODES[0], NODES[1], Literal(number), NODES[2]) for number in range(count)], [])
    with store.recall.kept():
        assert store.view().has(NODES[0])
        assert len(store.view().quads(NODES[0])) == len(store.view().quads(NODES[0], NODES[1])) == count
