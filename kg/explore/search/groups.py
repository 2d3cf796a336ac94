"""The cluster of each Dataset, remembered until the next write since finding them reads every link."""

import sys
from weakref import WeakKeyDictionary

from kg.services import Store
from kg.store.graph.view import GraphView

_THRESHOLD = 0.4
_known: WeakKeyDictionary[Store, tuple[object, dict[str, str]]] = WeakKeyDictionary()


def groups_of(view: GraphView) -> dict[str, str]:
    """For each Dataset in a cluster, the IRI of the cluster's first member."""
    from kg.explore.similar_clusters import find_clusters

    state, known = (view.store.generation, view.graphs), _known.get(view.store)
    if known is None or known[0] != state:
        clusters = find_clusters(view, _THRESHOLD, sys.maxsize).results
        groups = {member.iri: cluster.members[0].iri for cluster in clusters for member in cluster.members}
        known = _known[view.store] = (state, groups)
    return known[1]
