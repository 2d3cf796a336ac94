"""The statements that a commit would add and remove, once inference has aligned them."""

from functools import cache
from typing import NamedTuple, cast

from pyoxigraph import Literal, NamedNode

from kg.infer.alignment import related
from kg.infer.measures.compliance import foresee
from kg.model.change import Change, Delta, Origin
from kg.rdf.terms import Statement, canonical
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.resolver import origin_of
from kg.store.graph.precedence import Edit, statement_in
from kg.store.graph.view import GraphView
from kg.validate.graph import Fact


class Outcome(NamedTuple):
    added: list[Fact]
    removed: list[Fact]


def stated_in(change: Change) -> list[Statement]:
    return [claim.statement for claim in change.add] + [statement_in(quad) for quad in change.add_quads]


def outcome_of(view: GraphView, change: Change, edit: Edit) -> Outcome:
    added, removed = _as_parsed(stated_in(change), edit.delta.added), dict.fromkeys(edit.delta.removed)
    if view.graphs is not None:
        # A withdrawal can bring back a value that it had outranked, in a graph which the caller may only write.
        readable = set(view.graphs)
        known = {*stated_in(change), *(statement_in(quad) for quad in edit.insert if quad.graph_name in readable)}
        added = {statement: None for statement in added if statement in known}
    added |= {fact: None for statement in added for fact in related(statement, forward=True)}

    def is_stated(statement: Statement) -> bool:
        quads = () if statement in removed else view.quads(*statement)
        return any(origin_of(cast(NamedNode, quad.graph_name)) != Origin.INFERRED for quad in quads)

    doubted = {fact for statement in removed for fact in (statement, *related(statement, forward=True))}
    gone = [fact for fact in doubted if not any(map(is_stated, (fact, *related(fact, forward=False))))]
    return _with_facets_in_force(view, change, Delta(list(added), [fact for fact in gone if fact not in added]))


def _with_facets_in_force(view: GraphView, change: Change, delta: Delta) -> Outcome:
    follows = foresee(view, delta)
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
    return Outcome(list(dict.fromkeys(added)), [*delta.removed, *lapsed])


def _as_parsed(stated: list[Statement], added: list[Statement]) -> dict[Statement, None]:
    """Ranking has normalised some literals, which would pass "300"^^xsd:byte off as an integer."""
    found, stored_form = dict.fromkeys(added), cache(canonical)
    respelt = [
        (stored, statement)
        for statement in stated
        if isinstance(statement[2], Literal) and statement not in found
        if (stored := (statement[0], statement[1], stored_form(statement[2]))) in found
    ]
    also_stated = set(stated) if respelt else set()
    for stored, statement in respelt:
        if stored not in also_stated:
            found.pop(stored, None)
        found[statement] = None
    return found
