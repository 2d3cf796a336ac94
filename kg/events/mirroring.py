"""Tells a mirror which graphs it is to hold, and what has changed in them."""

from collections import defaultdict
from collections.abc import Sequence

from pyoxigraph import Literal, NamedNode

from kg.api.mirrors import GraphEdit, MirrorChanges, MirrorScope
from kg.backend.reading import QuadSource, exists
from kg.model.caller import Caller
from kg.model.graphs import SYSTEM
from kg.store.catalogs.definitions import definitions
from kg.store.graph.view import GraphView, ReadableGraphsCache
from kg.store.state.change_log import LITERAL, REMOVED, ChangeLog

_PAGE = 20_000
"""A page ends with the write that brings it to so many places."""


def scope_of(views: ReadableGraphsCache, caller: Caller, catalogs: Sequence[str], store: str) -> MirrorScope:
    """List what the caller may read; or, given Catalogs, what a reader of only those of them may."""
    defined = definitions(views.view()) if catalogs else {}
    readable = {name for name in catalogs if name in defined and (caller.admin or name in caller.reads)}
    view = views.view(Caller(caller.name, reads=frozenset(readable)) if catalogs else caller)
    graphs = sorted(name.value for name in view.graph_names() if name != SYSTEM)
    return MirrorScope(store=store, graphs=graphs, unreadable=sorted(set(catalogs) - readable))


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
        _amend(edits[graph[1:-1]], view, _node(graph), f"{subject} {predicate}", value, has_lost)
    return MirrorChanges(scope=scope, cursor=log.cursor(after), edits=dict(edits), remaining=last - after)


def _amend(edit: GraphEdit, source: QuadSource, graph: NamedNode, pair: str, value: str, has_lost: bool) -> None:
    subject, predicate = map(_node, pair.split(" "))
    if value != LITERAL:
        (edit.inserted if exists(source, subject, predicate, _node(value), graph) else edit.deleted).append(
            f"{pair} {value}"
        )
        return
    # Literals go by their place, since a triplestore may hold them in another spelling, which a delete would miss.
    if has_lost:
        edit.cleared.append(pair)
    held = source.match(subject, predicate, None, graph)
    edit.inserted += (str(quad.triple) for quad in held if isinstance(quad.object, Literal))


def _node(written: str) -> NamedNode:
    return NamedNode(written[1:-1])
