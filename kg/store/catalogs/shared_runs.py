"""The runs that read two Datasets together. That they are co-parents tells of such a run, so it is as hidden as one."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

import pyoxigraph
from pyoxigraph import NamedNode, Quad

from kg.rdf.vocabulary import KG, PROV

_MOST_WITNESSES = 16
"""Any one is enough to be safe. More only improve the chance of one that the Datasets' own readers can see."""


def witnesses(database: pyoxigraph.Store, one: NamedNode, other: NamedNode) -> Iterator[NamedNode]:
    """The readers of both are taken in turn, so the cost is that of the less used Dataset."""
    readers = (run for pair in zip(_readers(database, one), _readers(database, other), strict=False) for run in pair)
    return islice((run for run in readers if {one, other} <= datasets_read(database, [run])), _MOST_WITNESSES)


def datasets_read(database: pyoxigraph.Store, runs: Iterable[NamedNode]) -> set[NamedNode]:
    return datasets_of(database, _values(database, runs, KG.readsFrom))


def datasets_of(database: pyoxigraph.Store, versions: Iterable[NamedNode]) -> set[NamedNode]:
    return _values(database, versions, PROV.specializationOf)


def co_parents_among(database: pyoxigraph.Store, datasets: set[NamedNode]) -> list[Quad]:
    found = (quad for dataset in datasets for quad in database.quads_for_pattern(dataset, KG.coParent, None))
    return [quad for quad in found if quad.object in datasets]


def _readers(database: pyoxigraph.Store, dataset: NamedNode) -> Iterator[NamedNode]:
    for version in database.quads_for_pattern(None, PROV.specializationOf, dataset):
        for quad in database.quads_for_pattern(None, KG.readsFrom, version.subject):
            yield cast(NamedNode, quad.subject)


def _values(database: pyoxigraph.Store, nodes: Iterable[NamedNode], link: NamedNode) -> set[NamedNode]:
    found = (quad.object for node in nodes for quad in database.quads_for_pattern(node, link, None))
    return {value for value in found if isinstance(value, NamedNode)}
