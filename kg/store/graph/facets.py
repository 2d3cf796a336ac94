"""The Facets that hold for a node: its own, and those that it inherits. The nearest value of a key wins."""

from collections import defaultdict
from collections.abc import Callable

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import KG
from kg.store.graph.view import Description
from kg.values.closure import closure

Describe = Callable[[NamedNode], Description]
UPWARD = (KG.partOf, KG.inheritsFrom)

HOLDER_IN_SPARQL = """?entity (kg:partOf|kg:inheritsFrom)* ?holder . ?holder kg:facet ?facet .
?facet kg:key $key ; kg:value ?value . FILTER NOT EXISTS { ?entity (kg:partOf|kg:inheritsFrom)* ?nearer .
?nearer (kg:partOf|kg:inheritsFrom)+ ?holder ; kg:facet/kg:key $key }"""
"""The same as `facets_of`, for one key."""


def facets_of(describe: Describe, node: NamedNode) -> dict[str, set[str]]:
    """`describe` is `GraphView.describe`, or whatever else gives the statements that may be read."""
    found = nearest_facets(describe, node)
    return {
        key: {value for facet in facets for value in describe(facet).texts(KG.value)} for key, facets in found.items()
    }


def nearest_facets(describe: Describe, node: NamedNode) -> dict[str, set[NamedNode]]:
    own: dict[str, dict[NamedNode, set[NamedNode]]] = defaultdict(lambda: defaultdict(set))
    above = {node: _holders(describe, node)}
    for holder in {node, *above[node]}:
        for facet in describe(holder).nodes(KG.facet):
            for key in describe(facet).texts(KG.key):
                own[key][holder].add(facet)
    found = {}
    for key, facets in own.items():
        above |= {holder: _holders(describe, holder) for holder in facets if holder not in above}
        overridden = {each for holder in facets for each in above[holder]}
        if nearest := {facet for holder in facets.keys() - overridden for facet in facets[holder]}:
            found[key] = nearest
    return found


def _holders(describe: Describe, node: NamedNode) -> set[NamedNode]:
    """Find all that a node inherits from."""

    def above(part: NamedNode) -> list[NamedNode]:
        return [holder for link in UPWARD for holder in describe(part).nodes(link)]

    return set(closure(above(node), above))
