"""Works out what the ontology's alignments will imply, which validation must know before the rules have run."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from pyoxigraph import NamedNode

from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import OWL, RDF, RDFS

Directed = tuple[NamedNode, bool]
"""A class or a property, and whether subject and object swap places."""


def related(statement: Statement, forward: bool) -> Iterator[Statement]:
    """Yield the statements that this one implies, or that would imply it."""
    subject, predicate, value = statement
    if predicate == RDF.type:
        if isinstance(value, NamedNode):
            yield from ((subject, predicate, kind) for kind, _ in _table(RDFS.subClassOf, forward).get(value, ()))
        return
    for other, swapped in _table(RDFS.subPropertyOf, forward).get(predicate, ()):
        if not swapped:
            yield subject, other, value
        elif isinstance(value, NamedNode):
            yield value, other, subject


@cache
def _table(narrower: NamedNode, forward: bool) -> dict[NamedNode, set[Directed]]:
    steps: dict[NamedNode, set[Directed]] = defaultdict(set)
    for term, parents in ontology().links(narrower).items():
        steps[term] |= {(parent, False) for parent in parents}
    if narrower == RDFS.subPropertyOf:
        for term, inverses in ontology().links(OWL.inverseOf).items():
            for inverse in inverses:
                steps[term].add((inverse, True))
                steps[inverse].add((term, True))
    table = defaultdict(set)
    for term in list(steps):
        reached, frontier = {(term, False)}, [(term, False)]
        while frontier:
            at, swapped = frontier.pop()
            fresh = {(other, swapped != swaps) for other, swaps in steps[at]} - reached
            reached |= fresh
            frontier += fresh
        for other, swapped in reached - {(term, False)}:
            table[term if forward else other].add((other if forward else term, swapped))
    return dict(table)
