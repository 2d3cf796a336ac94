"""Follows the links between processes, their runs and Datasets, in our terms or in plain PROV-O."""

from collections.abc import Iterable
from typing import Literal

from pyoxigraph import NamedNode

from kg.explore.traversal import reachable
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView

Side = Literal["input", "output"]
_DECLARED = {"input": KG.input, "output": KG.output}
_OF_RUNS = {"input": PROV.used, "output": PROV.generated}
_PLAN = NamedNode(PROV.IRI + "hadPlan")


def every_process(view: GraphView) -> set[NamedNode]:
    return set(view.subjects(RDF.type, PROV.Plan))


def is_process(view: GraphView, node: NamedNode) -> bool:
    return view.has(node, RDF.type, PROV.Plan)


def runs_of(view: GraphView, process: NamedNode) -> set[NamedNode]:
    return {
        *view.subjects(KG.operationType, process),
        *_back(view, PROV.qualifiedAssociation, view.subjects(_PLAN, process)),
    }


def process_of(view: GraphView, run: NamedNode) -> NamedNode | None:
    plans = view.nodes(run, KG.operationType) or _on(view, view.nodes(run, PROV.qualifiedAssociation), _PLAN)
    return next(iter(plans), None)


def family(view: GraphView, process: NamedNode) -> list[NamedNode]:
    """List a process and its sub-processes, to any depth."""
    return _closure(view, process, PROV.Plan)


def datasets_of_run(view: GraphView, run: NamedNode, side: Side) -> set[NamedNode]:
    states = view.nodes(run, _OF_RUNS[side]) + (view.subjects(PROV.wasGeneratedBy, run) if side == "output" else [])
    return {_whole(view, node) for state in states for node in view.nodes(state, PROV.specializationOf) or [state]}


def declared_by(view: GraphView, process: NamedNode, side: Side) -> set[NamedNode]:
    """Find the Datasets that a process or its Steps name, whether or not it ever ran."""
    named = _on(view, [process, *view.nodes(process, KG.step)], _DECLARED[side])
    return {node for node in named if not view.has(node, KG.operator)}


def datasets_of(view: GraphView, process: NamedNode, side: Side) -> set[NamedNode]:
    return declared_by(view, process, side).union(*(datasets_of_run(view, run, side) for run in runs_of(view, process)))


def runs_on(view: GraphView, dataset: NamedNode, side: Side) -> set[NamedNode]:
    """Find the runs that read or wrote any version of a Dataset, or of one of its partitions."""
    parts = _closure(view, dataset, KG.DataUnit)
    states = parts + _back(view, PROV.specializationOf, parts)
    return {*_back(view, _OF_RUNS[side], states), *(_on(view, states, PROV.wasGeneratedBy) if side == "output" else ())}


def declaring(view: GraphView, dataset: NamedNode, side: Side) -> set[NamedNode]:
    holders = view.subjects(_DECLARED[side], dataset)
    owners = {process for holder in holders for process in view.subjects(KG.step, holder) or [holder]}
    return {process for process in owners if is_process(view, process)}


def processes_on(view: GraphView, dataset: NamedNode, side: Side) -> set[NamedNode]:
    ran = {process for run in runs_on(view, dataset, side) if (process := process_of(view, run))}
    return ran | declaring(view, dataset, side)


def _whole(view: GraphView, node: NamedNode) -> NamedNode:
    seen = {node}
    while view.has(node, RDF.type, KG.DataUnit) and (wholes := set(view.nodes(node, KG.partOf)) - seen):
        seen.add(node := wholes.pop())
    return node


def _closure(view: GraphView, whole: NamedNode, kind: NamedNode) -> list[NamedNode]:
    return reachable(
        [whole], lambda node: (part for part in view.subjects(KG.partOf, node) if view.has(part, RDF.type, kind))
    )


def _on(view: GraphView, nodes: Iterable[NamedNode], link: NamedNode) -> list[NamedNode]:
    return [value for node in nodes for value in view.nodes(node, link)]


def _back(view: GraphView, link: NamedNode, nodes: Iterable[NamedNode]) -> list[NamedNode]:
    return [subject for node in nodes for subject in view.subjects(link, node)]
