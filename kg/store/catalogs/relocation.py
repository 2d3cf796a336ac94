"""Moves every quad to the graph that `Homes` now gives it.

Each Edit stands alone and a second run moves only what is left, so a crash costs nothing but time. An iterator reads
a snapshot, which lets the caller write each Edit before it asks for the next.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import cast

import pyoxigraph
from pyoxigraph import NamedNode, Quad

from kg.model.change import Delta
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.resolver import EVENTS, Homes, catalogs_of, graph, origin_of
from kg.store.catalogs.shared_runs import co_parents_among, datasets_of, datasets_read
from kg.store.graph.precedence import Edit, claim_in

BATCH = 5000
_Move = tuple[list[Quad], list[Quad]]
"""Quads to insert and to delete, in one transaction."""


def moves(database: pyoxigraph.Store) -> Iterator[Edit]:
    yield from _in_batches(_misplaced_claims(database, _renewed_homes(database)))
    yield from _in_batches(_misplaced_events(database, _renewed_homes(database)))
    yield from _in_batches(_commits_without_events(database))


def co_parent_moves(database: pyoxigraph.Store, moved: Iterable[NamedNode], delta: Delta) -> Edit:
    """Co-parents follow the runs that read them, as those come, go or change Catalog."""
    reads = delta.changed_with(KG.readsFrom)
    versions = {version for _, _, version in reads if isinstance(version, NamedNode)}
    datasets = datasets_read(database, {*moved, *(run for run, _, _ in reads)}) | datasets_of(database, versions)
    found = _misplaced(co_parents_among(database, datasets), _renewed_homes(database))
    edit = Edit()
    for insert, delete in found:
        edit.insert += insert
        edit.delete += delete
    return edit


def drop_empty_graphs(database: pyoxigraph.Store) -> None:
    """An emptied graph keeps its name, which would lengthen every restricted reader's list."""
    for name in _graphs(database):
        if (origin_of(name) or _is_log(name)) and not any(True for _ in _in(database, name)):
            database.remove_graph(name)


def _renewed_homes(database: pyoxigraph.Store) -> Iterator[Homes]:
    """One for each question. `Homes` remembers every node that it is asked about, so none is kept for long."""
    while True:
        yield from repeat(Homes(database), BATCH)


def _in_batches(found: Iterator[_Move]) -> Iterator[Edit]:
    edit = Edit()
    for insert, delete in found:
        edit.insert += insert
        edit.delete += delete
        if len(edit.delete) >= BATCH:
            yield edit
            edit = Edit()
    yield edit


def _misplaced_claims(database: pyoxigraph.Store, homes: Iterator[Homes]) -> Iterator[_Move]:
    for name in filter(origin_of, _graphs(database)):
        yield from _misplaced(_in(database, name), homes)


def _misplaced(quads: Iterable[Quad], homes: Iterator[Homes]) -> Iterator[_Move]:
    for quad in quads:
        if (claim := claim_in(quad)) and (home := next(homes).graph_for(*claim)) != quad.graph_name:
            yield [Quad(quad.subject, quad.predicate, quad.object, home)], [quad]


def _misplaced_events(database: pyoxigraph.Store, homes: Iterator[Homes]) -> Iterator[_Move]:
    for log in filter(_is_log, _graphs(database)):
        for about in database.quads_for_pattern(None, KG.subject, None, log):
            yield event_move(database, next(homes), about)


def event_move(database: pyoxigraph.Store, homes: Homes, about: Quad) -> _Move:
    """Takes an event, given by its `kg:subject` quad, to the log of its subject's Catalog."""
    log, catalog = cast(NamedNode, about.graph_name), homes.of_news(cast(NamedNode, about.object))
    if (home := graph(EVENTS, catalog)) == log or not _is_log(log):
        return [], []
    old, new = list(_in(database, log, about.subject)), []
    for quad in old:
        value = quad.object
        if quad.predicate == KG.commit and isinstance(value, NamedNode):
            facts = _in(database, log, value)
            value = iris.named("commit", catalog, value.value.rpartition(":")[2])
            new += [Quad(value, fact.predicate, fact.object, home) for fact in facts]
        new.append(Quad(quad.subject, quad.predicate, value, home))
    return new, old


def _commits_without_events(database: pyoxigraph.Store) -> Iterator[_Move]:
    for log in filter(_is_log, _graphs(database)):
        for quad in database.quads_for_pattern(None, RDF.type, KG.Commit, log):
            if next(database.quads_for_pattern(None, KG.commit, quad.subject, log), None) is None:
                yield [], list(_in(database, log, quad.subject))


def _graphs(database: pyoxigraph.Store) -> list[NamedNode]:
    return [name for name in database.named_graphs() if isinstance(name, NamedNode)]


def _is_log(name: NamedNode) -> bool:
    return name.value.startswith("urn:kg:") and name == graph(EVENTS, *catalogs_of(name) or ())


def _in(database: pyoxigraph.Store, name: NamedNode, subject: object = None) -> Iterator[Quad]:
    return database.quads_for_pattern(cast(NamedNode | None, subject), None, None, name)
