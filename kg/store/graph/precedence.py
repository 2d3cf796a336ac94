"""Turns claims into quads, so that a triple lies in one graph only and readers see the value of the highest origin.

For example, if a person corrects a column's type, later crawls keep the correction. The crawler's value is kept as a
`kg:outranked` literal, and comes back when the correction is withdrawn. A rule's conclusion is never kept so: it gives
way to any other claim of the same statement, and the rules derive it again when that goes.

A node's links to Facets with the same key compete in the same way, except that a rule's Facet stands beside the rest.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from itertools import chain, groupby, repeat

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource, as_stored, canonical, exists
from kg.model.change import Change, Claim, Edit, Origin
from kg.model.delta import Delta
from kg.model.graphs import claim_in, origin_in, outranked
from kg.rdf.ontology import ontology
from kg.rdf.terms import Row, Statement, rows_of, statement_in
from kg.rdf.vocabulary import DCT, KG, RDFS, SCHEMA
from kg.store.graph.read_cache import CachedSource, Properties

GraphFor = Callable[[Origin, Statement], NamedNode]
_Claims = dict[Origin, list[Statement]]
"""What each origin claims of one subject."""

_NOTHING: _Claims = {}
_RANK = {origin: rank for rank, origin in enumerate(Origin)}


@cache
def single_valued() -> frozenset[NamedNode]:
    """Return the properties that have one value. Text properties among them have one for each language."""
    texts = {RDFS.label, DCT.title, DCT.description, SCHEMA.name, SCHEMA.description}
    return ontology().functional | texts | {DCT.modified}


@cache
def _contested() -> frozenset[NamedNode]:
    """Return the properties of which one value may outrank another."""
    return single_valued() | {KG.facet}


def slot_of(statement: Statement) -> tuple[NamedNode, str | None] | None:
    """Return the slot that a single value fills. Statements about one subject with the same slot replace each other."""
    _, predicate, value = statement
    if predicate not in single_valued():
        return None
    return predicate, value.language if isinstance(value, Literal) else None


def resolve(source: QuadSource, change: Change, graph_for: GraphFor) -> tuple[list[Row], list[Quad], Delta]:
    """Return what to insert and delete for a Change's claims and quads, and what that changes for readers."""
    uncontested: _Claims = {}
    edit, delta = Edit(), Delta()
    additions, removals = _by_subject(change.add), _by_subject(change.remove)
    held_of = source.values if isinstance(source, CachedSource) else lambda _: None

    @cache
    def new_keys() -> dict[NamedNode, str]:
        return {facet: key.value for _, (facet, predicate, key) in change.add if predicate == KG.key}

    def slot(claim: Claim) -> Hashable:
        _, predicate, value = claim.statement
        if predicate == KG.facet and isinstance(value, NamedNode):
            stored = (statement_in(quad)[2].value for quad in source.match(value, KG.key, None))
            return predicate, new_keys().get(value) or min(stored, default=value)
        return slot_of(claim.statement) or (predicate, value)

    for subject in additions | removals:
        add, remove, held = additions.get(subject, _NOTHING), removals.get(subject, _NOTHING), held_of(subject)
        is_new = not (exists(source, subject) if held is None else held)
        if not add and held and (gone := _uncontested_removals(source, subject, _canonical(remove))) is not None:
            edit.delete += gone.values()
            delta.removed += gone
        elif len(add) > 1 or not (is_new or (not remove and _is_vacant(source, held, *add.values()))):
            _resolve_conflicts(source, graph_for, slot, subject, _canonical(add), _canonical(remove), edit, delta)
        elif add:
            [(origin, made)] = add.items()
            if not is_new:
                made = list(dict.fromkeys([(subject, predicate, canonical(value)) for _, predicate, value in made]))
            uncontested.setdefault(origin, []).extend(made)
    rows: list[Row] = []
    for origin, made in uncontested.items():
        rows += map(operator.add, made, zip(map(graph_for, repeat(origin), made)))
        delta.added += made
    if change.add_quads or change.remove_quads:
        _edit_named_graphs(source, change, edit, delta)
    return rows + rows_of(edit.insert), edit.delete, delta


def _by_subject(claims: list[Claim]) -> dict[NamedNode, _Claims]:
    """Group claims. Those about one subject mostly come in a row, and are then taken at once."""
    groups: dict[NamedNode, _Claims] = {}
    for origin, of_origin in groupby(claims, operator.itemgetter(0)):
        for subject, statements in groupby(map(operator.itemgetter(1), of_origin), operator.itemgetter(0)):
            if (known := groups.get(subject)) is None:
                groups[subject] = {origin: list(statements)}
            else:
                known.setdefault(origin, []).extend(statements)
    return groups


