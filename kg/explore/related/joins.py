"""Finds the columns that join a Dataset's: those that the graph holds, and those measured on request."""

from collections.abc import Iterable, Iterator
from itertools import islice

from pyoxigraph import NamedNode

from kg.api.related import Join
from kg.explore.names import path_of
from kg.index.indexes import Indexes
from kg.infer.measures.joins.declared import declared_keys
from kg.infer.measures.joins.links import DECLARED, is_refused, is_visible, measured_keys
from kg.infer.measures.joins.measure import JoinMatch, compare
from kg.infer.measures.joins.search import JoinSearch
from kg.infer.measures.joins.shortlist import likely_pairs
from kg.infer.measures.versions.full_copies import newest_copy
from kg.infer.reasoner.loader import threshold
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_RULE = "join-containment"
_FEWEST_NEIGHBOURS = 100
JoinsByPair = dict[tuple[NamedNode, NamedNode], Join]
"""By this Dataset's column and the other's."""


def joins_of(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> list[Join]:
    """List the joins of a Dataset: foreign keys in either direction first, and then by score."""
    found = measured_joins(view, indexes, dataset, max(limit, _FEWEST_NEIGHBOURS))
    for pair, join in stored_joins(view, dataset).items():
        if pair not in found or join.reason in (DECLARED, "stated"):
            found[pair] = join
        else:
            found[pair].referenced |= join.referenced
    newest = newest_copy(view, dataset)
    return sorted((join for join in found.values() if NamedNode(join.iri) != newest), key=_order)[:limit]


def linked_datasets(view: GraphView, dataset: NamedNode, most: int) -> list[NamedNode]:
    """List some of the Datasets that stored joins lead to."""
    others = (other for _, other, _ in islice(_edges(view, dataset), most))
    return sorted({iris.owner_of(other) for other in others} - {dataset}, key=str)


def _order(join: Join) -> tuple[bool, float, str, str, str]:
    return not (join.foreign_key or join.referenced), -join.score, join.iri, join.column, join.other_column


def measured_joins(
    view: GraphView,
    indexes: Indexes,
    dataset: NamedNode,
    most: int = _FEWEST_NEIGHBOURS,
    also: Iterable[NamedNode] = (),
) -> JoinsByPair:
    """Compare a Dataset with tables that may share its values, and `also` with others. Leave out rejected joins."""
    index = JoinSearch(indexes)
    table = index.named(view, dataset)
    if table is None or not is_visible(view, table):
        return {}
    declared = {column for column, _ in declared_keys(view, view.nodes(dataset, KG.column))}
    keys = [m for m in measured_keys(view, index, table, threshold(view, _RULE)) if m.column.node not in declared]
    found = {(match.column.node, match.other.node): _join(view, match, match.foreign_key) for match in keys}
    explained = declared | {match.column.node for match in keys}
    named = [index.named(view, other) for other in also if other != dataset]
    for other in dict.fromkeys((*index.neighbours(table, most), *filter(None, named))):
        if other is table or not is_visible(view, other):
            continue
        for mine, theirs in likely_pairs(table.columns, other.columns):
            matches = [match for match in (compare(mine, theirs), compare(theirs, mine)) if match]
            if not matches or (mine.node, theirs.node) in found:
                continue
            match = max(matches, key=lambda match: match.score)
            # Integers that are known to mean one thing lie in every other key by chance.
            inner = match.column.node
            by_chance = match.score <= 0.2 and match.column.facts.serial
            if by_chance and (inner in explained or view.has(inner, KG.joinsWith)):
                continue
            if not is_refused(view, match.column.node, match.other.node):
                found[mine.node, theirs.node] = _join(view, match, False, inward=match.column is theirs)
    return found


def _join(view: GraphView, match: JoinMatch, foreign_key: bool, inward: bool = False) -> Join:
    mine, theirs = (match.other, match.column) if inward else (match.column, match.other)
    return Join(
        column=mine.facts.name,
        iri=theirs.table.node.value,
        path=path_of(view, theirs.table.node),
        other_column=theirs.facts.name,
        score=match.score,
        foreign_key=foreign_key,
        containment=round(match.containment, 3),
        reason=match.reason,
    )


def stored_joins(view: GraphView, dataset: NamedNode) -> JoinsByPair:
    """Read the stored joins of a Dataset, in both directions: inferred, declared and pushed."""
    found: JoinsByPair = {}
    for column, other, outward in _edges(view, dataset):
        owner = next(iter(view.subjects(KG.column, other)), None)
        if owner is None:
            continue
        source, target = (column, other) if outward else (other, column)
        link = view.describe(iris.link(source, "join", target))
        foreign = link.text(KG.foreignKey) == "true"
        found.setdefault(
            (column, other),
            Join(
                column=view.label(column),
                iri=owner.value,
                path=path_of(view, owner),
                other_column=view.label(other),
                score=float(link.text(KG.score) or 1),
                foreign_key=foreign and outward,
                referenced=foreign and not outward,
                reason=link.text(KG.metric) or "stated",
            ),
        )
    return found


def _edges(view: GraphView, dataset: NamedNode) -> Iterator[tuple[NamedNode, NamedNode, bool]]:
    for column in view.nodes(dataset, KG.column):
        yield from ((column, other, True) for other in view.nodes(column, KG.joinsWith))
        yield from ((column, other, False) for other in view.subjects(KG.joinsWith, column))
