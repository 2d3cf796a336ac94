"""Parts the terms of a Dataset or a column into those that were given and those that they imply."""

from functools import partial

from pyoxigraph import NamedNode

from kg.explore.profile.origins import Sourced
from kg.model.change import Origin
from kg.model.graphs import is_stated
from kg.rdf.axioms import EQUIVALENTS, PARENTS
from kg.rdf.vocabulary import KG, SKOS
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_BOTH_WAYS = (*EQUIVALENTS, SKOS.exactMatch)


def fold_terms(view: GraphView, facts: Sourced) -> tuple[list[str], list[str]]:
    """Return the terms to show, and the rest. One from a Domain or a rule is shown unless another implies it."""
    every, terms = facts.fields("terms", KG.term), facts.nodes(KG.term)
    inferred = {term for term in terms if facts.origin(KG.term, term) == Origin.INFERRED.shown}
    if len(every) < 2 or not inferred:
        return every, []
    implied_by = {term: closure([term], partial(_implied, view)) for term in terms}
    covered = {each for term in terms if term not in inferred for each in implied_by[term]}
    of_domain = {
        quad.object for domain in facts.nodes(KG.domain) for quad in view.quads(domain, KG.term) if is_stated(quad)
    }
    folded = set()
    for term in sorted(inferred, key=lambda term: (-len(implied_by[term]), term not in of_domain, term.value)):
        if term in covered:
            folded.add(term.value)
        covered.update(implied_by[term])
    return [term for term in every if term not in folded], sorted(folded)


def _implied(view: GraphView, term: NamedNode) -> list[NamedNode]:
    if (key := ("implied terms", term)) not in view.memo:
        ahead = [other for link in (*PARENTS, *_BOTH_WAYS) for other in view.nodes(term, link)]
        view.memo[key] = ahead + [other for link in _BOTH_WAYS for other in view.subjects(link, term)]
    return list(view.memo[key])
