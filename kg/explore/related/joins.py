"""Finds the columns that join a Dataset's, and the shortest way to join two Datasets, with its SQL."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.related import Join, JoinPath
from kg.explore.names import path_of
from kg.explore.related.sql import JoinStep, NoSql, join_sql
from kg.index.indexes import Indexes
from kg.infer.measures.joins.links import DECLARED, declared_keys, is_refused, is_visible, measured_keys
from kg.infer.measures.joins.measure import JoinMatch, compare
from kg.infer.measures.joins.search import JoinSearch
from kg.infer.measures.joins.shortlist import likely_pairs
from kg.infer.measures.versions.full_copies import is_superseded, newest_copy
from kg.infer.reasoner.loader import threshold
from kg.model.errors import BadInput, NotFound
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_RULE = "join-containment"
_FEWEST_NEIGHBOURS = 100
_Found = dict[tuple[NamedNode, NamedNode], Join]
"""By this Dataset's column and the other's."""


def joins_of(view: GraphView, indexes: Indexes, dataset: NamedNode, limit: int) -> list[Join]:
    """List the joins of a Dataset: foreign keys in either direction first, and then by score."""
    found = _measured(view, indexes, dataset, max(limit, _FEWEST_NEIGHBOURS))
    for pair, join in _linked(view, dataset).items():
        if pair not in found or join.reason in (DECLARED, "stated"):
            found[pair] = join
        else:
            found[pair].referenced |= join.referenced
    newest = newest_copy(view, dataset)
    return sorted((join for join in found.values() if NamedNode(join.iri) != newest), key=_order)[:limit]


def join_path(view: GraphView, indexes: Indexes, start: NamedNode, goal: NamedNode) -> JoinPath:
    """Find the shortest join path over stored links; unless keys lead all the way, try measured joins too."""
    if start == goal:
        raise BadInput("both ends of the join path are the same dataset", "Name two datasets.")
    steps = _shortest(view, indexes, start, goal, measure=False)
    if not steps or not all(join.foreign_key or join.referenced or join.reason == "stated" for _, join in steps):
        measured = _shortest(view, indexes, start, goal, measure=True)
        steps = min(filter(None, (steps, measured)), key=len, default=[])
    if not steps:
        cause = f"no join path leads from {view.label(start)} to {view.label(goal)}"
        raise NotFound(cause, "`kg joins DATASET` lists what each one joins; push kg:references to declare a key.")
    path = JoinPath(iri=start.value, path=path_of(view, start), steps=[join for _, join in steps])
    try:
        path.sql = join_sql(view, start, [step for step, _ in steps])
    except NoSql as refusal:
        path.no_sql = str(refusal)
    return path


def sure_joins(view: GraphView, indexes: Indexes, dataset: NamedNode) -> list[Join]:
    """List the joins of a Dataset that are keys, or score as much as a stored link must."""
    joins, least = joins_of(view, indexes, dataset, _FEWEST_NEIGHBOURS), threshold(view, _RULE)
    return [join for join in joins if join.foreign_key or join.referenced or join.score >= least]


def linked_datasets(view: GraphView, dataset: NamedNode, most: int) -> list[NamedNode]:
    """List some of the Datasets that stored joins lead to."""
    others = (other for _, other, _ in islice(_edges(view, dataset), most))
    return sorted({iris.owner_of(other) for other in others} - {dataset}, key=str)


def _shortest(
    view: GraphView, indexes: Indexes, start: NamedNode, goal: NamedNode, measure: bool
) -> list[tuple[JoinStep, Join]]:
    near_goal = _measured(view, indexes, goal, _FEWEST_NEIGHBOURS) if measure else {}
    routes: dict[NamedNode, list[tuple[JoinStep, Join]]] = {start: []}
    bordering = {start, *(NamedNode(join.iri) for join in near_goal.values())} if measure else set()
    frontier, least = [start], threshold(view, _RULE)
    while frontier and goal not in routes:
        reached: dict[NamedNode, list[tuple[JoinStep, Join]]] = {}
        for dataset in frontier:
            found = _measured(view, indexes, dataset, _FEWEST_NEIGHBOURS) if dataset in bordering else {}
            if is_superseded(view, goal):  # no other table finds an older copy
                back = ((pair, join) for pair, join in near_goal.items() if join.iri == dataset.value)
                found |= {pair[::-1]: _reversed(view, goal, join) for pair, join in back}
            found = {pair: join for pair, join in found.items() if join.score >= least}
            for (column, other), join in sorted((found | _linked(view, dataset)).items(), key=lambda e: _order(e[1])):
                there = NamedNode(join.iri)
                # A field within a list has many values in a row, which no plain condition can join.
                if there in routes or "[]" in join.column + join.other_column:
                    continue
                route = [*routes[dataset], (JoinStep(column, there, other), join)]
                if there not in reached or _strength(route) > _strength(reached[there]):
                    reached[there] = route
        routes |= reached
        frontier = list(reached)
    return routes.get(goal, [])


def _reversed(view: GraphView, dataset: NamedNode, join: Join) -> Join:
    """Restate a join of a Dataset as its other end sees it."""
    ends = {"column": join.other_column, "other_column": join.column, "iri": dataset.value}
    return replace(join, **ends, path=path_of(view, dataset), foreign_key=join.referenced, referenced=join.foreign_key)


def _strength(route: list[tuple[JoinStep, Join]]) -> float:
    return sum(join.score + (join.foreign_key or join.referenced) for _, join in route)


def _order(join: Join) -> tuple[bool, float, str, str, str]:
    return not (join.foreign_key or join.referenced), -join.score, join.iri, join.column, join.other_column


def _measured(view: GraphView, indexes: Indexes, dataset: NamedNode, most: int) -> _Found:
    index = JoinSearch(indexes)
    table = index.named(view, dataset)
    if table is None or not is_visible(view, table):
        return {}
    declared = {column for column, _ in declared_keys(view, view.nodes(dataset, KG.column))}
    keys = [m for m in measured_keys(view, index, table, threshold(view, _RULE)) if m.column.node not in declared]
    found = {(match.column.node, match.other.node): _join(view, match, match.foreign_key) for match in keys}
    explained = declared | {match.column.node for match in keys}
    for other in index.neighbours(table, most):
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


def _linked(view: GraphView, dataset: NamedNode) -> _Found:
    """Read the stored joins of a Dataset, in both directions: inferred, declared and pushed."""
    found: _Found = {}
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
