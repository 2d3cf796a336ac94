"""The Datasets that are like one: measured now from the index, or declared so by a person."""

from contextlib import suppress
from datetime import UTC, datetime

from pyoxigraph import NamedNode

from kg.api.related import SimilarDataset, SimilarDatasets
from kg.explore.names import path_of
from kg.index.indexes import Indexes
from kg.infer.measures.similarity.columns import Columns
from kg.infer.measures.similarity.measure import DATASET_METRIC
from kg.infer.measures.similarity.search import SimilaritySearch
from kg.model.graphs import is_stated
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.view import GraphView

_LEAST_SHOWN = 0.01


def similar_datasets(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> SimilarDatasets:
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
    columns = Columns(view, indexes.contents, dataset)
    for other in best:
        found[other].path = path_of(view, other)
        found[other].columns = columns.align(Columns(view, indexes.contents, other))
    return SimilarDatasets([found[other] for other in best])


def is_present(view: GraphView, dataset: NamedNode) -> bool:
    """Tell whether the caller can see the Dataset, and it has not been deleted."""
    return view.has(dataset, KG.current) or (view.has(dataset) and not view.has(dataset, PROV.invalidatedAtTime))


def _measured(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> dict[NamedNode, SimilarDataset]:
    index, now = SimilaritySearch(view, indexes.similarity), datetime.now(UTC).isoformat(timespec="seconds")
    entry = index.named([dataset]).get(dataset)
    if entry is None:
        return {}
    copies = index.duplicates(entry, limit if view.graphs is None else -1)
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
