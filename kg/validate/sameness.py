"""Limits how many nodes `owl:sameAs` may join, since the rules link each of them to every other."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.model.change import Origin
from kg.model.delta import Delta
from kg.model.errors import BadInput
from kg.model.graphs import origin_in
from kg.rdf.vocabulary import OWL
from kg.store.graph.view import GraphView

MOST_SAME = 100


def limit_sameness(view: GraphView, stated: Delta) -> None:
    """Refuse a write that leaves more than `MOST_SAME` nodes the same as each other."""
    checked: set[NamedNode] = set()
    for start, _, _ in stated.added_with(OWL.sameAs):
        if start in checked:
            continue
        checked.add(start)
        group = [start]
        for twin in (twin for node in group for twin in _said_same(view, node) if twin not in checked):
            checked.add(twin)
            group.append(twin)
            if len(group) > MOST_SAME:
                raise BadInput(
                    f"owl:sameAs would make {start} one of over {MOST_SAME} same nodes, which is the limit",
                    "Nothing was stored. Look for a link that joins different things, or use skos:exactMatch.",
                )


def _said_same(view: GraphView, node: NamedNode) -> Iterator[NamedNode]:
    """Yield a node's twins, but not those that rules concluded, which may rest on a link that has just gone."""
    for quad in (*view.match(node, OWL.sameAs), *view.match(None, OWL.sameAs, node)):
        if origin_in(quad) != Origin.INFERRED:
            yield from (end for end in (quad.subject, quad.object) if isinstance(end, NamedNode))
