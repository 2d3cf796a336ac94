"""Works out the statements that a commit would add and remove, with what their classes and properties imply.

Validation must know those before the rules have run.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import canonical
from kg.index.paths import PathIndex
from kg.infer.measures.compliance import predict_facets
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.graphs import is_stated
from kg.rdf.terms import Statement, statement_in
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
    added, removed = _as_parsed(listed := stated_in(change), delta.added), dict.fromkeys(delta.removed)
    stated = set(listed)
    after = GraphView(tx.view, view.caller, view.graphs)
    if view.graphs is not None:
        # A withdrawal can bring back a value that it had outranked, in a graph which the caller may only write.
        added = {statement: None for statement in added if statement in stated or after.has(*statement)}
    implied = _Implications(after)
    added |= {fact: None for statement in added for fact in implied.following(statement)}

    def stays(statement: Statement) -> bool:
        if statement in removed or not view.has(*statement):
            return False
        return statement in stated or any(map(is_stated, view.quads(*statement)))

    before = _Implications(view)
    affected = {fact for statement in removed for fact in (statement, *before.following(statement))}
    gone = [fact for fact in affected if not any(map(stays, before.grounds(fact)))]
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


class _Implications:
    """Follows subclasses, subproperties and inverses, of the ontology and of users alike, as the rules will."""

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._walked: dict[tuple[NamedNode, NamedNode, bool], list[Directed]] = {}

    def following(self, statement: Statement) -> Iterator[Statement]:
        """Yield the other statements that this one implies."""
        subject, predicate, value = statement
        if predicate != RDF.type:
            yield from self._by_properties(statement, up=True)
        elif isinstance(value, NamedNode):
            yield from ((subject, predicate, kind) for kind, _ in self._walk(value, RDFS.subClassOf, up=True))

    def grounds(self, fact: Statement) -> Iterator[Statement]:
        """Yield a fact, and the statements that would imply it. A class may have thousands below it, a node few."""
        yield fact
        if fact[1] == RDF.type:
            typed = ((fact[0], RDF.type, kind) for kind in self._view.values(fact[0], RDF.type))
            yield from (each for each in typed if fact in self.following(each))
        else:
            yield from self._by_properties(fact, up=False)

    def _by_properties(self, statement: Statement, up: bool) -> Iterator[Statement]:
        subject, predicate, value = statement
        for other, swapped in self._walk(predicate, RDFS.subPropertyOf, up):
            if not swapped:
                yield subject, other, value
            elif isinstance(value, NamedNode):
                yield value, other, subject

    def _walk(self, term: NamedNode, link: NamedNode, up: bool) -> list[Directed]:
        if (found := self._walked.get((term, link, up))) is None:
            found = self._walked[term, link, up] = closure([(term, False)], partial(self._step, link, up))[1:]
        return found

    def _step(self, link: NamedNode, up: bool, at: Directed) -> Iterator[Directed]:
        view, (term, swapped) = self._view, at
        yield from ((other, swapped) for other in (view.nodes(term, link) if up else view.subjects(link, term)))
        if link == RDFS.subPropertyOf:
            inverses = (*view.nodes(term, OWL.inverseOf), *view.subjects(OWL.inverseOf, term))
            yield from ((other, not swapped) for other in inverses)
