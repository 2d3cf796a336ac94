"""Rewrites the statements of some nodes for their new location, with no inference and no events."""

from collections.abc import Callable, Iterable
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.admin.moving.survey import RELATIONSHIP
from kg.backend.reading import QuadSource, exists
from kg.model.change import DERIVED, Change, Claim, Origin
from kg.model.graphs import SYSTEM, claim_in, is_users
from kg.rdf import ids, iris
from kg.rdf.locations import holds, name_of, relative_path
from kg.rdf.moves import Move, Rename, renamed_quad
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS
from kg.store.catalogs.resolver import Anchor, CatalogResolver, anchor_quad, stored_anchor
from kg.store.graph.note_history import history_key, history_of
from kg.store.graph.precedence import slot_of
from kg.store.graph.records import read_record, report_times_key
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView

_ENDS = [NamedNode(RDF.IRI + name) for name in ("subject", "predicate", "object")]


def renamer(source: QuadSource, move: Move) -> Rename:
    """Return what renames any IRI. That of a relationship is a hash of its ends, which must still be stored."""

    def rename(iri: str) -> str:
        if not iri.startswith(RELATIONSHIP):
            return move.iri(iri)
        node, mark, fragment = iri.partition("#")
        ends = [quad.object for link in _ENDS for quad in source.match(NamedNode(node), link)]
        link = [NamedNode(move.iri(end.value)) for end in ends if isinstance(end, NamedNode)]
        return ids.statement_node((link[0], link[1], link[2])).value + mark + fragment if len(link) == 3 else iri

    return rename


def rewrite(
    tx: Transaction,
    quads: Iterable[Quad],
    rename: Rename,
    revise: Callable[[Claim, Claim], Claim | None] = lambda _, new: new,
) -> None:
    """Rename stored quads. Each stays in its graph, so that nobody comes to read it who could not before.

    `revise` is given each claim and its renamed form, and returns what to claim instead, if anything.
    """
    change, graphs = Change(), dict[Claim, NamedNode]()
    for quad in quads:
        name = cast(NamedNode, quad.graph_name)
        if claim := claim_in(quad):
            new = revise(claim, Claim(claim.origin, statement_in(renamed_quad(Quad(*claim.statement), rename))))
            if new != claim:
                change.remove.append(claim)
                if new and not _is_loop(claim, new):
                    graphs[new] = name
        elif (name != SYSTEM or quad.predicate == KG.subject) and (moved := renamed_quad(quad, rename)) != quad:
            (change.remove_quads if is_users(name) else change.edit.delete).append(quad)
            (change.add_quads if is_users(name) else change.edit.insert).append(moved)
    leaving, resolver = set(change.remove), CatalogResolver(tx.stored)
    change.add = [claim for claim in graphs if not _is_taken(tx.view, claim, leaving)]

    def graph_for(origin: Origin, statement: Statement) -> NamedNode:
        return graphs.get(Claim(origin, statement)) or resolver.graph_for(origin, statement)

    tx.apply(change, graph_for)


def carry(tx: Transaction, nodes: list[NamedNode], move: Move, base_of: Callable[[str], str]) -> None:
    """Move what is said of some nodes, and the store's records of them. `base_of` gives a location's crawled root."""
    rename, view = renamer(tx.stored, move), GraphView(tx.stored)

    def revise(old: Claim, new: Claim) -> Claim | None:
        subject, predicate, value = new.statement
        was = old.statement[0]
        # The title that rules took from the label changes with it, unless a person gave that label.
        is_title = old.origin == Origin.INFERRED and predicate == DCT.title and was.value == move.old
        if is_title and value.value == name_of(move.old) and not view.claimed(Origin.PUSHED, was, RDFS.label):
            return Claim(new.origin, (subject, predicate, Literal(name_of(move.new))))
        if new.origin != Origin.EXTRACTED or not holds(move.old, iris.location_of(was)):
            return new
        if predicate == KG.path:
            location, names = iris.fragment_of(subject)
            value = Literal("#".join([relative_path(base_of(location), location), *(name for _, name in names)]))
        elif predicate == RDFS.label and was.value == move.old and value.value == name_of(move.old):
            value = Literal(name_of(move.new))
        elif predicate == KG.storage:
            value = Literal(move.new.partition(":")[0])
        elif predicate == KG.snapshot and not exists(tx.stored, was, KG.checksum):
            return None  # a copy may get another ETag, so only its size can tell that it is the same
        return Claim(new.origin, (subject, predicate, value))

    rewrite(tx, [quad for node in nodes for quad in tx.stored.match(node)], rename, revise)
    change = Change()
    for node in {iris.owner_of(node) for node in nodes}:
        if (new := NamedNode(rename(node.value))) == node:
            continue
        if times := read_record(tx.stored, report_times_key(node), dict[str, float]):
            later = read_record(tx.stored, report_times_key(new), dict[str, float]) or {}
            change.records |= {report_times_key(node): None, report_times_key(new): times | later}
        if entries := history_of(tx.stored, node):
            change.records |= {history_key(node): None, history_key(new): history_of(tx.stored, new) + entries}
        if anchor := stored_anchor(tx.stored, node):
            change.edit.delete.append(anchor_quad(node, anchor))
            if not stored_anchor(tx.stored, new):
                change.edit.insert.append(anchor_quad(new, Anchor(move.iri(anchor.place), anchor.firm)))
    tx.apply(change)


def _is_loop(old: Claim, new: Claim) -> bool:
    """Tell whether a link was inferred between two Datasets that are now one."""

    def count(claim: Claim) -> int:
        nodes = [node for node in claim.statement[::2] if isinstance(node, NamedNode)]
        return len({iris.location_of(node) for node in (*nodes, *filter(None, map(iris.link_target, nodes)))})

    return new.origin in DERIVED and count(new) < count(old)


def _is_taken(view: GraphView, claim: Claim, leaving: set[Claim]) -> bool:
    """Tell whether its origin has given the new node another single value, which is the later word."""
    subject, predicate, _ = claim.statement
    if not ((slot := slot_of(claim.statement)) and view.has(subject)):
        return False
    competing = (
        each for each in view.claims(subject, predicate) if each.origin == claim.origin and each not in leaving
    )
    return any(slot_of(each.statement) == slot for each in competing)
