"""From quads that someone adds and removes to the Change that does it."""

from collections import defaultdict
from itertools import chain
from typing import cast

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from kg.backend.reading import exists
from kg.ingest.process.derivation import derive_steps
from kg.ingest.rdf.reserved import refuse_reserved, refuse_reserved_graph
from kg.ingest.rdf.spelling import normalize_iris
from kg.model.change import Change, Claim, DocumentChange, Event, Origin
from kg.model.errors import BadInput
from kg.model.graphs import origin_in
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.store.graph.change_events import METADATA_CHANGED
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView

GRAPH_CHANGED = "graph.changed"


def pushed_change(view: GraphView, add: list[Quad], remove: list[Quad], document: str = "") -> Change:
    """The default graph stands for the pushed graphs. A quad that is both removed and added stays.

    A new value of a single-valued property replaces the one pushed earlier. Removing what was only extracted or
    inferred does nothing. Tags, updates and the like count as one document with no name, which is never retracted.
    """
    add, remove = normalize_iris(add), normalize_iris(remove)
    (made, add_quads), (withdrawn, remove_quads) = _by_graph(add), _by_graph(remove)
    change = Change(add_quads=add_quads, remove_quads=remove_quads)
    changed: dict[NamedNode, None] = {}
    for subject in made | withdrawn:
        fresh, gone = _difference(view, subject, made.get(subject, []), withdrawn.get(subject, []))
        change.add += [Claim(Origin.PUSHED, statement) for statement in fresh]
        change.remove += [Claim(Origin.PUSHED, statement) for statement in gone]
        if fresh or gone:
            changed[iris.owner_of(subject)] = None
    change.events += [Event(METADATA_CHANGED, entity) for entity in changed]
    change.events += [Event(GRAPH_CHANGED, graph) for graph in _changed_graphs(view, add_quads, remove_quads)]
    if add or remove:
        replaced = [Quad(*claim.statement) for claim in change.remove]
        change.document = DocumentChange(view.caller.document(document), add, removed=replaced, deleted=remove)
    derive_steps(view, change, chain(*made.values(), (claim.statement for claim in change.remove)))
    return change


def pushed_statements(
    view: GraphView, subject: NamedNode, predicate: NamedNode | None = None, value: NamedNode | Literal | None = None
) -> list[Statement]:
    """What the pushed graphs hold, with literals as the store spells them."""
    quads = view.quads(subject, predicate, value)
    return [statement_in(quad) for quad in quads if origin_in(quad) == Origin.PUSHED]


def _by_graph(quads: list[Quad]) -> tuple[dict[NamedNode, list[Statement]], list[Quad]]:
    """The default graph's statements by subject, and the quads of named graphs."""
    default, named, graphs = defaultdict(list), [], set()
    for quad in dict.fromkeys(quads):
        statement, graph = statement_in(quad), quad.graph_name
        if type(statement[0]) is not NamedNode or type(statement[2]) not in (NamedNode, Literal):
            raise BadInput(f"the catalog holds no blank nodes or triple terms: {quad}", "Name the node by its IRI.")
        refuse_reserved(statement)
        if isinstance(graph, DefaultGraph):
            default[statement[0]].append(statement)
        else:
            named.append(quad)
            graphs.add(cast(NamedNode, graph))
    for graph in graphs:
        refuse_reserved_graph(graph)
    return default, named


def _difference(
    view: GraphView, subject: NamedNode, made: list[Statement], withdrawn: list[Statement]
) -> tuple[list[Statement], set[Statement]]:
    """The statements about one subject that are new, and the stored ones that go."""
    if not view.has(subject):
        return made, set()
    held = {statement: pushed_statements(view, *statement) for statement in made}
    slots = {slot for statement in made if (slot := slot_of(statement))}
    gone = {stored for statement in withdrawn for stored in pushed_statements(view, *statement)}
    for predicate in {predicate for predicate, _ in slots}:
        gone.update(stored for stored in pushed_statements(view, subject, predicate) if slot_of(stored) in slots)
    return [statement for statement in made if not held[statement]], gone.difference(*held.values())


def _changed_graphs(view: GraphView, add: list[Quad], remove: list[Quad]) -> set[NamedNode]:
    changed = set()
    for quads, was_stored in ((add, False), (set(remove).difference(add) if remove else (), True)):
        for quad in quads:
            if quad.graph_name not in changed and exists(view, *quad) == was_stored:
                changed.add(cast(NamedNode, quad.graph_name))
    return changed
