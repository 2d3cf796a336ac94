"""Finds out which rule gives a stored conclusion, and from which facts. Nothing of this is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from kg.infer.engine.clauses import Atom, Binding, Clause, Condition, Rule, Test, Walk
from kg.infer.engine.facts import EVERYTHING, Facts, Pattern
from kg.infer.engine.matching import Matcher, instance, unified, value_of
from kg.model.change import Origin
from kg.model.notation import written
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import RDF

_PROOFS_COMPARED = 20


class Proof(Struct):
    rule: str
    premises: list[str]


def prove(facts: Facts, rules: Sequence[Rule], fact: Statement) -> Proof | None:
    """Find the derivation with the fewest premises that are conclusions themselves, which is least circular."""

    def weight(proof: tuple[Clause, Binding]) -> int:
        return sum(facts.origin(instance(atom, proof[1])) == Origin.INFERRED for atom in proof[0].atoms)

    facts.hide([fact])
    proofs = (proof for rule in rules for proof in islice(_derivations(facts, rule, fact), _PROOFS_COMPARED))
    best = min(proofs, key=weight, default=None)
    return best and Proof(best[0].rule, [line for each in best[0].body if (line := _line(each, best[1]))])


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


def _line(condition: Condition, binding: Binding) -> str | None:
    if isinstance(condition, Atom):
        return written(*instance(condition, binding))
    if isinstance(condition, Walk):
        start, end = (written(value_of(slot, binding)) for slot in (condition.start, condition.end))
        return f"{start} ({'|'.join('^' * back + written(hop) for hop, back in condition.hops)})+ {end}"
    if isinstance(condition, Test) and not condition.is_inequality:
        return "FILTER " + " ".join(condition.expression.split())
    return None
