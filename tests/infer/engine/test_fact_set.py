from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import NamedNode

from kg.infer.engine.fact_set import FactSet

NODES = [NamedNode(f"urn:x:{name}") for name in "abc"]
nodes = st.sampled_from(NODES)
PATTERNS = list(product([None, *NODES], repeat=3))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.tuples(nodes, nodes, nodes), st.sampled_from(PATTERNS)), max_size=40))
def test_matches_are_right_whenever_an_index_is_first_made(steps):
    facts, held = FactSet(), set()
    for is_added, fact, asked in steps:
        for each in (facts, held):
            each.add(fact) if is_added else each.discard(fact)
        expected = [each for each in held if all(want in (None, term) for want, term in zip(asked, each, strict=True))]
        assert sorted(facts.match(*asked), key=str) == sorted(expected, key=str)
