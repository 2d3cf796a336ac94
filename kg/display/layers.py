"""Arranges a directed graph in layers from left to right, with few crossings (Sugiyama's method)."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

Slot = str | tuple[str, str, int]
"""A node, or the place where an edge from one node to another passes through a layer."""
_SWEEPS = 4


def arrange(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> tuple[list[list[Slot]], list[list[Slot]]]:
    """Return the layers, each from top to bottom, and for each edge the slots that it passes, ends included."""
    ranks = _ranks(nodes, edges)
    layers: list[list[Slot]] = [[] for _ in range(max(ranks.values(), default=0) + 1)]
    for node in nodes:
        layers[ranks[node]].append(node)
    routes: list[list[Slot]] = []
    before: defaultdict[Slot, list[Slot]] = defaultdict(list)
    after: defaultdict[Slot, list[Slot]] = defaultdict(list)
    for source, target in edges:
        left, right = sorted((source, target), key=ranks.__getitem__)
        between = [(source, target, rank) for rank in range(ranks[left] + 1, ranks[right])]
        for slot in between:
            layers[slot[2]].append(slot)
        route: list[Slot] = [left, *between, right]
        for one, other in pairwise(route) if source != target else ():
            after[one].append(other)
            before[other].append(one)
        routes.append(route if left == source else route[::-1])
    places = {slot: at - len(layer) / 2 for layer in layers for at, slot in enumerate(layer)}
    for sweep, neighbours in [(layers, before), (layers[::-1], after)] * _SWEEPS:
        for layer in sweep:
            layer.sort(key=lambda slot: fmean(places[each] for each in neighbours[slot] or [slot]))
            places.update((slot, at - len(layer) / 2) for at, slot in enumerate(layer))
    return layers, routes


def _ranks(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Rank each node before its targets, and as close to them as can be. An edge that closes a cycle is ignored."""
    targets: defaultdict[str, list[str]] = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    heights: dict[str, int] = {}
    seen: set[str] = set()
    for start in nodes:
        stack = [] if start in seen else [(start, iter(targets[start]))]
        seen.add(start)
        while stack:
            node, rest = stack[-1]
            if (fresh := next((each for each in rest if each not in seen), None)) is not None:
                seen.add(fresh)
                stack.append((fresh, iter(targets[fresh])))
            else:
                heights[node] = 1 + max((heights.get(each, -1) for each in targets[node]), default=-1)
                stack.pop()
    top = max(heights.values(), default=0)
    ranks = {node: top - height for node, height in heights.items()}
    # A node that leads nowhere would lie in the last layer, however early it is made.
    latest: dict[str, int] = {}
    for source, target in edges:
        if not targets[target]:
            latest[target] = max(latest.get(target, 0), ranks[source] + 1)
    return ranks | latest
