"""Merges a Dataset that is known at both places. One keeps what crawls found; notes and runs are kept from both."""

from collections.abc import Iterator
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.admin.moving.renaming import rewrite
from kg.admin.moving.survey import Survey
from kg.infer.history.feeds import COLUMN_LINKS
from kg.infer.history.reconciling import HistoryEditor, reconcile
from kg.infer.history.timeline import EARLIEST
from kg.infer.measures.versions.changes import last_version
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.locations import holds
from kg.rdf.moves import Move
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView

_REPORTED = frozenset((DCT.description, DCAT.keyword, KG.owner, KG.alias, KG.upstream, *COLUMN_LINKS))
"""What runs say of a Dataset or a column, and no crawl would bring back."""


class Double(NamedTuple):
    """The record of a file or feed that gives way to the one at the other place."""

    location: str
    nodes: list[NamedNode]
    to_other: Move


def doubles(view: GraphView, survey: Survey, move: Move) -> Iterator[Double]:
    """Yield the one at the new place, unless only that one was crawled."""
    for old, nodes in survey.wholes():
        if holds(move.old, old) and all(_is_described(view, each) for each in (old, move.place(old))):
            new = move.place(old)
            if view.has(NamedNode(new), KG.path) and not view.has(NamedNode(old), KG.path):
                yield Double(old, nodes, move)
            else:
                yield Double(new, survey.nodes_of(new), move.reversed())


def differs(view: GraphView, double: Double) -> bool:
    """Tell whether a crawl found bytes there that the other place never had."""
    view = view.cached()
    return any(view.has(node, KG.storage) and not _twin(view, node, double.to_other) for node in double.nodes)


def dropped_versions(view: GraphView, double: Double) -> dict[NamedNode, NamedNode]:
    """Map each Object that no run made to the other's with the same bytes, or else to the other's last."""
    heirs = {}
    for node in double.nodes:
        dataset = iris.owner_of(node)
        if view.has(node, KG.storage) or node == iris.version(dataset, EARLIEST):
            other = NamedNode(double.to_other.iri(dataset.value))
            heir = _twin(view, node, double.to_other) or last_version(view, other) or other
            heirs[node] = NamedNode(double.to_other.reversed().iri(heir.value))
    return heirs


def give_way(tx: Transaction, double: Double) -> None:
    """Take away what was read or inferred of a double, and point what people said of its Objects at their heirs."""
    view = GraphView(tx.stored)
    heirs = {old.value: new.value for old, new in dropped_versions(view, double).items()}
    written = {node.value for node in double.nodes if view.has(node, RDF.type, KG.Object)} - heirs.keys()
    own = set(double.nodes)

    def revise(old: Claim, new: Claim) -> Claim | None:
        subject, predicate, value = old.statement
        if old.origin == Origin.PUSHED:
            return new
        if old.origin != Origin.EXTRACTED or subject not in own or value.value in heirs:
            return None
        if predicate == DCT.description and view.has(subject, KG.describedIn):
            return None
        if iris.version_around(subject) in written:
            return None if predicate in (KG.isVersionOf, KG.writingType) else old
        return old if predicate in _REPORTED or "facet=reported." in subject.value + value.value else None

    quads = [quad for node in double.nodes for quad in view.quads(node)]
    quads += [quad for version in heirs for quad in view.quads(None, None, NamedNode(version))]
    rewrite(tx, dict.fromkeys(quads), lambda iri: heirs.get(iri, iri), revise)


def reconciliation(datasets: list[NamedNode], slack: float, view: GraphView) -> Change:
    """Put the runs of merged Datasets in one history, and have inference look at them and at their notes again."""
    editor = HistoryEditor(view, Change(), slack)
    datasets = [node for node in datasets if view.has(node, RDF.type, KG.Dataset)]
    reconcile(editor, {run for node in datasets for link in (KG.input, KG.output) for run in view.subjects(link, node)})
    change, nodes = editor.finish(), [each for node in datasets for each in (node, *view.nodes(node, KG.column))]
    restated = [(node, KG.current, version) for node in datasets for version in view.nodes(node, KG.current)]
    change.revisit = Delta(
        restated=[*restated, *(each for node in nodes for each in view.claimed(Origin.PUSHED, node))]
    )
    change.always_logged = True
    return change


def _is_described(view: GraphView, location: str) -> bool:
    return bool(view.claimed(Origin.EXTRACTED, NamedNode(location), RDF.type))


def _twin(view: GraphView, version: NamedNode, to_other: Move) -> NamedNode | None:
    """Find the other place's Object with the same checksum; or, where bytes were not read, with the same size."""
    other, mine = NamedNode(to_other.iri(iris.owner_of(version).value)), view.describe(version)
    # Bytes can come back, and then the last Object that has them is meant.
    for each in filter(None, (last_version(view, other), *view.subjects(PROV.specializationOf, other))):
        theirs = view.describe(each)
        by = KG.checksum if mine[KG.checksum] and theirs[KG.checksum] else KG.size
        if theirs[KG.storage] and mine[by] == theirs[by]:
            return each
    return None
