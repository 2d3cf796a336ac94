"""Lists anomalies, the open and the worst first."""

from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from pyoxigraph import NamedNode

from kg.api.anomalies import Anomaly, AnomalyStatus
from kg.explore.names import path_of
from kg.infer.measures.anomalies.findings import CERTAIN, KINDS
from kg.infer.measures.versions.full_copies import older_copies
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, DQV, KG, RDFS
from kg.store.graph.view import GraphView


def open_anomalies(view: GraphView, datasets: Iterable[NamedNode] | None = None) -> list[Anomaly]:
    """List the open anomalies of some Datasets, or of all that the view shows."""
    return _listed(view, KG.openAnomaly, datasets)


def all_anomalies(view: GraphView, datasets: Iterable[NamedNode] | None = None) -> list[Anomaly]:
    """List the reviewed and the mended ones too."""
    return _listed(view, KG.anomaly, datasets)


def read_anomaly(view: GraphView, node: NamedNode) -> Anomaly | None:
    """Read one by its measurement. That is gone once its partition has been replaced, or has come at last."""
    facts, dataset, score = view.describe(node), iris.owner_of(node), 0.0
    if (metric := facts.node(DQV.isMeasurementOf)) is None or metric not in KINDS:
        return None
    with suppress(ValueError):
        score = float(facts.text(KG.anomalyScore) or "")
    date, _, time = (facts.text(KG.dataDate) or "").partition("T")
    return Anomaly(
        iri=dataset.value,
        path=path_of(view, dataset),
        date=date,
        kind=KINDS[metric],
        column=facts.text(KG.columnName),
        expected=facts.text(KG.expected) or "",
        found=facts.text(KG.actual) or "",
        status=cast(AnomalyStatus, "mended" if facts[KG.mended] else facts.text(KG.review) or "open"),
        score=score,
        breaking=bool(facts[KG.breaksReaders]),
        time=time or None,
        source=facts.text(KG.foundIn),
        note=facts.text(RDFS.comment),
        id=node.value,
    )


def _listed(view: GraphView, link: NamedNode, datasets: Iterable[NamedNode] | None) -> list[Anomaly]:
    owners = [None] if datasets is None else {each for dataset in datasets for each in _with_copies(view, dataset)}
    nodes = {quad.object for owner in owners for quad in view.quads(owner, link)}
    found = [each for node in nodes if isinstance(node, NamedNode) and (each := read_anomaly(view, node))]
    found.sort(key=lambda each: each.id)
    # Beyond doubt a higher score is no worse, so the newer comes first.
    found.sort(key=lambda each: (each.status == "open", int(min(each.score, CERTAIN)), each.date), reverse=True)
    return found


def _with_copies(view: GraphView, dataset: NamedNode) -> set[NamedNode]:
    """Add the older full copies that a Dataset stands for, with any between them that was cut short."""
    older = older_copies(view, dataset)
    between = (each for copy in (dataset, *older) for each in view.nodes(copy, DCAT.previousVersion)) if older else ()
    return {dataset, *older, *between}
