"""Pushing, replacing and retracting a named document."""

import hashlib
from collections import defaultdict
from typing import cast

from pyoxigraph import DefaultGraph, NamedNode, Quad

from kg.backend.literals import as_stored
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.ingest.rdf.spelling import normalize_iris
from kg.model.change import Change, DocumentChange
from kg.model.errors import NotFound
from kg.rdf.terms import statement_in
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView


def name_for(content: bytes) -> str:
    """The name of a document that was given none."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def into_graph(quads: list[Quad], graph: NamedNode | None) -> list[Quad]:
    return quads if graph is None else [Quad(q.subject, q.predicate, q.object, graph) for q in quads]


def retraction(view: GraphView, document: str, graph: NamedNode | None) -> Change:
    """Takes back what a document said; with a graph, only what it said there."""
    if not (earlier := _stated_by(view, document, graph)):
        remedy = "Give the file's location or the name as they were when it was pushed."
        raise NotFound(f"nothing that {document} said is stored{f' in {graph}' if graph else ''}", remedy)
    return _revise(view, document, earlier, [])


def replacement(view: GraphView, document: str, graph: NamedNode | None, quads: list[Quad]) -> Change:
    return _revise(view, document, _stated_by(view, document, graph), normalize_iris(quads))


def _stated_by(view: GraphView, document: str, graph: NamedNode | None) -> list[Quad]:
    stated = view.documents().of(document)
    return [quad for quad in stated if graph is None or quad.graph_name == graph]


def _revise(view: GraphView, document: str, earlier: list[Quad], quads: list[Quad]) -> Change:
    current = set(map(as_stored, quads))
    filled = {(quad.subject, slot_of(statement_in(quad))) for quad in quads if quad.graph_name == DefaultGraph()}
    dropped = defaultdict(list)
    for quad in earlier:
        if quad not in current:
            dropped[cast(NamedNode, quad.subject)].append(quad)
    remove, restore = [], []
    for subject, withdrawn in dropped.items():
        others = view.documents().by_others(document, subject)
        shared = {quad for stated in others for quad in stated}
        going = [quad for quad in withdrawn if quad not in shared]
        remove += going
        for quad in going if others else ():
            if (subject, slot_of(statement_in(quad))) not in filled:
                restore += _displaced_by(view, quad, others)
    change = pushed_change(view, quads + restore, remove)
    change.document = DocumentChange(view.caller.document(document), quads, removed=earlier)
    return change


def _displaced_by(view: GraphView, quad: Quad, others: list[list[Quad]]) -> list[Quad]:
    """The value that another document gave a single-valued property before this quad replaced it."""
    slot = slot_of(statement := statement_in(quad))
    if slot is None or quad.graph_name != DefaultGraph() or not pushed_statements(view, *statement):
        return []
    for stated in others:
        if competing := [q for q in stated if q.graph_name == DefaultGraph() and slot_of(statement_in(q)) == slot]:
            return competing
    return []
