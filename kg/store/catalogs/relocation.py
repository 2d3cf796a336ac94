"""Finds the quads that lie in another graph than their Catalog now calls for, and the Edits that move them."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import QuadSource, exists
from kg.model.change import Edit, Origin
from kg.model.delta import Delta
from kg.model.graphs import DEFAULT_CATALOG, EVENTS, SYSTEM, claim_in, graph, is_event_log, origin_of
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs import resolver
from kg.store.catalogs.resolver import AUDIENCE, CatalogResolver
from kg.store.catalogs.shared_runs import co_parents_among, datasets_of, datasets_read

BATCH = 5000


def relocations(database: QuadSource) -> Iterator[Edit]:
    """Yield the moves of the whole store in batches, each to be written before the next is asked for.

    A batch holds whole Datasets, and a second run moves only what is left, so a crash costs nothing but time.
    """
    for find in (_misplaced_entities, _misplaced_events, _commits_without_events):
        batch = Edit()
        for edit in find(database):
            batch.extend(edit)
            if len(batch.delete) >= BATCH:
                yield batch
                batch = Edit()
        yield batch


def co_parent_moves(database: QuadSource, moved: Iterable[NamedNode], delta: Delta) -> Edit:
    """Move co-parents after the runs that read them, as those come, go or change Catalog."""
    reads = delta.changed_with(KG.readsFrom)
    versions = {version for _, _, version in reads if isinstance(version, NamedNode)}
    datasets = datasets_read(database, {*moved, *(run for run, _, _ in reads)}) | datasets_of(database, versions)
    return _moves(co_parents_among(database, datasets), CatalogResolver(database))


def event_move(database: QuadSource, resolver: CatalogResolver, about: Quad) -> Edit:
    """Move an event, given by its `kg:subject` quad, to the log of its subject's Catalog."""
    log, catalog = cast(NamedNode, about.graph_name), resolver.of_event(cast(NamedNode, about.object))
    if (home := graph(EVENTS, catalog)) == log or not is_event_log(log):
        return Edit()
    edit = Edit(delete=list(database.match(about.subject, None, None, log)))
    for quad in edit.delete:
        value = quad.object
        if quad.predicate == KG.commit and isinstance(value, NamedNode):
            facts = database.match(value, None, None, log)
            value = iris.named("commit", catalog, iris.last_name(value))
            edit.insert += [Quad(value, fact.predicate, fact.object, home) for fact in facts]
        edit.insert.append(Quad(quad.subject, quad.predicate, value, home))
    return edit


def _resolvers(database: QuadSource) -> Iterator[CatalogResolver]:
    """Yield one for each question. A resolver remembers every node that it is asked about, so none is kept for long."""
    while True:
        yield from repeat(CatalogResolver(database), BATCH)


def _moves(quads: Iterable[Quad], resolver: CatalogResolver) -> Edit:
    edit = Edit()
    for quad in quads:
        if (claim := claim_in(quad)) and (home := resolver.graph_for(*claim)) != quad.graph_name:
            edit.move(quad, home)
    return edit


def _misplaced_entities(database: QuadSource) -> Iterator[Edit]:
    resolver, misplaced = _resolvers(database), defaultdict(set)
    for name in filter(origin_of, database.graph_names()):
        for quad in database.match(None, None, None, name):
            if (claim := claim_in(quad)) and next(resolver).graph_for(*claim) != name:
                misplaced[iris.whole_of(claim.statement[0])].add(claim.statement[0])
    for subjects in misplaced.values():
        yield _moves((quad for subject in subjects for quad in database.match(subject)), next(resolver))


def _misplaced_events(database: QuadSource) -> Iterator[Edit]:
    resolver = _resolvers(database)
    for log in filter(is_event_log, database.graph_names()):
        for about in database.match(None, KG.subject, None, log):
            yield event_move(database, next(resolver), about)


def _commits_without_events(database: QuadSource) -> Iterator[Edit]:
    for log in filter(is_event_log, database.graph_names()):
        for quad in database.match(None, RDF.type, KG.Commit, log):
            if not exists(database, None, KG.commit, quad.subject, log):
                yield Edit(delete=list(database.match(quad.subject, None, None, log)))


def names_in(delta: Delta) -> set[NamedNode]:
    nodes = {node for statement in (*delta.added, *delta.removed) for node in statement[::2]}
    return {node for node in nodes if isinstance(node, NamedNode) and resolver.is_shared(node)}


def all_names(database: QuadSource) -> set[NamedNode]:
    kinds = resolver.SHARED.values()
    typed = (cast(NamedNode, q.subject) for kind in kinds for q in database.match(None, RDF.type, kind))
    return set(filter(resolver.is_shared, typed))


def share(database: QuadSource, names: Iterable[NamedNode]) -> Edit:
    """Show the type, label and contact of each Area, Project, Object type or Agent only to the Catalogs that use it.

    A triple lies in one graph only, so a name that several use lies in a graph that a reader of any of them may read.
    """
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
