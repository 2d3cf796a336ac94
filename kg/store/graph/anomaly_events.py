"""Tells which anomalies a commit has opened and closed, and which of them are history and no news."""

from pyoxigraph import NamedNode

from kg.model.change import Event
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV
from kg.store.graph.view import GraphView

ANOMALY_OPENED, ANOMALY_CLOSED = "anomaly.opened", "anomaly.closed"


def anomaly_events(view: GraphView, delta: Delta) -> list[Event]:
    closed, opened = _nodes(delta.removed_with(KG.openAnomaly)), _nodes(delta.added_with(KG.openAnomaly))
    news = _news(view, delta, opened) if opened else set()
    told = [(ANOMALY_CLOSED, node, _was_history(view, node)) for node in closed]
    told += [(ANOMALY_OPENED, node, node not in news) for node in opened]
    return [Event(kind, iris.owner_of(node), about=node, is_history=is_history) for kind, node, is_history in told]


def _nodes(links: list[Statement]) -> list[NamedNode]:
    return sorted({node for _, _, node in links if isinstance(node, NamedNode)}, key=str)


def _news(view: GraphView, delta: Delta, opened: list[NamedNode]) -> set[NamedNode]:
    """Choose those that new data, the clock or a person opened: not a first crawl, nor a changed rule or setting."""
    created = {each[0] for each in delta.added_with(KG.path)} - {each[0] for each in delta.removed_with(KG.path)}
    written = delta.subjects_with(DCT.modified, KG.due)
    changed = {
        *written,
        *(whole for each in written for link in (KG.partOf, PROV.specializationOf) for whole in view.nodes(each, link)),
        *(whole for _, _, whole in delta.removed_with(KG.partOf)),
    }
    reopened, measured = delta.subjects_with(KG.review), delta.subjects_with(KG.anomalyScore)
    retuned = delta.subjects_with(KG.sensitivity, KG.inferenceOff)

    def is_news(node: NamedNode) -> bool:
        if (dataset := iris.owner_of(node)) in created:  # a full copy is a new Dataset each day
            earlier = view.nodes(dataset, DCAT.previousVersion)
            is_newest = not view.has(None, DCAT.previousVersion, dataset)
            return is_newest and bool(earlier) and created.isdisjoint(earlier)
        if dataset in retuned:
            return not written.isdisjoint(view.nodes(node, KG.foundIn))
        return node in reopened or (node in measured and dataset in changed)

    return set(filter(is_news, opened))


def _was_history(view: GraphView, node: NamedNode) -> bool:
    events = view.subjects(KG.about, node)
    last = max(events, key=lambda each: view.describe(each).integer(KG.sequence) or 0, default=None)
    return last is not None and view.has(last, KG.isHistory)
