"""Finds the runs that read two Datasets together. A co-parent link gives such a run away, so it is hidden as one is."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

from pyoxigraph import NamedNode, Quad

from kg.backend.reading import QuadSource
from kg.rdf.vocabulary import KG, PROV

_MOST_RUNS = 16
"""Any one is enough to be safe. More only improve the chance of one that the Datasets' own readers can see."""


def shared_runs(database: QuadSource, one: NamedNode, other: NamedNode) -> Iterator[NamedNode]:
    """Take the readers of both in turn, so that the cost is that of the less used Dataset."""
    readers = (run for pair in zip(_readers(database, one), _readers(database, other), strict=False) for run in pair)
    return islice((run for run in readers if {one, other} <= datasets_read(database, [run])), _MOST_RUNS)


def datasets_read(database: QuadSource, runs: Iterable[NamedNode]) -> set[NamedNode]:
    return datasets_of(database, _values(database, runs, KG.readsFrom))


def datasets_of(database: QuadSource, versions: Iterable[NamedNode]) -> set[NamedNode]:
    return _values(database, versions, PROV.specializationOf)


def co_parents_among(database: QuadSource, datasets: set[NamedNode]) -> list[Quad]:
    found = (quad for dataset in datasets for quad in database.match(dataset, KG.coParent, None))
    return [quad for quad in found if quad.object in datasets]


def _readers(database: QuadSource, dataset: NamedNode) -> Iterator[NamedNode]:
    for version in database.match(None, PROV.specializationOf, dataset):
        for quad in database.match(None, KG.readsFrom, version.subject):
            yield cast(NamedNode, quad.subject)


def _values(database: QuadSource, nodes: Iterable[NamedNode], link: NamedNode) -> set[NamedNode]:
    found = (quad.object for node in nodes for quad in database.match(node, link, None))
    return {value for value in found if isinstance(value, NamedNode)}
