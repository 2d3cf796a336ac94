"""Reads the keys of several columns that a Dataset has, and those that refer to it."""

from collections.abc import Iterator
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.api.related import CompositeKey
from kg.explore.names import path_of
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView


class KeyEdge(NamedTuple):
    """A composite key as one of its two Datasets sees it. `columns` and `other_columns` pair up in order."""

    columns: tuple[NamedNode, ...]
    other: NamedNode
    other_columns: tuple[NamedNode, ...]
    outward: bool
    """Whether `columns` reference `other_columns`, which are then unique together. If not, `columns` are."""
    link: NamedNode
    """The referring Dataset has it as `kg:compositeKey`."""
    score: float
    reason: str


def composite_edges(view: GraphView, dataset: NamedNode) -> list[KeyEdge]:
    """List the concluded and the pushed keys in both directions: the Dataset's own first, and then by score."""
    ends = [(dataset, link, True) for link in view.nodes(dataset, KG.compositeKey)]
    for link in view.subjects(KG.target, dataset):
        ends += [(source, link, False) for source in view.subjects(KG.compositeKey, link) if source != dataset]
    edges = sorted((edge for end in ends for edge in _edge(view, *end)), key=_order)
    # A key that is both pushed and measured counts once.
    distinct: dict[object, KeyEdge] = {}
    for edge in edges:
        distinct.setdefault((edge.outward, edge.columns, edge.other_columns), edge)
    return list(distinct.values())


def composite_keys(view: GraphView, dataset: NamedNode) -> list[CompositeKey]:
    """List the same keys as the API gives them."""
    return [
        CompositeKey(
            columns=list(map(view.label, edge.columns)),
            iri=edge.other.value,
            path=path_of(view, edge.other),
            other_columns=list(map(view.label, edge.other_columns)),
            score=edge.score,
            foreign_key=edge.outward,
            link=edge.link.value,
            reason=edge.reason,
        )
        for edge in composite_edges(view, dataset)
    ]


def _edge(view: GraphView, source: NamedNode, link: NamedNode, outward: bool) -> Iterator[KeyEdge]:
    """Yield the key if all of its columns are current, since a part of a key joins other rows than the whole."""
    facts = view.describe(link)
    target, nodes = facts.node(KG.target), facts.nodes(KG.columnPair)
    pairs = [
        (column, key)
        for pair in map(view.describe, nodes)
        if (column := pair.node(KG.fromColumn)) and view.has(source, KG.column, column)
        if (key := pair.node(KG.toColumn)) and target and view.has(target, KG.column, key)
    ]
    if target is None or len(pairs) < max(2, len(nodes)):
        return
    pairs.sort(key=lambda pair: (view.describe(pair[1]).integer(KG.position) or 0, pair[1].value))
    columns, keys = zip(*pairs, strict=True)
    ends = (columns, target, keys) if outward else (keys, source, columns)
    yield KeyEdge(*ends, outward, link, float(facts.text(KG.score) or 1), facts.text(KG.metric) or "stated")


def _order(edge: KeyEdge) -> tuple[bool, float, str, str]:
    return not edge.outward, -edge.score, edge.other.value, edge.link.value
