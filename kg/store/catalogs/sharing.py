"""Shows the type and label of an Area, Project, Object type or Agent to the Catalogs that use it, and to no others.

A triple lies in one graph only, so a name that several use lies in a graph that a reader of any of them may read.
"""

import secrets
from collections.abc import Iterable
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource
from kg.model.change import Edit, Origin
from kg.model.delta import Delta
from kg.model.graphs import DEFAULT_CATALOG, SYSTEM, claim_in, graph
from kg.rdf import iris
from kg.rdf.vocabulary import RDF
from kg.store.catalogs import resolver
from kg.store.catalogs.resolver import AUDIENCE


def names_in(delta: Delta) -> set[NamedNode]:
    nodes = {node for statement in (*delta.added, *delta.removed) for node in statement[::2]}
    return {node for node in nodes if isinstance(node, NamedNode) and resolver.is_shared(node)}


def all_names(database: QuadSource) -> set[NamedNode]:
    kinds = resolver.SHARED.values()
    typed = (cast(NamedNode, q.subject) for kind in kinds for q in database.match(None, RDF.type, kind))
    return set(filter(resolver.is_shared, typed))


def share(database: QuadSource, names: Iterable[NamedNode]) -> Edit:
    """Return the Edit that puts these names where their users can read them."""
    edit, catalogs = Edit(), resolver.catalog_names(database)
    keys = {audience: key for key, audience in resolver.audiences(database).items()}
    keys |= {frozenset([catalog]): catalog for catalog in catalogs}
    for node in names:
        users = frozenset(name for name in catalogs if _uses(database, name, node)) or frozenset([DEFAULT_CATALOG])
        if users not in keys:
            # Readers see the graph's name, so it must not tell who else may read it.
            keys[users] = f"{resolver.NOBODY}{secrets.token_hex(6)}"
            edit.insert.append(Quad(iris.named("system", keys[users]), AUDIENCE, Literal(" ".join(users)), SYSTEM))
        for quad in database.match(node, None, None):
            claim = claim_in(quad)
            home = graph(claim.origin, keys[users]) if claim and resolver.names_shared(claim.statement) else None
            if home and home != quad.graph_name:
                edit.move(quad, home)
    return edit


def _uses(database: QuadSource, catalog: str, node: NamedNode) -> bool:
    found = (database.match(None, None, node, graph(origin, catalog)) for origin in Origin)
    return any(next(quads, None) is not None for quads in found)
