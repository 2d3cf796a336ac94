"""Works out the statements that a commit would add and remove, with what the ontology's alignments imply.

Validation must know those before the rules have run.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import canonical
from kg.index.paths import PathIndex
from kg.infer.measures.compliance import predict_facets
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.graphs import is_stated
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, Term, statement_in
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView
from kg.validate.graph import Fact
from kg.values.closure import closure

Directed = tuple[NamedNode, bool]
"""A class or a property, and whether subject and object swap places."""


class Effect(NamedTuple):
    added: list[Fact]
    removed: list[Fact]


def stated_in(change: Change) -> list[Statement]:
    return [claim.statement for claim in change.add] + [statement_in(quad) for quad in change.add_quads]


def effect_of(view: GraphView, change: Change, tx: Transaction, paths: PathIndex) -> Effect:
    delta = tx.changes_since()
    added, removed = _as_parsed(stated_in(change), delta.added), dict.fromkeys(delta.removed)
    if view.graphs is not None:
        # A withdrawal can bring back a value that it had outranked, in a graph which the caller may only write.
        stated, after = set(stated_in(change)), GraphView(tx.view, view.caller, view.graphs)
        added = {statement: None for statement in added if statement in stated or after.has(*statement)}
    added |= {fact: None for statement in added for fact in related(statement, forward=True)}

    def stays(statement: Statement) -> bool:
        return statement not in removed and view.has(*statement) and any(map(is_stated, view.quads(*statement)))

    @cache
    def above(kind: Term) -> list[NamedNode]:
        """List a class with its superclasses, those of users' own hierarchies too."""
        return closure([kind], lambda each: view.nodes(each, RDFS.subClassOf)) if isinstance(kind, NamedNode) else []

    def grounds(fact: Statement) -> Iterator[Statement]:
        node, predicate, value = fact
        if predicate == RDF.type:
            yield from ((node, predicate, kind) for kind in view.values(node, predicate) if value in above(kind))
        yield from (fact, *related(fact, forward=False))

    affected = {fact for statement in removed for fact in (statement, *related(statement, forward=True))}
    affected.update((node, link, wider) for node, link, kind in removed if link == RDF.type for wider in above(kind))
    gone = [fact for fact in affected if not any(map(stays, grounds(fact)))]
    return _with_facets_in_force(view, change, Delta(list(added), [fact for fact in gone if fact not in added]), paths)


def _with_facets_in_force(view: GraphView, change: Change, delta: Delta, paths: PathIndex) -> Effect:
    follows = predict_facets(view, delta, paths)
    added = [*delta.added, *(claim.statement for claim in follows.add)]
    if follows.add:
        # A run that merely names a Dataset does not register it, so no Catalog's requirement refuses the run.
        named = {value for _, predicate, value in added if predicate in (KG.input, KG.output)}
        named -= {
            claim.statement[0]
            for claim in change.add
            if claim.origin == Origin.PUSHED and claim.statement[1] == RDF.type
        }
        added = [fact for fact in added if fact[1] != KG.catalog or fact[0] not in named]
    lapsed = {claim.statement for claim in follows.remove}.difference(added)
    return Effect(list(dict.fromkeys(added)), [*delta.removed, *lapsed])


def _as_parsed(stated: list[Statement], added: list[Statement]) -> dict[Statement, None]:
    """Restore literals as they were written. Normalised by precedence, "300"^^xsd:byte would pass as an integer."""
    found, stored_form = dict.fromkeys(added), cache(canonical)
    normalized = [
        (stored, statement)
        for statement in stated
        if isinstance(statement[2], Literal) and statement not in found
        if (stored := (statement[0], statement[1], stored_form(statement[2]))) in found
    ]
    also_stated = set(stated) if normalized else set()
    for stored, statement in normalized:
        if stored not in also_stated:
            found.pop(stored, None)
        found[statement] = None
    return found


def related(statement: Statement, forward: bool) -> Iterator[Statement]:
    """Yield the statements that this one implies, or that would imply it."""
    subject, predicate, value = statement
    if predicate == RDF.type:
        if isinstance(value, NamedNode):
            yield from ((subject, predicate, kind) for kind, _ in _table(RDFS.subClassOf, forward).get(value, ()))
        return
    for other, swapped in _table(RDFS.subPropertyOf, forward).get(predicate, ()):
        if not swapped:
            yield subject, other, value
        elif isinstance(value, NamedNode):
            yield value, other, subject


@cache
def _table(narrower: NamedNode, forward: bool) -> dict[NamedNode, set[Directed]]:
    """Map each class or property to those that it implies, or that imply it, through any number of alignments."""
    steps: dict[NamedNode, set[Directed]] = defaultdict(set)
    for term, parents in ontology().links(narrower).items():
        steps[term] |= {(parent, False) for parent in parents}
    if narrower == RDFS.subPropertyOf:
        for term, inverses in ontology().links(OWL.inverseOf).items():
            for inverse in inverses:
                steps[term].add((inverse, True))
                steps[inverse].add((term, True))

    def step(at: Directed) -> Iterator[Directed]:
        return ((other, at[1] != swaps) for other, swaps in steps[at[0]])

    table = defaultdict(set)
    for term in list(steps):
        for other, swapped in closure([(term, False)], step)[1:]:
            table[term if forward else other].add((other if forward else term, swapped))
    return dict(table)
