"""Compares the derived indexes with the graph, and makes them anew."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.explore.search.upkeep import index_faults, rebuild_index
from kg.model.violation import Violation
from kg.rdf.vocabulary import KG
from kg.services import Store
from kg.store.graph.view import GraphView


def index_violations(view: GraphView) -> Iterator[Violation]:
    """For administrators, since the indexes span every Catalog."""
    if not view.caller.admin:
        return
    from kg.infer.measures.joins.index import JoinIndex
    from kg.infer.measures.similarity.index import stale_signatures

    with view.store.lock:
        faults = {
            "search": index_faults(view.store),
            "similarity": stale_signatures(view),
            "joins": JoinIndex(view).faults(),
        }
    for name, nodes in faults.items():
        message = f"is not in the index of {name} as it is in the graph\nrun:  kg check --rebuild"
        yield from (Violation(f"<{node}>", message, constraint="index") for node in nodes)


def rebuild_indexes(store: Store) -> None:
    from kg.infer.measures.joins.index import JoinIndex
    from kg.infer.measures.similarity.index import ensure_index

    with store.lock:
        view = store.view()
        store.signatures.clear()
        ensure_index(store)
        JoinIndex(view).rebuild()
        placed = (quad.subject for link in (KG.catalog, KG.facet) for quad in view.quads(None, link))
        store.places.note(node for node in placed if isinstance(node, NamedNode))
    rebuild_index(store)
