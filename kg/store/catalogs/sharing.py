"""Shows the type and label of an Area, Project, Object type or Agent to the Catalogs that use it, and to no others.

A triple lies in one graph only, so a name that several use lies in a graph that a reader of any of them may read.
"""

import secrets
from collections.abc import Iterable
from typing import cast

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad

from kg.model.change import Delta, Origin
from kg.rdf import iris
from kg.rdf.vocabulary import RDF
from kg.store.catalogs import resolver as graphs
from kg.store.catalogs.resolver import AUDIENCE, DEFAULT_CATALOG, SYSTEM, graph
from kg.store.graph.precedence import Edit, claim_in


def names_in(delta: Delta) -> set[NamedNode]:
    nodes = {node for statement in (*delta.added, *delta.removed) for node in statement[::2]}
    return {node for node in nodes if isinstance(node, NamedNode) and graphs.is_shared(node)}


def all_names(database: pyoxigraph.Store) -> set[NamedNode]:
    kinds = graphs.SHARED.values()
    typed = (cast(NamedNode, q.subject) for kind in kinds for q in database.quads_for_pattern(None, RDF.type, kind))
    return set(filter(graphs.is_shared, typed))


def share(database: pyoxigraph.Store, names: Iterable[NamedNode]) -> Edit:
    """The Edit that puts these names where their users can read them."""
    edit, catalogs = Edit(), graphs.catalog_names(database)
    keys = {audience: key for key, audience in graphs.audiences(database).items()}
    keys |= {frozenset([catalog]): catalog for catalog in catalogs}
    for node in names:
        users = frozenset(name for name in catalogs if _uses(database, name, node)) or frozenset([DEFAULT_CATALOG])
        if users not in keys:
            # Readers see the graph's name, so it must not tell who else may read it.
            keys[users] = f"{graphs.NOBODY}{secrets.token_hex(6)}"
            edit.insert.append(Quad(iris.named("system", keys[users]), AUDIENCE, Literal(" ".join(users)), SYSTEM))
        for quad in database.quads_for_pattern(node, None, None):
            claim = claim_in(quad)
            home = graph(claim.origin, keys[users]) if claim and graphs.names_shared(claim.statement) else None
            if home and home != quad.graph_name:
                edit.insert.append(Quad(quad.subject, quad.predicate, quad.object, home))
                edit.delete.append(quad)
    return edit


def _uses(database: pyoxigraph.Store, catalog: str, node: NamedNode) -> bool:
    found = (database.quads_for_pattern(None, None, node, graph(origin, catalog)) for origin in Origin)
    return any(next(quads, None) is not None for quads in found)
