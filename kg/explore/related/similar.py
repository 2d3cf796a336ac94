"""Finds the Datasets that are like one, by the index or by pushed links, and the clusters that they form."""

import sys
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import cast

from pyoxigraph import NamedNode

from kg.api.profile import GroupMember
from kg.api.related import Cluster, Clusters, SimilarDataset, SimilarDatasets
from kg.explore.names import path_of
from kg.index.indexes import Indexes
from kg.infer.measures.similarity.features import DATASET_METRIC, content_of, signature_of
from kg.infer.measures.similarity.links import link_of
from kg.infer.measures.similarity.search import Columns, SimilaritySearch
from kg.infer.measures.versions.full_copies import is_superseded
from kg.infer.reasoner.loader import threshold
from kg.model.graphs import is_stated
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore

_LEAST_SHOWN = 0.01
_DESCRIBED_BY = 20
_GROUP_THRESHOLD = 0.4
_DEPTH = 200
_PROBES = 500
"""How many Datasets look outside their piece, unless that is fewer than two for each piece."""


def similar_datasets(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> SimilarDatasets:
    return SimilarDatasets(aligned(view, indexes, dataset, _nearest(view, indexes, dataset, limit)))


def aligned(
    view: GraphView, indexes: Indexes, dataset: NamedNode, others: list[SimilarDataset]
) -> list[SimilarDataset]:
    """Fill in the paths of some similar Datasets, and the columns that align, which only those shown need."""
    columns = Columns(view, indexes.contents, dataset)
    for each in others:
        each.path = path_of(view, other := NamedNode(each.iri))
        each.columns = columns.align(Columns(view, indexes.contents, other))
    return others


def _nearest(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> list[SimilarDataset]:
    found = _measured(view, indexes, dataset, limit)
    for predicate in (KG.similarTo, KG.duplicateOf):
        for other in _declared(view, dataset, predicate):
            result = found.setdefault(other, SimilarDataset(iri=other.value, path=None, score=0, metric="", date=None))
            result.pushed = True
            result.duplicate |= predicate == KG.duplicateOf
            result.score, result.metric, result.date = _declared_figures(view, dataset, other)
    for other, ends in _declared_by_schema(view, dataset).items():
        result = found.setdefault(other, SimilarDataset(iri=other.value, path=None, score=0, metric="", date=None))
        if not (result.pushed or result.duplicate):
            result.score, result.metric, result.date = _declared_figures(view, *ends)
        result.pushed = True
    best = sorted(found, key=lambda other: (-found[other].score, not found[other].duplicate, other.value))[:limit]
    return [found[other] for other in best]


def alike(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> list[SimilarDataset]:
    """List those of the nearest Datasets that the rule `similarity` would link, or that are linked already."""
    least, nearest = threshold(view, "similarity"), _nearest(view, indexes, dataset, limit)
    linked = {other.value for other in view.nodes(dataset, KG.similarTo)}
    return [each for each in nearest if each.pushed or each.duplicate or each.score >= least or each.iri in linked]


def is_present(view: GraphView, dataset: NamedNode) -> bool:
    """Tell whether the caller can see the Dataset, and it has not been deleted."""
    return view.has(dataset, KG.current) or (view.has(dataset) and not view.has(dataset, PROV.invalidatedAtTime))


def _measured(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> dict[NamedNode, SimilarDataset]:
    index, now = SimilaritySearch(view, indexes.similarity), datetime.now(UTC).isoformat(timespec="seconds")
    entry = index.named([dataset]).get(dataset)
    if entry is None:
        return {}
    if is_superseded(view, dataset):
        whole = signature_of(view, dataset, content_of(view, indexes.contents, dataset))
        entry = index.with_signature(entry, whole or entry.signature)
    copies = index.duplicates(entry, limit if view.graphs is None else -1)
    if any(is_superseded(view, each.dataset) for each in copies):
        copies = [each for each in index.duplicates(entry, -1) if not is_superseded(view, each.dataset)]
    found = {}
    for other, match in (*index.search(entry, limit), *index.matches(entry, copies)):
        same = entry.signature.checksum is not None and entry.signature.checksum == other.signature.checksum
        same = same and not index.is_refused(dataset, KG.duplicateOf, other.dataset)
        if same or match.score >= _LEAST_SHOWN:
            found[other.dataset] = SimilarDataset(
                iri=other.dataset.value,
                path=None,
                score=1.0 if same else match.score,
                metric="same-checksum" if same else DATASET_METRIC,
                date=now,
                schema_score=match.schema,
                value_score=match.values,
                duplicate=same,
            )
    return found


def _declared(view: GraphView, dataset: NamedNode, predicate: NamedNode) -> set[NamedNode]:
    """Find the nodes that a pushed link joins to this one, in either direction."""
    ends = {quad.object for quad in view.quads(dataset, predicate) if is_stated(quad)}
    ends |= {quad.subject for quad in view.quads(None, predicate, dataset) if is_stated(quad)}
    # A Dataset that is known by this link alone is shown too.
    nodes = {end for end in ends if isinstance(end, NamedNode) and end != dataset}
    return {node for node in nodes if is_present(view, node) or not view.has(node)}


def _declared_by_schema(view: GraphView, dataset: NamedNode) -> dict[NamedNode, tuple[NamedNode, NamedNode]]:
    """Find the Datasets whose current Schema a person has linked to this one's, each with the two Schemas."""
    return {
        other: (schema, far)
        for version in view.nodes(dataset, KG.current)
        for schema in view.nodes(version, KG.schema)
        for far in _declared(view, schema, KG.similarSchema)
        for holder in view.subjects(KG.schema, far)
        for other in view.subjects(KG.current, holder)
        if other != dataset
    }


def _declared_figures(view: GraphView, one: NamedNode, other: NamedNode) -> tuple[float, str, str | None]:
    """Return the score, metric and date that came with a pushed link. Without a score, it counts as 1."""
    for subject, target in ((one, other), (other, one)):
        for link in view.nodes(subject, KG.similarityLink):
            facts = view.describe(link)
            if target in facts[KG.target] and iris.link_target(link) is None:
                with suppress(ValueError):
                    if 0 <= (score := float(facts.text(KG.score) or 1)) <= 1:
                        return score, facts.text(KG.metric) or "pushed", facts.text(DCT.created)
    return 1.0, "pushed", None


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
    older = set(view.subjects(KG.supersededBy))
    shown = ([member for member in part if member not in older] for part in parts.all())
    found = sorted((part for part in shown if len(part) > 1), key=lambda part: (-len(part), part[0].value))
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
