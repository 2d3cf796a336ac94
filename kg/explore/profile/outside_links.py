"""Reads the links from a Dataset or a column to what lies outside the catalog, such as DBpedia."""

from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.explore.profile.origins import origin_in
from kg.rdf.terms import Term, statement_in
from kg.rdf.vocabulary import DCT, OWL, RDFS
from kg.store.graph.view import GraphView

_WORDS = {DCT.subject: "subject", OWL.sameAs: "same as", RDFS.seeAlso: "see also"}


class OutsideLink(NamedTuple):
    words: str
    predicate: NamedNode
    target: Term
    origin: str


def outside_links(view: GraphView, node: NamedNode, terms: list[str]) -> list[OutsideLink]:
    """List a node's links, but for those that only repeat one of its `terms`."""
    return [
        OutsideLink(words, predicate, target, origin_in(quad))
        for predicate, words in _WORDS.items()
        for quad in sorted(view.quads(node, predicate), key=str)
        if (target := statement_in(quad)[2]) != node and target.value not in terms
    ]
