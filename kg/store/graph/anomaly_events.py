"""Tells which anomalies a commit has opened and closed, and which of them are history and no news."""

from functools import cache

from pyoxigraph import NamedNode

from kg.model.change import Event
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV
from kg.store.graph.view import GraphView

ANOMALY_OPENED, ANOMALY_CLOSED = "anomaly.opened", "anomaly.closed"


def anomaly_events(view: GraphView, delta: Delta, began: int) -> list[Event]:
    """`began` is the last event before this commit, or before the crawl that it is a part of."""
    closed, opened = _nodes(delta.removed_with(KG.openAnomaly)), _nodes(delta.added_with(KG.openAnomaly))
    news = _news(view, delta, opened, began) if opened else set()
    told = [(ANOMALY_CLOSED, node, _was_history(view, node)) for node in closed]
    told += [(ANOMALY_OPENED, node, node not in news) for node in opened]
    return [Event(kind, iris.owner_of(node), about=node, is_history=is_history) for kind, node, is_history in told]


def _nodes(links: list[Statement]) -> list[NamedNode]:
    return sorted({node for _, _, node in links if isinstance(node, NamedNode)}, key=str)


def _news(view: GraphView, delta: Delta, opened: list[NamedNode], began: int) -> set[NamedNode]:
    """Choose those that new data, the clock or a person opened: not a first crawl, nor a changed rule or setting."""
    written = delta.subjects_with(DCT.modified, KG.due)
    changed = {
        *written,
        *(whole for each in written for link in (KG.partOf, PROV.specializationOf) for whole in view.nodes(each, link)),
        *(whole for _, _, whole in delta.removed_with(KG.partOf)),
    }
    reopened, measured = delta.subjects_with(KG.review), delta.subjects_with(KG.anomalyScore)
    retuned = delta.subjects_with(KG.sensitivity, KG.inferenceOff)

    @cache
    def is_new(dataset: NamedNode) -> bool:
        events = map(view.describe, view.subjects(KG.subject, dataset))
        return any(
            each.text(KG.eventType) == "dataset.created" and (each.integer(KG.sequence) or 0) > began for each in events
        )

    def follows_known_copy(dataset: NamedNode) -> bool:
        """Each full copy is a new Dataset of the same table."""
        seen = set[NamedNode]()
        while dataset not in seen and is_new(dataset):
            seen.add(dataset)
            dataset = min(view.nodes(dataset, DCAT.previousVersion), key=str, default=dataset)
        return dataset not in seen

    def is_news(node: NamedNode) -> bool:
        if is_new(dataset := iris.owner_of(node)):
            return follows_known_copy(dataset)
        if dataset in retuned:
            return not written.isdisjoint(view.nodes(node, KG.foundIn))
        return node in reopened or (node in measured and dataset in changed)

    return set(filter(is_news, opened))


def _was_history(view: GraphView, node: NamedNode) -> bool:
    events = view.subjects(KG.about, node)
    last = max(events, key=lambda each: view.describe(each).integer(KG.sequence) or 0, default=None)
    return last is not None and view.has(last, KG.isHistory)
