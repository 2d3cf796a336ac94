import pytest
from pyoxigraph import NamedNode, Quad

from kg.backend.reading import ScratchStore
from kg.infer.engine.expressions import OverBudget
from kg.infer.engine.facts import Facts
from kg.infer.engine.matching import Matcher
from kg.infer.engine.parsing import parse_rule
from kg.store.graph.view import GraphView


def test_a_deadline_that_passes_among_the_last_conditions_matches_stops_the_rule():
    link = NamedNode("urn:x:link")
    (stored := ScratchStore()).write(Quad(NamedNode(f"urn:x:{n}"), link, link, link) for n in range(3))
    (clause,) = parse_rule("back", f"CONSTRUCT {{ ?b <urn:x:back> ?a }} WHERE {{ ?a {link} ?b }}").clauses
    matcher = Matcher(Facts(GraphView(stored)))
    matcher.deadline = float("inf")
    solutions = matcher.solutions(clause, {})
    assert next(solutions)
    matcher.deadline = -1
    with pytest.raises(OverBudget):
        next(solutions)
