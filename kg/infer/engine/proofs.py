"""Finds out which rule gives a stored conclusion, and from which facts. Nothing of this is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, islice
from typing import cast

from msgspec import Struct

from kg.infer.engine.clauses import Atom, Binding, Clause, Computed, Condition, FacetName, Rule, Test, Walk
from kg.infer.engine.facts import EVERYTHING, Facts, Pattern
from kg.infer.engine.matching import Matcher, instance, unified, value_of
from kg.model.change import Origin
from kg.model.notation import written
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import RDF

_PROOFS_COMPARED = 20


class Proof(Struct):
    rule: str
    premises: list[str]


def prove(facts: Facts, rules: Sequence[Rule], fact: Statement) -> Proof | None:
    """Find the derivation with the fewest premises that are conclusions themselves, which is least circular."""

    def weight(proof: tuple[Clause, Binding]) -> int:
        premises = (fact for each in proof[0].body for fact in _premises(facts, each, proof[1]))
        return sum(facts.origin(fact) == Origin.INFERRED for fact in premises)

    facts.hide([fact])
    proofs = (proof for rule in rules for proof in islice(_derivations(facts, rule, fact), _PROOFS_COMPARED))
    best = min(proofs, key=weight, default=None)
    return best and Proof(best[0].rule, [line for each in best[0].body for line in _lines(facts, each, best[1])])


def count_conclusions(facts: Facts, rules: Sequence[Rule]) -> Counter[str]:
    """Count the stored conclusions that each rule gives. Facts are tried singly only where several rules could."""
    kinds: dict[Pattern, list[Statement]] = defaultdict(list)
    for fact in facts.conclusions(EVERYTHING):
        kinds[None, fact[1], fact[2] if fact[1] == RDF.type else None].append(fact)
    counts: Counter[str] = Counter()
    for kind, stored in kinds.items():
        possible = [rule for rule in rules if any(_derivations(facts, rule, kind))]
        for rule in possible:
            given = (any(_derivations(facts, rule, fact)) for fact in stored)
            counts[rule.name] += len(stored) if len(possible) == 1 else sum(given)
    return counts


def _derivations(facts: Facts, rule: Rule, goal: Pattern) -> Iterator[tuple[Clause, Binding]]:
    for clause in rule.clauses:
        for head in clause.heads:
            for start in unified(head, [goal]):
                yield from ((clause, solution) for solution in Matcher(facts).solutions(clause, start))


def _lines(facts: Facts, condition: Condition, binding: Binding) -> list[str]:
    if isinstance(condition, Test) and not condition.is_inequality:
        return ["FILTER " + " ".join(condition.expression.split())]
    if isinstance(condition, Computed) and condition.target in binding:
        expression = " ".join(condition.expression.split())
        return [f"BIND ({expression} AS ?{condition.target}) gives {written(binding[condition.target])}"]
    if isinstance(condition, FacetName) and condition.target in binding:
        key, value = (written(cast(Term, value_of(slot, binding))) for slot in (condition.key, condition.value))
        return [f"so the Facet {key} is {value}"]
    return [written(*fact) for fact in _premises(facts, condition, binding)]


def _premises(facts: Facts, condition: Condition, binding: Binding) -> list[Statement]:
    if isinstance(condition, Atom):
        return [instance(condition, binding)]
    return _path(facts, condition, binding) if isinstance(condition, Walk) else []


def _path(facts: Facts, walk: Walk, binding: Binding) -> list[Statement]:
    """Find the facts along a Walk: of the ways with the fewest conclusions, the shortest."""
    end, order, seen = value_of(walk.end, binding), count(), set[Term | None]()
    ways = [(0, 0, next(order), value_of(walk.start, binding), list[Statement]())]
    while True:
        concluded, length, _, node, path = heappop(ways)
        if path and node == end:
            return path
        if node not in seen:
            seen.add(node)
            for link, back in walk.hops:
                for fact in facts.match((None, link, node) if back else (node, link, None)):
                    cost = concluded + (facts.origin(fact) == Origin.INFERRED)
                    heappush(ways, (cost, length + 1, next(order), fact[0 if back else 2], [*path, fact]))
