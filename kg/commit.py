"""The one door for writes. A commit is one transaction: a Change, all that follows from it, and its events."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import RLock

from kg.backend.quad_store import QuadStore
from kg.index.indexes import Indexes
from kg.infer.history.feeds import name_feeds
from kg.infer.history.reconciling import add_history
from kg.infer.inference import Inference
from kg.infer.measures.domains.contents import withhold_contents
from kg.infer.measures.domains.personal import refuse_publishing
from kg.model.caller import Caller
from kg.model.change import Change, Receipt
from kg.model.settings import Settings
from kg.store.catalogs.placement import Placement
from kg.store.catalogs.rights import authorize
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.copies import take_back_copies
from kg.store.graph.log_entry import LogEntry
from kg.store.graph.note_history import record_note_changes
from kg.store.graph.transaction import Transaction, batch_mode
from kg.store.graph.view import GraphView, ReadableGraphsCache
from kg.store.state.state import State
from kg.validate.hierarchy import check_hierarchy
from kg.validate.sameness import limit_sameness
from kg.validate.validator import Validator

BuildChange = Callable[[GraphView], Change]


@dataclass(frozen=True)
class Committer:
    quads: QuadStore
    views: ReadableGraphsCache
    log: CommitLog
    state: State
    indexes: Indexes
    validator: Validator
    inference: Inference
    settings: Callable[[], Settings]
    lock: RLock = field(default_factory=RLock)

    @batch_mode()
    def commit(
        self, caller: Caller, build: BuildChange, *, dry_run: bool = False, trusted: bool = False, lenient: bool = False
    ) -> Receipt:
        """Store a Change whole or not at all, and return once it is on disk. An error in any step leaves nothing.

        A `trusted` Change, such as a crawl's, is not validated. A `lenient` one goes in even if its inference fails.
        """
        with self.lock, self.indexes.pending(), self.state.database.pending():
            tx = Transaction(self.quads)
            before = self.views.view(caller).cached(tx.stored)
            change = build(before)
            name_feeds(before, change)
            placement = Placement(tx.stored, caller, change)
            authorize(tx.stored, caller, change, placement)
            take_back_copies(tx.stored, change)
            if not trusted:
                record_note_changes(tx.stored, before, change)
            tx.apply_placed(change, placement)
            add_history(tx, change, self.settings, self.indexes.paths)
            warnings = list(change.warnings)
            if not trusted:
                limit_sameness(tx.view, tx.changes_since())
                warnings += check_hierarchy(tx.view, tx.changes_since(), caller)
                warnings += self.validator.validate(before, change, tx)
            elif change.authorized_subjects is not None:
                warnings += self.validator.review(before, change, tx)
            stated = tx.changes_since()
            entry = LogEntry(self.log, tx, caller, change)
            self.state.contents.save(change.contents)
            warnings += self.inference.run(tx, change, lenient=lenient)
            if not (trusted or caller.publishes):
                refuse_publishing(tx.view, tx.changes_since(), caller)
            if dry_run:
                return Receipt(None, len(stated.added), len(stated.removed), warnings)
            withhold_contents(tx.view, tx.changes_since(), change, self.state.contents)
            tx.relocate_shared()
            entry.finish(self.indexes.text.needs_log_after)
            self.state.database.commit()  # sketches reach the disk before the graph that needs them
            self.quads.apply(*tx.seal())
            entry.mark_written()
            self.indexes.commit(entry.number)
        self.quads.sync()
        self.state.contents.discard(change.contents)
        self.state.usage.record_events(caller, entry.events, stated)
        self.indexes.text.follow(tx.view, entry.number, entry.touched)
        self.log.publish(entry.last_event)
        return Receipt(entry.number, len(stated.added), len(stated.removed), warnings)
