"""The Facets that hold for a node: its own, and those that it inherits. The nearest value of a key wins."""

from collections import defaultdict
from collections.abc import Callable

from pyoxigraph import NamedNode

from kg.model.vocabulary import KG
from kg.store.view import Description

Describe = Callable[[NamedNode], Description]

HOLDER_IN_SPARQL = """?entity kg:partOf* ?holder . ?holder kg:facet ?facet . ?facet kg:key $key ; kg:value ?value .
FILTER NOT EXISTS { ?entity kg:partOf* ?nearer . ?nearer kg:partOf+ ?holder ; kg:facet/kg:key $key }"""
"""The same as `facets_of`, for one key."""


def facets_of(describe: Describe, node: NamedNode) -> dict[str, set[str]]:
    """`describe` is `View.describe`, or whatever else gives the statements that may be read."""
    own: dict[str, dict[NamedNode, set[str]]] = defaultdict(lambda: defaultdict(set))
    for holder in {node, *_holders(describe, node)}:
        for facet in map(describe, describe(holder).nodes(KG.facet)):
            for key in facet.texts(KG.key):
                own[key][holder].update(facet.texts(KG.value))
    found = {}
    for key, values in own.items():
        overridden = {above for holder in values for above in _holders(describe, holder)}
        if nearest := {value for holder in values.keys() - overridden for value in values[holder]}:
            found[key] = nearest
    return found


def _holders(describe: Describe, node: NamedNode) -> set[NamedNode]:
    """All that a node inherits from."""
    found, waiting = set[NamedNode](), [node]
    while waiting:
        above = set(describe(waiting.pop()).nodes(KG.partOf)) - found
        found |= above
        waiting += above
    return found
