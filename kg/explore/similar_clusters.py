"""Clusters of similar Datasets: the parts into which the links fall, among those that the caller can see."""

import sys
from collections import Counter
from typing import cast

from pyoxigraph import NamedNode

from kg.api.profile import GroupMember
from kg.api.related import Cluster, Clusters
from kg.explore.names import path_of
from kg.explore.similar import is_present
from kg.index.indexes import Indexes
from kg.infer.measures.similarity.features import content_of
from kg.infer.measures.similarity.links import link_of
from kg.infer.measures.similarity.search import SimilaritySearch
from kg.model.graphs import is_stated
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore

_DESCRIBED_BY = 20
_GROUP_THRESHOLD = 0.4
_DEPTH = 200
_PROBES = 500
"""How many Datasets look outside their piece, unless that is fewer than two for each piece."""


class _DisjointSets:
    """Disjoint sets. Members of one share a list."""

    def __init__(self) -> None:
        self._of: dict[NamedNode, list[NamedNode]] = {}

    def join(self, one: NamedNode, other: NamedNode) -> None:
        small, large = sorted((self._of.setdefault(node, [node]) for node in (one, other)), key=len)
        if small is not large:
            large += small
            self._of.update(dict.fromkeys(small, large))

    def all(self) -> list[list[NamedNode]]:
        return [sorted(part, key=str) for part in {id(part): part for part in self._of.values()}.values()]


def find_clusters(view: GraphView, indexes: Indexes, threshold: float, limit: int) -> Clusters:
    """Find the connected components of the similarity links that the caller can see, the largest first."""
    parts = _linked(view, threshold)
    _bridge(SimilaritySearch(view, indexes.similarity), parts, threshold)
    found = sorted((part for part in parts.all() if len(part) > 1), key=lambda part: (-len(part), part[0].value))
    return Clusters([_described(view, indexes.contents, part) for part in found[:limit]], len(found))


def groups_of(view: GraphView, indexes: Indexes) -> dict[str, str]:
    """Map each Dataset in a cluster to its first member. Finding them reads every link, so it is kept until a write."""
    if "groups" not in view.memo:
        clusters = find_clusters(view, indexes, _GROUP_THRESHOLD, sys.maxsize).results
        view.memo["groups"] = {member.iri: cluster.members[0].iri for cluster in clusters for member in cluster.members}
    return cast(dict[str, str], view.memo["groups"])


def _linked(view: GraphView, threshold: float) -> _DisjointSets:
    parts = _DisjointSets()
    for quad in (*view.quads(None, KG.similarTo), *view.quads(None, KG.duplicateOf)):
        one, other = quad.subject, quad.object
        if not isinstance(one, NamedNode) or not isinstance(other, NamedNode):
            continue
        if is_stated(quad):
            holds = is_present(view, one) and is_present(view, other)
        elif quad.predicate == KG.similarTo:
            scores = view.values(link_of(one, KG.similarTo, other), KG.score)
            holds = any(float(score.value) >= threshold for score in scores)
        else:
            holds = True
        if holds:
            parts.join(one, other)
    return parts


def _bridge(index: SimilaritySearch, parts: _DisjointSets, threshold: float) -> None:
    """Merge components that match each other, since so few links are stored that a cluster can fall into pieces."""
    pieces = parts.all()
    for piece in pieces:
        entries = index.named(piece)
        inside = {entry.number for entry in entries.values()}
        for entry in list(entries.values())[:: max(len(entries) // max(_PROBES // len(pieces), 2), 1)]:
            for other, match in index.near(entry, _DEPTH, 16, inside):
                if match.score >= threshold:
                    parts.join(entry.dataset, other.dataset)


def _described(view: GraphView, contents: ContentStore, members: list[NamedNode]) -> Cluster:
    sample = members[:: max(len(members) // _DESCRIBED_BY, 1)]
    names = Counter(each.name for member in sample for each in content_of(view, contents, member).attributes)
    common = sorted((name for name in names if 2 * names[name] > len(sample)), key=lambda name: (-names[name], name))
    return Cluster(len(members), common, [GroupMember(member.value, path_of(view, member)) for member in members])
