"""Brings the text index level with the graph, and compares the two."""

from collections import defaultdict

from pyoxigraph import NamedNode

from kg.explore.search.documents import CLASSES, KINDS, SYNONYMS, entries_of
from kg.index.text.entries import Entry
from kg.index.text.function import NAME
from kg.rdf.vocabulary import KG, RDF
from kg.services import Store
from kg.store.graph.facets import UPWARD
from kg.store.graph.view import GraphView

_HELD_BY = (KG.column, KG.current, KG.facet)


def catch_up(store: Store) -> None:
    """Index every write that has been acknowledged. Commits go on meanwhile."""
    with store.text_index.lock:
        stage(store)
        store.text_index.publish()


def stage(store: Store) -> None:
    """Do all of `catch_up` but the wait for the disk."""
    index = store.text_index
    with index.lock:
        if (arrears := index.arrears()) is None:
            return
        view = store.view()
        nodes = _everything(view) if arrears.everything else _affected(view, arrears.nodes)
        entries = (entry for node in sorted(nodes, key=str) for entry in entries_of(view, node))
        index.stage(arrears, (node.value for node in nodes), entries)


def rebuild_index(store: Store) -> None:
    store.text_index.backlog.note_everything()
    catch_up(store)


def index_faults(store: Store) -> list[str]:
    """The IRIs of which the index, once it has caught up, says something other than the graph does."""
    with store.lock, store.text_index.lock:
        catch_up(store)
        view, held = store.view(), defaultdict[str, list[Entry]](list)
        for entry in store.text_index.entries():
            held[entry.iri].append(entry)
        faults = []
        for node in _everything(view):
            wanted, found = [entry for entry, _ in entries_of(view, node)], held.pop(node.value, [])
            if len(found) != len(wanted) or any(entry not in found for entry in wanted):
                faults.append(node.value)
    return sorted([*faults, *held])


def index_for(store: Store, query: str) -> str | None:
    """Where a worker finds the index, brought up to date, if a user's query may call on it."""
    if NAME not in query:
        return None
    catch_up(store)
    return str(store.text_index.path)


def _everything(view: GraphView) -> set[NamedNode]:
    typed = {node for kind in (*KINDS.values(), *CLASSES) for node in view.subjects(RDF.type, kind)}
    labelled = (quad.subject for predicate in SYNONYMS for quad in view.quads(None, predicate))
    return typed | {node for node in labelled if isinstance(node, NamedNode)}


def _affected(view: GraphView, changed: dict[NamedNode, bool]) -> set[NamedNode]:
    """With the holders of columns, Objects and Facets that are named apart from them, and the parts that inherit."""
    nodes, waiting = set(changed), [node for node, inherited in changed.items() if inherited]
    for node, inherited in changed.items():
        if not view.has(node, KG.path):
            holders = [holder for link in _HELD_BY for holder in view.subjects(link, node)]
            nodes.update(holders)
            waiting += holders if inherited else ()
    wholes = set(waiting)
    while waiting:
        whole = waiting.pop()
        parts = {part for link in UPWARD for part in view.subjects(link, whole)} - wholes
        wholes |= parts
        waiting += parts
    return nodes | wholes
