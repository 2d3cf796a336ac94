"""Tells which contracts a commit has broken and mended."""

from pyoxigraph import Literal, NamedNode

from kg.model.change import Event
from kg.model.delta import Delta
from kg.rdf.vocabulary import KG
from kg.store.graph.contracts import heirs_of
from kg.store.graph.view import GraphView
from kg.values.closure import closure

CONTRACT_BROKEN, CONTRACT_MENDED = "contract.broken", "contract.mended"


def contract_events(view: GraphView, delta: Delta) -> list[Event]:
    """A clause that stays broken is no news, even in the moved file or the next copy that the contract passes to."""

    def line_of(dataset: NamedNode) -> list[NamedNode]:
        return list(closure([dataset], lambda node: heirs_of(view, node)))

    known = {(heir, key) for dataset, _, key in delta.removed_with(KG.brokenClause) for heir in line_of(dataset)}
    broken = {dataset for dataset, _, key in delta.added_with(KG.brokenClause) if (dataset, key) not in known}
    mended = {dataset for dataset, _ in known if view.has(dataset, KG.contractBroken, Literal(False))}
    return [
        Event(kind, dataset)
        for kind, datasets in ((CONTRACT_MENDED, mended), (CONTRACT_BROKEN, broken))
        for dataset in sorted(datasets, key=str)
    ]
