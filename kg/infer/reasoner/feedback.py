"""Finds the Datasets that feed each other, between which PROV allows no derivation."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import cast

from kg.infer.engine.facts import Facts
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG, PROV
from kg.values.closure import closure


def feed_each_other(facts: Facts, child: Term, parent: Term) -> bool:
    """Tell whether a `kg:upstream` link lies on a cycle."""
    if not facts.exists((parent, KG.upstream, None)):
        return False
    leaders = cast(dict[Term, Term], facts.memo.setdefault("leaders of cycles", {}))
    if child not in leaders:
        _add_components(facts, child, leaders)
    return leaders[child] == leaders.get(parent)


def misjudged(facts: Facts, changed: Iterable[Term]) -> Iterator[Statement]:
    """Yield the derivations that a cycle now forbids or no longer forbids, after some Datasets' parents changed."""
    for parent in closure(changed, partial(_children, facts)):
        for child in _children(facts, parent):
            derivation = cast(Statement, (child, PROV.wasDerivedFrom, parent))
            if facts.exists(derivation) == feed_each_other(facts, child, parent):
                yield derivation


def _add_components(facts: Facts, start: Term, leaders: dict[Term, Term]) -> None:
    """Give each new descendant the leader of its strongly connected component, by Kosaraju's two walks."""
    finished, seen, path = [], {start}, [(start, iter(_children(facts, start)))]
    while path:
        child = next((each for each in path[-1][1] if each not in seen and each not in leaders), None)
        if child is None:
            finished.append(path.pop()[0])
        else:
            seen.add(child)
            path.append((child, iter(_children(facts, child))))

    def parents(node: Term) -> list[Term]:
        return [each for _, _, each in facts.match((node, KG.upstream, None)) if each in seen and each not in leaders]

    for node in reversed(finished):
        if node not in leaders:
            leaders.update(dict.fromkeys(closure([node], parents), node))


def _children(facts: Facts, parent: Term) -> list[Term]:
    return [child for child, _, _ in facts.match((None, KG.upstream, parent))]
