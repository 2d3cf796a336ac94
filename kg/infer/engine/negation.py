"""Writes the shape that finds what a refused NOT EXISTS was looking for."""

from itertools import pairwise

from pyoxigraph import Literal, NamedNode

from kg.infer.engine.clauses import Atom, Condition, Slot
from kg.model.notation import written
from kg.rdf.vocabulary import KG, PREFIXES


def shape_requiring(absent: list[Condition], kind: Slot | None) -> str:
    """Return Turtle, on one line, that warns of each `kind` without a path. For any other pattern it is an example."""
    hops = [each for each in absent if isinstance(each, Atom) and isinstance(each.predicate, NamedNode)]
    if not hops or hops != absent or any(first.value != second.subject for first, second in pairwise(hops)):
        hops, kind = [Atom("dataset", KG.owner, "owner")], None
    links, value = [hop.predicate for hop in hops if isinstance(hop.predicate, NamedNode)], hops[-1].value
    path = str(links[0]) if len(links) == 1 else f"( {' '.join(map(str, links))} )"
    lacking = "/".join(map(written, links)) + ("" if isinstance(value, str) else f" {written(value)}")
    constraint = "sh:minCount 1" if isinstance(value, str) else f"sh:hasValue {value}"
    return (
        f"@prefix sh: <{PREFIXES['sh']}> . <#shape> a sh:NodeShape ; sh:targetClass {kind or KG.Dataset} ; "
        f"sh:property [ sh:path {path} ; {constraint} ; sh:severity sh:Warning ; "
        f"sh:message {Literal(f'has no {lacking}')} ] ."
    )
