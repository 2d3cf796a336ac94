"""Reads back the link nodes on which measures write their evidence."""

from pyoxigraph import NamedNode

from kg.model.change import Origin
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView


def measured_links(view: GraphView, subject: NamedNode, *predicates: NamedNode) -> set[Statement]:
    """Return a node's measured links by some properties, with all that was measured of each link."""
    links = view.claimed(Origin.MEASURED, subject, *predicates)
    nodes = (node for _, _, node in links if isinstance(node, NamedNode))
    return {*links, *(fact for node in nodes for fact in view.claimed(Origin.MEASURED, node))}


def declined(view: GraphView, subject: NamedNode, link: NamedNode, conclusion: NamedNode) -> dict[NamedNode, float]:
    """Return each target, with its score, for which there is evidence and the rules conclude no link."""
    nodes = (node for _, _, node in view.claimed(Origin.MEASURED, subject, link) if isinstance(node, NamedNode))
    scores = {target: view.text(node, KG.score) for node in nodes for target in view.nodes(node, KG.target)}
    return {target: float(score or 0) for target, score in scores.items() if not view.has(subject, conclusion, target)}
