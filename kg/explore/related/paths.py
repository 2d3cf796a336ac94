"""Finds the ways to join two Datasets, and ranks them by the rows that they keep and repeat."""

from collections import Counter
from math import prod
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.api.related import JoinChain, JoinPath, PathStep
from kg.explore.names import path_of
from kg.explore.related.counts import JoinCounts
from kg.explore.related.estimates import NoEstimate, backward, estimate, is_upper_bound
from kg.explore.related.sql import NoSql, join_sql
from kg.explore.related.steps import JoinGraph, Step
from kg.index.indexes import Indexes
from kg.model.errors import BadInput, NotFound
from kg.store.graph.view import GraphView

_DETOUR = 2
"""How many more steps than the shortest path another may have."""
_MOST_TABLES = 1000
"""Once the shortest path is known, no more tables than this are read in search of detours."""
_MOST_PER_LENGTH, _MOST_PER_TABLE = 400, 4
_ALTERNATIVES = 3
_BY_KEY, _BY_VALUES = 0.75, 0.65
"""What a step leaves of a path's merit. Any one join beats two keys that keep and repeat as much."""
_NO_SQL = 0.75
_UNKNOWN_KEPT, _UNKNOWN_BLOWUP = 0.5, 4


class _Ranked(NamedTuple):
    merit: float
    steps: tuple[Step, ...]


def join_path(view: GraphView, indexes: Indexes, start: NamedNode, goal: NamedNode) -> JoinPath:
    if start == goal:
        raise BadInput("both ends of the join path are the same dataset", "Name two datasets.")
    counts = JoinCounts(view, indexes.contents)
    found = _search(JoinGraph(view, indexes, (start, goal)), counts, start, goal)
    if not found:
        cause = f"no join path leads from {view.label(start)} to {view.label(goal)}"
        raise NotFound(cause, "`kg joins DATASET` lists what each one joins; push kg:references to declare a key.")
    found.sort(
        key=lambda each: _order(each if _has_sql(view, each.steps) else _Ranked(each.merit * _NO_SQL, each.steps))
    )
    path = JoinPath(iri=start.value, path=path_of(view, start), steps=[])
    _describe(view, counts, found[0].steps, path)
    for other in found[1 : 1 + _ALTERNATIVES]:
        path.alternatives.append(chain := JoinChain(steps=[]))
        _describe(view, counts, other.steps, chain)
    return path


def _search(graph: JoinGraph, counts: JoinCounts, start: NamedNode, goal: NamedNode) -> list[_Ranked]:
    """Lengthen the best few paths to each table a step at a time, those nearest to the goal first."""
    distances = _distances(graph, start, goal)
    if start not in distances:
        return []
    found, paths = list[_Ranked](), [_Ranked(1, ())]
    for left in reversed(range(distances[start] + _DETOUR)):
        longer = []
        for _, steps in paths:
            passed = {start, *(step.target for step in steps)}
            onward = graph.steps(steps[-1].target if steps else start)
            near = (step for step in onward if distances.get(step.target, left + 1) <= left)
            longer += [(*steps, step) for step in near if step.target not in passed]
        longer.sort(key=lambda steps: distances[steps[-1].target])
        ranked = [_Ranked(_merit(counts, steps), steps) for steps in longer[:_MOST_PER_LENGTH]]
        paths, taken = [], Counter[NamedNode]()
        for path in sorted(ranked, key=_order):
            taken[end := path.steps[-1].target] += 1
            if taken[end] <= _MOST_PER_TABLE:
                (found if end == goal else paths).append(path)
    return found


def _distances(graph: JoinGraph, start: NamedNode, goal: NamedNode) -> dict[NamedNode, int]:
    """Count the steps to the goal from each table that is near enough to lie on a path."""
    distances, queue = {goal: 0}, [goal]
    for read, table in enumerate(queue):
        if start in distances and (distances[table] > distances[start] or read > _MOST_TABLES):
            break
        for step in graph.steps(table):
            if step.target not in distances:
                distances[step.target] = distances[table] + 1
                queue.append(step.target)
    return distances


def _order(path: _Ranked) -> tuple[float, int, float]:
    return -round(path.merit, 6), len(path.steps), -sum(step.score for step in path.steps)


def _merit(counts: JoinCounts, steps: tuple[Step, ...]) -> float:
    trust = prod(_BY_KEY if step.is_key or step.reason == "stated" else _BY_VALUES for step in steps)
    try:
        links = [counts.link(step) for step in steps]
        rows, used = estimate(links)
    except NoEstimate:
        blowups = sum(counts.cardinality(step) == "many-to-many" for step in steps)
        return trust * _UNKNOWN_KEPT / float(_UNKNOWN_BLOWUP**blowups)
    if not (used[0] and used[-1]):
        return 0
    kept = 0.75 * used[0] / links[0][0].rows + 0.25 * used[-1] / links[-1][1].rows
    # To list a customer's orders repeats the customer, and does no harm. It does where every table's rows repeat.
    blowup, fan_out = rows / max(used), rows / max(used[0], used[-1])
    return float(trust * kept / blowup / fan_out**0.1)


def _has_sql(view: GraphView, steps: tuple[Step, ...]) -> bool:
    try:
        return bool(join_sql(view, steps))
    except NoSql:
        return False


def _describe(view: GraphView, counts: JoinCounts, steps: tuple[Step, ...], chain: JoinChain) -> None:
    """Fill in the steps of a chain, its estimates and its SQL."""
    for length, step in enumerate(steps, 1):
        chain.steps.append(shown := _shown(view, counts, step))
        try:
            links = [counts.link(each) for each in steps[:length]]
            rows, used = estimate(links)
        except NoEstimate as missing:
            chain.no_estimate = chain.no_estimate or str(missing)
            continue
        shown.rows, shown.kept = round(rows), _share(used[0], links[0][0].rows)
        shown.fan_out = round(rows / used[0], 2) if used[0] else 0
        shown.kept_is_upper_bound = is_upper_bound(links)
        if length == len(steps):
            chain.no_estimate = None
            chain.rows, chain.kept, chain.fan_out = shown.rows, shown.kept, shown.fan_out
            chain.rows_kept, chain.start_rows = round(used[0]), links[0][0].rows
            chain.other_kept = _share(used[-1], links[-1][1].rows)
            chain.kept_is_upper_bound = shown.kept_is_upper_bound
            chain.other_kept_is_upper_bound = is_upper_bound(backward(links))
    try:
        chain.sql = join_sql(view, steps)
    except NoSql as refusal:
        chain.no_sql = str(refusal)


def _share(part: float, whole: int) -> float:
    return float(f"{part / max(whole, 1):.6g}")


def _shown(view: GraphView, counts: JoinCounts, step: Step) -> PathStep:
    columns, other_columns = list(map(view.label, step.columns)), list(map(view.label, step.other_columns))
    return PathStep(
        column=", ".join(columns),
        iri=step.target.value,
        path=path_of(view, step.target),
        other_column=", ".join(other_columns),
        score=step.score,
        foreign_key=step.foreign_key,
        referenced=step.referenced,
        containment=step.containment,
        reason=step.reason,
        columns=columns,
        other_columns=other_columns,
        cardinality=counts.cardinality(step),
    )
