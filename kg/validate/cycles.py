"""Finds Objects and other entities that derive from each other, directly or through the runs that made them."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import cycle

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import KG
from kg.validate.graph import shown
from kg.validate.provenance_graph import DERIVATION, GENERATION, RELATIONS, USAGE, Fault, Link, ProvenanceGraph
from kg.values.closure import closure

Network = dict[NamedNode, dict[NamedNode, list[Link]]]
"""For each node, what it depends on, with every link that says so."""
_MOST_SHOWN = 8
_WORDS = {DERIVATION: "derives from", GENERATION: "was written by", USAGE: "read"}


def orders(graph: ProvenanceGraph, link: Link) -> bool:
    """Tell whether a link makes one thing descend from another.

    PROV lets activities exchange entities while they run, so use and generation count only for Objects.
    """
    if link.relation is DERIVATION:
        return not (graph.changes(link.node) or graph.changes(link.target))
    entity = link.target if link.relation is USAGE else link.node
    if link.quads[0].predicate in (KG.readsFrom, KG.writesTo):
        counts = not graph.changes(entity)
    else:
        counts = graph.is_version(entity)
    if counts and link.relation is USAGE and any(graph.at(link.node, (KG.flow,))):
        return all(made.target != link.node for made in graph.links(GENERATION, entity))  # a script's own interim table
    return counts


def around(graph: ProvenanceGraph, links: list[Link]) -> list[Link]:
    """Return links among which is every cycle through the given ones.

    Their ancestors and their descendants are walked in turns, and the walk that ends first is enough. A new run has no
    descendants, so the length of the history before it does not matter.
    """
    found: tuple[list[Link], list[Link]] = ([], [])
    with (
        closing(_walk(graph, [link.node for link in links], True, found[0])) as down,
        closing(_walk(graph, [link.target for link in links], False, found[1])) as up,
    ):
        return next(seen for walk, seen in cycle(zip((down, up), found, strict=True)) if not next(walk, False))


def _walk(
    graph: ProvenanceGraph, starts: list[NamedNode], inward: bool, found: list[Link]
) -> Generator[bool, None, None]:
    reached = list(dict.fromkeys(starts))
    seen = set(reached)
    for node in reached:
        for relation in RELATIONS:
            for link in graph.links(relation, node, inward=inward):
                if orders(graph, link):
                    found.append(link)
                    if (other := link.node if inward else link.target) not in seen:
                        seen.add(other)
                        reached.append(other)
                yield True


def tangles(links: Iterable[Link]) -> list[Network]:
    """Return the strongly connected components that have a link, by Kosaraju's algorithm."""
    network: Network = defaultdict(dict)
    dependants = defaultdict(list)
    for link in links:
        network[link.node].setdefault(link.target, []).append(link)
        dependants[link.target].append(link.node)
    placed, found = set[NamedNode](), []
    for root in reversed(_finishing_order(network)):
        if root not in placed:
            members = dict.fromkeys(closure([root], lambda at: (n for n in dependants[at] if n not in placed)))
            placed.update(members)
            if len(members) > 1 or root in network[root]:
                found.append({at: {to: said for to, said in network[at].items() if to in members} for at in members})
    return found


def _finishing_order(network: Network) -> list[NamedNode]:
    order, seen = [], set[NamedNode]()
    stack: list[tuple[NamedNode | None, Iterator[NamedNode]]] = [(None, iter(list(network)))]
    while stack:
        node, rest = stack[-1]
        if (following := next((each for each in rest if each not in seen), None)) is not None:
            seen.add(following)
            stack.append((following, iter(network[following])))
        elif stack.pop() and node is not None:
            order.append(node)
    return order


def links_in(tangle: Network) -> Iterator[Link]:
    return (link for targets in tangle.values() for said in targets.values() for link in said)


def cycle_in(tangle: Network, wanted: Callable[[Link], bool]) -> list[Link]:
    """Return a shortest cycle through one of the wanted links, which comes first, or nothing."""
    return next(filter(None, (_through(tangle, link) for link in links_in(tangle) if wanted(link))), [])


def _through(tangle: Network, link: Link) -> list[Link]:
    """A run may read back one Object that it wrote. Two such would derive from each other."""
    way: dict[NamedNode, Link] = {link.target: link}
    reached, is_by_run = [link.target], link.relation is not DERIVATION
    for at in reached:
        if at == link.node:
            steps = [way[at]]
            while steps[-1] is not link:
                steps.append(way[steps[-1].node])
            return steps[::-1]
        for to, said in tangle[at].items():
            if to not in way and not (is_by_run and (at, to) == (link.target, link.node)):
                way[to] = said[0]
                reached.append(to)
    run, entity = (link.node, link.target) if link.relation is USAGE else (link.target, link.node)
    for other in tangle[run]:
        if other != entity and run in tangle[other]:
            back, detour = tangle[link.target][link.node][0], [tangle[run][other][0], tangle[other][run][0]]
            return [link, back, *detour] if link.relation is USAGE else [link, *detour, back]
    return []


def cycle_fault(steps: list[Link]) -> Fault:
    start = next((at for at, link in enumerate(steps) if link.relation is not USAGE), 0)
    steps = steps[start:] + steps[:start]
    told = [f"{_WORDS[link.relation]} {shown(link.target)}" for link in steps[:_MOST_SHOWN]]
    rest = f", and so on for {len(steps) - _MOST_SHOWN} more links" * (len(steps) > _MOST_SHOWN)
    message = f"derives from itself: it {', which '.join(told)}{rest}\n"
    message += "remove one of these links, or give each version an Object of its own; only Datasets may feed each other"
    return Fault("Cycle", steps[0].node, message, tuple(quad for link in steps for quad in link.quads))
