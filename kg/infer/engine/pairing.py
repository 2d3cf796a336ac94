"""The one measure inside the engine: whether an Operation is small enough for its data to be linked in pairs.

Rules cannot count, and they may themselves conclude what an Operation reads, so this is taken between their rounds.
"""

from pyoxigraph import NamedNode

from kg.infer.engine.facts import Facts
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG

NAME = "pairwise"
WIDEST = 32
SUMMARY = f"An Operation is linked in pairs where one side of each pair has at most {WIDEST} members."
READS = (KG.readsFrom, KG.writesTo)


def marks(facts: Facts, operation: NamedNode) -> set[Statement]:
    inputs, outputs = (facts.few((operation, predicate, None), WIDEST) for predicate in READS)
    found: set[Statement] = set()
    if [] not in (inputs, outputs) and (inputs or outputs):
        found.add((operation, KG.pairwise, KG.upstream))
    if inputs and len(inputs) > 1:
        found.add((operation, KG.pairwise, KG.coParent))
    return found
