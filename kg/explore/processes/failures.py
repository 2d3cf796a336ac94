"""Finds the steps that failed within a run."""

from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.api.lineage import FAILED
from kg.explore.lineage.reader import Reader, instant
from kg.explore.traversal import reachable
from kg.rdf.vocabulary import KG, PROVONE
from kg.store.graph.view import GraphView


class FailedStep(NamedTuple):
    iri: str
    name: str
    time: str | None
    error: str | None


class FailedSteps(NamedTuple):
    first: list[FailedStep]
    total: int


def failed_steps(view: GraphView, run: NamedNode, limit: int) -> FailedSteps:
    """List the failed runs and invocations at any depth that hold no failed one, in the order in which they began."""
    read = Reader(view)

    def parts(whole: NamedNode) -> list[NamedNode]:
        return [*read.into(whole, KG.partOf), *read.into(whole, PROVONE.wasPartOf)]

    def has_failed(step: NamedNode) -> bool:
        return read.text(step, KG.status) in FAILED

    failed = [
        step for step in reachable([run], parts)[1:] if has_failed(step) and not any(map(has_failed, parts(step)))
    ]
    failed.sort(key=lambda step: instant(read.run_time(step)))
    first = [
        FailedStep(step.value, read.process_of(step)[1], read.run_time(step), read.text(step, KG.errorMessage))
        for step in failed[:limit]
    ]
    return FailedSteps(first, len(failed))
