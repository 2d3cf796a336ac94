"""Clusters of similar Datasets: the parts into which the links fall, among those that the caller can see."""

from collections import Counter

from pyoxigraph import NamedNode

from kg.api.profile import GroupMember
from kg.api.related import Cluster, Clusters
from kg.explore.names import path_of
from kg.explore.similar import is_declared, is_present
from kg.infer.measures.similarity.features import contents_of
from kg.infer.measures.similarity.index import Index
from kg.infer.measures.similarity.links import link_of
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_DESCRIBED_BY = 20
_DEPTH = 200
_PROBES = 500
"""How many Datasets look outside their piece, unless that is fewer than two for each piece."""


class _Parts:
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


def find_clusters(view: GraphView, threshold: float, limit: int) -> Clusters:
    """The largest first."""
    parts = _linked(view, threshold)
    _bridge(view, parts, threshold)
    found = sorted((part for part in parts.all() if len(part) > 1), key=lambda part: (-len(part), part[0].value))
    return Clusters([_described(view, part) for part in found[:limit]], len(found))


def _linked(view: GraphView, threshold: float) -> _Parts:
    parts = _Parts()
    for quad in (*view.quads(None, KG.similarTo), *view.quads(None, KG.duplicateOf)):
        one, other = quad.subject, quad.object
        if not isinstance(one, NamedNode) or not isinstance(other, NamedNode):
            continue
        if is_declared(quad):
            holds = is_present(view, one) and is_present(view, other)
        elif quad.predicate == KG.similarTo:
            scores = view.values(link_of(one, KG.similarTo, other), KG.score)
            holds = any(float(score.value) >= threshold for score in scores)
        else:
            holds = True
        if holds:
            parts.join(one, other)
    return parts


def _bridge(view: GraphView, parts: _Parts, threshold: float) -> None:
    """So few links are stored that a family can fall into pieces, so each piece looks for matches outside itself."""
    index = Index(view)
    pieces = parts.all()
    for piece in pieces:
        entries = index.named(piece)
        inside = {entry.number for entry in entries.values()}
        for entry in list(entries.values())[:: max(len(entries) // max(_PROBES // len(pieces), 2), 1)]:
            for other, likeness in index.near(entry, _DEPTH, 16, inside):
                if likeness.score >= threshold:
                    parts.join(entry.dataset, other.dataset)


def _described(view: GraphView, members: list[NamedNode]) -> Cluster:
    sample = members[:: max(len(members) // _DESCRIBED_BY, 1)]
    names = Counter(each.name for content in contents_of(view, sample).values() for each in content.attributes)
    common = sorted((name for name in names if 2 * names[name] > len(sample)), key=lambda name: (-names[name], name))
    return Cluster(len(members), common, [GroupMember(member.value, path_of(view, member)) for member in members])
