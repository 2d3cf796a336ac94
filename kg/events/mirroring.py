"""Tells a mirror which graphs it is to hold, and what has changed in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from kg.api.mirrors import GraphEdit, MirrorChanges, MirrorScope
from kg.backend.reading import QuadSource, exists
from kg.model.caller import Caller
from kg.model.graphs import SYSTEM
from kg.store.catalogs.definitions import definitions
from kg.store.graph.view import GraphView, ReadableGraphsCache
from kg.store.state.change_log import LITERAL, REMOVED, ChangeLog

Node = NamedNode | BlankNode
_PAGE = 20_000
"""A page ends with the write that brings it to so many places."""
_BLANK = "urn:kg:blank:"
"""Names the ontology's blank nodes, since one request cannot refer to the blank nodes of another."""


def scope_of(views: ReadableGraphsCache, caller: Caller, catalogs: Sequence[str], store: str) -> MirrorScope:
    """List what the caller may read; or, given Catalogs, what a reader of only those of them may."""
    defined = definitions(views.view()) if catalogs else {}
    readable = {name for name in catalogs if name in defined and (caller.admin or name in caller.reads)}
    view = views.view(Caller(caller.name, reads=frozenset(readable)) if catalogs else caller)
    graphs = sorted(name.value for name in view.graph_names() if name != SYSTEM)
    return MirrorScope(store=store, graphs=graphs, unreadable=sorted(set(catalogs) - readable))


def triples_of(view: GraphView, graph: NamedNode) -> Iterator[Triple]:
    return map(_triple, () if graph == SYSTEM else view.match(None, None, None, graph))


def changes_after(view: GraphView, log: ChangeLog, scope: MirrorScope, after: int | None) -> MirrorChanges:
    """Return what the graph now holds wherever the next writes changed it. Hold the write lock meanwhile."""
    last = log.last
    if after is None:
        return MirrorChanges(scope=scope, cursor=log.cursor(last), edits=None)
    graphs, read = {f"<{name}>" for name in scope.graphs}, 0
    lost: dict[str, bool] = {}
    while after < last and read < _PAGE:
        after += 1
        for line in log.places(after):
            sign, place = line.split(" ", 1)
            read += 1
            if place.partition(" ")[0] in graphs:
                lost[place] = lost.get(place, False) or sign == REMOVED
    edits: dict[str, GraphEdit] = defaultdict(GraphEdit)
    for place, has_lost in lost.items():
        graph, subject, predicate, value = place.split(" ")
        _amend(edits[graph[1:-1]], view, _node(graph), _node(subject), _node(predicate), value, has_lost)
    # Oxigraph renames the blank nodes that it is given, so those of the log cannot be looked up.
    for graph in {place.partition(" ")[0] for place in lost if " _:" in place}:
        held = (str(triple) for triple in triples_of(view, NamedNode(graph[1:-1])))
        edits[graph[1:-1]].inserted += (triple for triple in held if _BLANK in triple)
    return MirrorChanges(scope=scope, cursor=log.cursor(after), edits=dict(edits), remaining=last - after)


def _amend(
    edit: GraphEdit, source: QuadSource, graph: Node, subject: Node, predicate: Node, value: str, has_lost: bool
) -> None:
    pair = f"{_named(subject)} {predicate}"
    if value != LITERAL:
        is_held = exists(source, subject, predicate, _node(value), graph)
        (edit.inserted if is_held else edit.deleted).append(f"{pair} {_named(_node(value))}")
        return
    # Literals go by their place, since a triplestore may hold them in another spelling, which a delete would miss.
    if has_lost:
        edit.cleared.append(pair)
    held = source.match(subject, predicate, None, graph)
    edit.inserted += (str(_triple(quad)) for quad in held if isinstance(quad.object, Literal))


def _node(written: str) -> Node:
    return BlankNode(written[2:]) if written.startswith("_:") else NamedNode(written[1:-1])


def _named(term: Any) -> Any:
    return NamedNode(_BLANK + term.value) if isinstance(term, BlankNode) else term


def _triple(quad: Quad) -> Triple:
    return Triple(_named(quad.subject), quad.predicate, _named(quad.object))
