"""After any sequence of changes, what is stored equals a rebuild, and Oxigraph's naive run of the rules."""

import random
from pathlib import Path

import pyoxigraph
import pytest
from pyoxigraph import Quad

import kg.infer
from kg.infer.rejections import rejection_of
from kg.model.change import Change, Claim, Origin
from kg.rdf.ontology import ontology
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import KG, PREFIXES

pytestmark = pytest.mark.slow
OWN_RULES = [
    "CONSTRUCT { ?a :reaches ?b } WHERE { ?a (:p|^:q)+ ?b }",
    "CONSTRUCT { ?a a :C ; kg:readsFrom ?c } WHERE { ?a :q/:p? ?c ."
    " { ?c a :A } UNION { ?c kg:term [] } FILTER (?a != ?c) }",
]


def some_fact(dice):
    node, kind, link = (lambda names=names: ":" + dice.choice(names) for names in ("abcd", "ABC", "pq"))
    return dice.choice(
        [
            f"{node()} a {kind()}",
            f"{node()} {link()} {node()}",
            f"{node()} kg:term {kind()}",
            f"{node()} owl:sameAs {node()}",
            f"{kind()} {dice.choice(['rdfs:subClassOf', 'owl:equivalentClass', 'skos:exactMatch'])} {kind()}",
            f"{link()} rdfs:subPropertyOf {dice.choice([':p', ':q', 'kg:writesTo'])}",
            f"{node()} {dice.choice(['kg:readsFrom', 'kg:writesTo', 'prov:specializationOf'])} {node()}",
        ]
    )


def seen(store):
    facts = map(statement_in, store.view().quads(None))
    return {fact for fact in facts if fact[0].value.startswith("urn:x:") and fact[1] != KG.outranked}


def naive_closure(stated, rejected, own_rules):
    rules = [path.read_text() for path in (Path(kg.infer.__file__).parent / "rules").glob("*.rq")] + own_rules
    rules += [
        "CONSTRUCT { ?o kg:pairwise kg:upstream } { ?o kg:readsFrom [] ; kg:writesTo [] }",
        "CONSTRUCT { ?o kg:pairwise kg:coParent } { ?o kg:readsFrom ?a, ?b FILTER (?a != ?b) }",
    ]
    graph, facts, new = pyoxigraph.Store(), set(), set(stated)
    graph.extend(Quad(*triple) for triple in ontology().triples)
    while new:
        facts |= new
        graph.extend(Quad(*fact) for fact in new)
        found = {tuple(t) for rule in rules for t in graph.query(rule, prefixes=PREFIXES | {"": "urn:x:"})}
        new = {fact for fact in found - facts - rejected if fact[0].value.startswith("urn:x:")}
    return facts


@pytest.mark.parametrize(("seed", "steps", "own_rules"), [(1, 40, []), (2, 40, []), (3, 40, []), (4, 15, OWN_RULES)])
@pytest.mark.thorough
def test_derived_facts_equal_those_of_a_rebuild(lake, seed, steps, own_rules, with_steps):
    with_steps(lambda usual: [step for step in usual if step[0] in ("rejections", "pairwise", "rules")])
    dice, claims, rejected, derived = random.Random(seed), [], {}, 0
    for number, text in enumerate(own_rules):
        lake.rule(number, text)
    lake.store.writer.catch_up()
    for _ in range(steps):
        stated = {claim.statement for claim in claims}
        inferred = sorted(seen(lake.store) - stated, key=str)
        derived = max(derived, len(inferred))
        gone = dice.sample(claims, min(len(claims), dice.choice([0, 1, 2, 4]) + (len(claims) > 14)))
        facts = [lake.read(some_fact(dice))[0] for _ in range(dice.randrange(6))]
        if inferred and dice.random() < 0.5 and (fact := dice.choice(inferred))[1] != KG.pairwise:
            facts.append(dice.choice([fact, rejection_of(fact)]))
            rejected[rejection_of(fact)] = fact
        made = [Claim(dice.choice([Origin.PUSHED, Origin.EXTRACTED]), fact) for fact in facts]
        lake.commit(Change(add=made, remove=gone))
        claims = list(dict.fromkeys([claim for claim in claims if claim not in gone] + made))
        stated = {claim.statement for claim in claims}
        refused = {rejected[fact] for fact in stated if fact in rejected}
        assert seen(lake.store) == naive_closure(stated, refused, own_rules)
    kept = seen(lake.store)
    lake.store.writer.rebuild()
    assert seen(lake.store) == kept and derived > 5
    lake.commit(Change(remove=claims))
    assert not seen(lake.store)
