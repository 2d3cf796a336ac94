"""Turns claims into quads, so that a triple lies in one graph only and the highest origin's value is the one seen.

A claim that loses is kept as a `kg:outranked` literal on its subject, and comes back when the winner is withdrawn.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.model.change import Change, Claim, Delta, Origin
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, Term, canonical
from kg.rdf.vocabulary import DCT, KG, RDFS
from kg.store.catalogs.resolver import SYSTEM, Homes, origin_of
from kg.store.graph.read_cache import QuadSource

_RANK = {origin: rank for rank, origin in enumerate(Origin)}


@dataclass
class Edit:
    """The quads of one transaction, and what they change for readers."""

    insert: list[Quad] = field(default_factory=list)
    delete: list[Quad] = field(default_factory=list)
    delta: Delta = field(default_factory=Delta)
    homes: Homes | None = None
    """Those that placed the quads, which know of anchors that are not stored yet."""


@cache
def single_valued() -> frozenset[NamedNode]:
    """Text properties among them have one value for each language."""
    return ontology().functional | {RDFS.label, DCT.title, DCT.description, DCT.modified}


def statement_in(quad: Quad) -> Statement:
    return cast(Statement, (quad.subject, quad.predicate, quad.object))


def claim_in(quad: Quad) -> Claim | None:
    """The claim that a stored quad makes, if it lies in a graph that is ranked."""
    origin = origin_of(cast(NamedNode, quad.graph_name))
    if origin is None:
        return None
    if quad.predicate == KG.outranked:
        said = cast(Literal, quad.object).value.partition(" ")[2]
        quad = next(parse(f"{quad.subject} {said} .", RdfFormat.N_TRIPLES))
    return Claim(origin, statement_in(quad))


def rank(database: QuadSource, change: Change, homes: Homes) -> Edit:
    """The Edit that makes a Change's claims and withdraws its removals."""
    edit = Edit(homes=homes)
    by_subject: dict[NamedNode, tuple[list[Claim], list[Claim]]] = defaultdict(lambda: ([], []))
    for claim in change.add:
        by_subject[claim.statement[0]][0].append(claim)
    for claim in change.remove:
        by_subject[claim.statement[0]][1].append(claim)
    for subject, (add, remove) in by_subject.items():
        is_new = next(database.quads_for_pattern(subject, None, None), None) is None
        if len({claim.origin for claim in add}) > 1 or not (is_new or (not remove and _is_vacant(database, add))):
            _contest(database, homes, subject, add, remove, edit)
        else:
            made = add if is_new else _canonical_claims(add)
            edit.insert += [Quad(*statement, homes.graph_for(origin, statement)) for origin, statement in made]
            edit.delta.added += [claim.statement for claim in made]
    _edit_named_graphs(database, change, edit)
    edit.insert += [Quad(*statement, SYSTEM) for statement in change.define]
    edit.delete += [Quad(*statement, SYSTEM) for statement in change.undefine]
    return edit


def _is_vacant(database: QuadSource, claims: list[Claim]) -> bool:
    """Whether the subject of some claims has no value yet, seen or outranked, for any of their properties."""
    subject, predicates = claims[0].statement[0], {KG.outranked, *(claim.statement[1] for claim in claims)}
    return all(next(database.quads_for_pattern(subject, each, None), None) is None for each in predicates)


def _edit_named_graphs(database: QuadSource, change: Change, edit: Edit) -> None:
    def as_stored(quads: list[Quad]) -> set[Quad]:
        return {Quad(q.subject, q.predicate, canonical(cast(Term, q.object)), q.graph_name) for q in quads}

    def copies_of(quad: Quad) -> set[Quad]:
        return set(database.quads_for_pattern(*statement_in(quad)))

    added = as_stored(change.add_quads)
    insert = [quad for quad in added if quad not in copies_of(quad)]
    delete = {quad for quad in as_stored(change.remove_quads) - added if quad in copies_of(quad)}
    edit.insert += insert
    edit.delete += delete
    edit.delta.added += map(statement_in, insert)
    copies = {statement_in(quad): copies_of(quad) for quad in delete}
    kept = set(edit.delta.added) if delete else set()
    edit.delta.removed += [each for each, quads in copies.items() if quads <= delete and each not in kept]


def _slot(statement: Statement) -> tuple[NamedNode, Hashable]:
    """Claims about one subject compete when their slots are equal."""
    _, predicate, value = statement
    if predicate in single_valued():
        return predicate, value.language if isinstance(value, Literal) else None
    return predicate, value


def _contest(
    database: QuadSource, homes: Homes, subject: NamedNode, add: list[Claim], remove: list[Claim], edit: Edit
) -> None:
    made, withdrawn = _canonical_claims(add), _canonical_claims(remove)
    slots: dict[Hashable, list[Claim]] = {_slot(claim.statement): [] for claim in made | withdrawn}
    # Only the slots at stake are read, so that a node with a million links costs no more than any other.
    patterns = {(p, None if p in single_valued() else value) for _, (_, p, value) in made | withdrawn}
    stored = {
        quad: claim
        for predicate, value in (*patterns, (KG.outranked, None))
        for quad in database.quads_for_pattern(subject, predicate, value)
        if (claim := claim_in(quad)) and _slot(claim.statement) in slots
    }
    for claim in (set(stored.values()) - withdrawn) | made:
        slots[_slot(claim.statement)].append(claim)
    wanted = {quad for claims in slots.values() for quad in _quads(homes, claims)}
    edit.insert += wanted.difference(stored)
    edit.delete += stored.keys() - wanted
    before, after = _visible(stored), _visible(wanted)
    edit.delta.added += after - before
    edit.delta.removed += before - after


def _canonical_claims(claims: list[Claim]) -> set[Claim]:
    return {Claim(origin, (subject, predicate, canonical(value))) for origin, (subject, predicate, value) in claims}


def _quads(homes: Homes, rivals: list[Claim]) -> Iterable[Quad]:
    best = min((_RANK[claim.origin] for claim in rivals), default=0)
    for origin, statement in rivals:
        subject, predicate, value = statement
        graph = homes.graph_for(origin, statement)
        if _RANK[origin] == best:
            yield Quad(subject, predicate, value, graph)
        else:
            yield Quad(subject, KG.outranked, Literal(f"{origin} {predicate} {value}"), graph)


def _visible(quads: Iterable[Quad]) -> set[Statement]:
    return {statement_in(quad) for quad in quads if quad.predicate != KG.outranked}
