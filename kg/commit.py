"""The one door for writes. Whatever changes the graph is drafted as a Change and passes through `commit`."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pyoxigraph import NamedNode

from kg import infer
from kg.infer.engine.step import doubt_rules, rules_changed
from kg.infer.history.settling import with_history
from kg.infer.measures.compliance import reassess
from kg.infer.measures.domains.definitions import refuse_faulty
from kg.model.caller import Caller
from kg.model.change import Change, Delta, Event
from kg.model.errors import StoreError
from kg.rdf.vocabulary import KG
from kg.services import SYSTEM_CALLER, Store
from kg.store.catalogs.definitions import HOMES, unsettled
from kg.store.catalogs.placement import Placement
from kg.store.catalogs.relocation import co_parent_moves, drop_empty_graphs, moves
from kg.store.catalogs.resolver import Homes, is_shared
from kg.store.catalogs.rights import authorise
from kg.store.catalogs.sharing import all_names, names_in, share
from kg.store.graph.change_events import News
from kg.store.graph.precedence import Edit, rank, statement_in
from kg.store.graph.view import GraphView
from kg.validate.validator import validate


@dataclass(frozen=True)
class Receipt:
    """What a commit did, before inference. `number` is `None` after a dry run, or if there was nothing to change."""

    number: int | None
    added: int
    removed: int
    warnings: list[str] = field(default_factory=list)


def commit(
    store: Store, caller: Caller, draft: Callable[[GraphView], Change], *, dry_run: bool = False, trusted: bool = False
) -> Receipt:
    """Store a Change whole or not at all, and return once it and all that follows from it are on disk.

    The Change is drafted under the lock, so that what it read of the store still holds when it is written.
    A dry run stops after validation. A trusted Change is valid by construction, as a crawl's is, and skips it.
    """
    with store.lock, at_full_speed(store), _noting_failure(store):
        resume(store)
        view = store.view(caller)
        change = draft(view)
        placement = Placement(store.database, caller, change)
        authorise(store.database, caller, change, placement)
        change = with_history(store.view(), change)
        edit = placement.edit(store.recall, change)
        warnings = change.warnings + ([] if trusted else validate(view, change, edit))
        if not trusted:
            refuse_faulty(store.view(), edit.delta)
        if dry_run:
            return Receipt(None, len(edit.delta.added), len(edit.delta.removed), warnings)
        news = News(change.events)
        change.events += news.of_claims(change, edit.delta)
        with store.sayings.recording(change.saying, writes=bool(edit.insert or edit.delete)):
            receipt = _write(store, caller, change, edit)
        if receipt.number is not None:
            _follow_moves(store, placement.moved)
            _follow(store, edit.delta, news)
        if change.define:
            _settle_catalogs(store)
        store.sketches.discard(change.sketches)
        store.tokens.discard(change.tokens)
        store.texts.discard(change.texts)
        store.text_index.backlog.note_texts(change.texts)
        last_event = store.journal.last_event
    with _noting_failure(store):
        store.sayings.settle()
        store.flush()
    store.log.publish(last_event)
    return replace(receipt, warnings=warnings)


def announce(store: Store, events: list[Event]) -> None:
    """Log events that change nothing else, as a trigger's firing does."""
    commit(store, SYSTEM_CALLER, lambda view: Change(events=events, only_events=True), trusted=True)


def resume(store: Store) -> None:
    """Finish a commit that a crash or a failed write cut short, and apply any change to the rules' files."""
    with store.lock, _noting_failure(store):
        generation = store.generation
        if store.is_shaken:
            store.recover()
        if (delta := store.journal.unfinished()) is not None:
            _follow(store, delta, News())
        elif rules_changed(store):
            _follow(store, Delta(), News())
        _settle_catalogs(store)
        if store.generation != generation:
            store.flush()
            store.log.publish(store.journal.last_event)


def rebuild(store: Store) -> None:
    """Derive all that the rules conclude afresh."""
    with store.lock:
        doubt_rules(store, retry=True)
        resume(store)


@contextmanager
def _noting_failure(store: Store) -> Iterator[None]:
    """So that the next request finishes what was cut short, even if it only reads."""
    try:
        yield
    except StoreError:
        store.is_shaken = True
        raise


@contextmanager
def at_full_speed(store: Store) -> Iterator[None]:
    """Recall what is read and written, and pause the cycle collector, which would walk a batch's tuples many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        with store.recall.kept():
            yield
    finally:
        if was_on:
            gc.enable()


def _write(store: Store, caller: Caller, change: Change, edit: Edit) -> Receipt:
    store.sketches.keep(change.sketches)
    store.tokens.keep(change.tokens)
    store.texts.keep(change.texts)
    if not (edit.insert or edit.delete or change.only_events):
        return Receipt(None, 0, 0)
    store.journal.write(edit, change.events, caller)
    store.usage.record_events(caller, change.events, edit.delta)
    return Receipt(store.journal.last_commit, len(edit.delta.added), len(edit.delta.removed))


def _follow(store: Store, delta: Delta, news: News) -> None:
    view = store.view()
    for step in infer.STEPS:
        edit = rank(store.recall, infer.take(step, view, delta), Homes(store.database))
        if events := news.of_verdicts(edit.delta):
            store.journal.write(edit, events, SYSTEM_CALLER)
        else:
            store.journal.follow(edit)
        delta.extend(edit.delta)
    _index(store, delta)
    if Homes(store.database).has_catalogs:
        _share(store, names_in(delta))
        _relocate(store, co_parent_moves(store.database, (), delta))
    store.journal.finish()


def _share(store: Store, names: set[NamedNode]) -> None:
    if names:
        _relocate(store, share(store.database, names))


def _relocate(store: Store, edit: Edit) -> None:
    store.journal.follow(edit)
    store.text_index.backlog.note_moves(statement_in(quad)[0] for quad in edit.delete)


def _follow_moves(store: Store, moved: set[NamedNode]) -> None:
    """A move to another Catalog changes no statement, so no Delta tells of it."""
    store.text_index.backlog.note_moves(moved)
    _share(store, set(filter(is_shared, moved)))
    if moved:
        _relocate(store, co_parent_moves(store.database, moved, Delta()))


def _settle_catalogs(store: Store) -> None:
    """After a change to a Catalog, move the metadata and judge the Datasets again. The markers go last."""
    if not (markers := unsettled(store.database)):
        return
    if any(marker.object == HOMES for marker in markers):
        for edit in moves(store.database):
            store.write(edit.insert, edit.delete)
        store.text_index.backlog.note_everything()
        _share(store, all_names(store.database))
        store.journal.finish()
    for change in reassess(store.view()):
        edit, news = rank(store.recall, change, Homes(store.database)), News()
        change.events += news.of_verdicts(edit.delta, KG.catalog)
        if _write(store, SYSTEM_CALLER, change, edit).number is not None:
            _follow(store, edit.delta, news)
    drop_empty_graphs(store.database)
    store.write([], markers)
    store.flush()


def _index(store: Store, delta: Delta) -> None:
    """Only a note: the index takes it in before the next search, and at the end of a crawl."""
    store.text_index.backlog.note(delta, store.journal.last_commit)