def _uncontested_removals(source: QuadSource, subject: NamedNode, claims: set[Claim]) -> dict[Statement, Quad] | None:
    """Find the quads of some claims about one subject, or `None` if another claim may take the place of one."""
    predicates, gone = {claim.statement[1] for claim in claims}, dict[Statement, Quad]()
    if KG.facet in predicates or exists(source, subject, KG.outranked):
        return None
    statements = {claim.statement for claim in claims}
    for quad in chain.from_iterable(source.match(subject, predicate) for predicate in predicates):
        if claim := claim_in(quad):
            if claim in claims and claim.statement not in gone:
                gone[claim.statement] = quad
            elif claim.statement in statements or claim.statement[1] in _contested():
                return None
    return gone


def _is_vacant(source: QuadSource, held: Properties | None, statements: list[Statement]) -> bool:
    """Tell whether none of some statements about one subject meets a stored claim, visible or outranked."""
    subject, single = statements[0][0], _contested()
    if held and KG.outranked not in held:
        for _, predicate, value in statements:
            if predicate in held and (predicate in single or canonical(value) in held[predicate]):
                break
        else:
            return True
    patterns = {(KG.outranked, None), *((p, None if p in single else value) for _, p, value in statements)}
    return not any(exists(source, subject, *pattern) for pattern in patterns)


def _edit_named_graphs(source: QuadSource, change: Change, edit: Edit, delta: Delta) -> None:
    added, leaving = set(map(as_stored, change.add_quads)), set(edit.delete)
    for quad in added:
        statement = statement_in(quad)
        competing = list(source.match(*statement[:2], None if (slot := slot_of(statement)) else statement[2]))
        if quad not in competing:
            edit.insert.append(quad)
            delta.added.append(statement)
            for other in competing:
                if (
                    origin_in(other) == Origin.INFERRED
                    and slot_of(statement_in(other)) == slot
                    and other not in leaving
                ):
                    leaving.add(other)
                    edit.delete.append(other)
                    delta.removed += [statement_in(other)] * (other.object != quad.object)
    removed = set(map(as_stored, change.remove_quads)) - added
    kept = set(delta.added) if removed else set()
    for subject in {quad.subject for quad in removed}:
        exists(source, subject)  # one read of it serves all that this commit asks
    for statement in set(map(statement_in, removed)):
        stored = list(source.match(*statement))
        edit.delete += (delete := [quad for quad in stored if quad in removed])
        if delete and statement not in kept:
            (delta.removed if len(delete) == len(stored) else delta.restated).append(statement)


def _resolve_conflicts(
    source: QuadSource,
    graph_for: GraphFor,
    slot: Callable[[Claim], Hashable],
    subject: NamedNode,
    made: set[Claim],
    withdrawn: set[Claim],
    edit: Edit,
    delta: Delta,
) -> None:
    slots: dict[Hashable, list[Claim]] = {slot(claim): [] for claim in made | withdrawn}
    # Only the slots at stake are read, so that a node with a million links costs no more than any other.
    patterns = {(p, None if p in _contested() else value) for _, (_, p, value) in made | withdrawn}
    # All Facets are compared again, since one of them may have been given another key.
    has_facets = (KG.facet, None) in patterns
    stored = {
        quad: claim
        for predicate, value in (*patterns, (KG.outranked, None))
        for quad in source.match(subject, predicate, value)
        if (claim := claim_in(quad)) and ((has_facets and claim.statement[1] == KG.facet) or slot(claim) in slots)
    }
    for claim in (set(stored.values()) - withdrawn) | made:
        slots.setdefault(slot(claim), []).append(claim)
    wanted = {quad for competing in slots.values() for quad in _quads(graph_for, competing)}
    edit.insert += wanted.difference(stored)
    edit.delete += stored.keys() - wanted
    before, after = _visible(stored), _visible(wanted)
    delta.added += after.keys() - before.keys()
    delta.removed += before.keys() - after.keys()
    delta.restated += [statement for statement, origin in after.items() if before.get(statement, origin) != origin]


def _canonical(claims: _Claims) -> set[Claim]:
    return {Claim(origin, (s, p, canonical(value))) for origin, some in claims.items() for s, p, value in some}


def _quads(graph_for: GraphFor, competing: list[Claim]) -> Iterator[Quad]:
    if len(competing) > 1:
        held = {claim.statement for claim in competing if claim.origin != Origin.INFERRED}
        competing = [claim for claim in competing if claim.origin != Origin.INFERRED or claim.statement not in held]
    best = min((_RANK[claim.origin] for claim in competing), default=0)
    for claim in competing:
        if _RANK[claim.origin] == best or (claim.origin, claim.statement[1]) == (Origin.INFERRED, KG.facet):
            yield Quad(*claim.statement, graph_for(*claim))
        elif claim.origin != Origin.INFERRED:
            yield Quad(*outranked(claim), graph_for(*claim))


def _visible(quads: Iterable[Quad]) -> dict[Statement, Origin | None]:
    return {statement_in(quad): origin_in(quad) for quad in quads if quad.predicate != KG.outranked}
