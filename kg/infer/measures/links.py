"""Reads back the link nodes on which measures write their evidence."""

from pyoxigraph import NamedNode

from kg.model.change import Origin
from kg.rdf.terms import Statement
from kg.store.graph.view import GraphView


def measured_links(view: GraphView, subject: NamedNode, *predicates: NamedNode) -> set[Statement]:
    """Return a node's measured links by some properties, with all that was measured of each link."""
    links = view.claimed(Origin.MEASURED, subject, *predicates)
    nodes = (node for _, _, node in links if isinstance(node, NamedNode))
    return {*links, *(fact for node in nodes for fact in view.claimed(Origin.MEASURED, node))}
