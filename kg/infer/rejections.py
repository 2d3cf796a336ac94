"""Keeps out the inferred facts that a person has rejected.

A rejection is a pushed fact, `SUBJECT kg:rejected "PREDICATE OBJECT"`. Making or lifting one puts that fact in a Delta,
where `reconsidered` finds it; a measure then looks at its subject afresh.
"""

from collections.abc import Iterable
from dataclasses import replace

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kg.backend.literals import canonical
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

BINDING = frozenset((KG.catalog, KG.inheritsFrom, KG.facetInForce, KG.missingFacet))
"""These follow from a Catalog's definition, and to reject one would feign compliance."""


def rejection_of(statement: Statement) -> Statement:
    subject, predicate, value = statement
    return subject, KG.rejected, Literal(f"{predicate} {canonical(value)}")


def is_rejected(view: GraphView, statement: Statement) -> bool:
    return statement[1] not in BINDING and view.has(statement[0], KG.rejected) and view.has(*rejection_of(statement))


def reconsidered(delta: Delta) -> list[Statement]:
    """Return the statements that have just been rejected, or whose rejection has just been lifted."""
    return rejected_in(delta.changed_with(KG.rejected))


def rejected_in(facts: Iterable[Statement]) -> list[Statement]:
    """Return the statements that the rejections among some facts refuse."""
    found = (_read(subject, text.value) for subject, predicate, text in facts if predicate == KG.rejected)
    return [statement for statement in found if statement]


def withdraw_rejected(_view: GraphView, delta: Delta) -> Change:
    """Withdraw the measured facts that have just been rejected. The rules see to their own."""
    return Change(remove=[Claim(Origin.MEASURED, each) for each in rejected_in(delta.added_with(KG.rejected))])


def without_rejected(view: GraphView, change: Change) -> Change:
    """Return what may be stored of a step's Change."""
    if not change.add or not view.has(None, KG.rejected):
        return change
    wary = {subject for subject in {claim.statement[0] for claim in change.add} if view.has(subject, KG.rejected)}
    kept = [claim for claim in change.add if claim.statement[0] not in wary or not is_rejected(view, claim.statement)]
    return replace(change, add=kept)


def _read(subject: NamedNode, text: str) -> Statement | None:
    """Anyone may push a `kg:rejected` literal, so one that names no statement is passed over."""
    if "<<" in text.partition('"')[0] or "\n" in text or "\r" in text:
        return None
    try:
        quad = next(parse(f"{subject} {text} .", RdfFormat.N_TRIPLES))
    except SyntaxError:
        return None
    return None if isinstance(quad.object, BlankNode) or quad.predicate in BINDING else statement_in(quad)
