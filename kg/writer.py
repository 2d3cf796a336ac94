"""What the rest of the program writes through. Before a commit, it finishes any job over the whole store.

Each job is noted in the graph or follows from the rule files, so it resumes after a crash.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from kg.commit import BuildChange, Committer
from kg.index.index import batches
from kg.infer.measures.compliance import reassessment
from kg.infer.measures.copies import lineage_to_measure
from kg.infer.measures.documentation.step import documentation_to_revisit
from kg.infer.measures.domains.definitions import redefinition
from kg.infer.measures.folders import folder_notes
from kg.infer.measures.versions.moved_notes import adopt_old_copies
from kg.infer.measures.versions.respelling import respell_names
from kg.infer.reasoner.loader import RuleSet, applied_rules
from kg.infer.reasoner.policy import twins_of
from kg.infer.reasoner.reasoner import Reasoner, suspended
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Edit, Event, Receipt
from kg.model.delta import Delta, combined
from kg.model.errors import BadInput, InferenceFailed, StoreError
from kg.model.graphs import catalogs_of
from kg.rdf.terms import parse_statements
from kg.rdf.vocabulary import KG
from kg.store.catalogs.definitions import HOMES, pending_jobs
from kg.store.catalogs.relocation import all_names, relocations, share
from kg.store.graph.records import APPLIED, MOVING, UNFINISHED, read_record, record_text
from kg.store.graph.view import GraphView

_EXPIRED_AT_ONCE = 2000


class Writer:
    def __init__(self, committer: Committer, reasoner: Reasoner, finish_move: Callable[[Committer], None]) -> None:
        self.lock = committer.lock
        """Whoever holds it sees no commit but their own."""
        self.view = committer.views.view
        self.settings = committer.settings
        self.paths = committer.indexes.paths
        self.before_write: Callable[[], None] = lambda: None
        """Called before each commit that a user asks for."""
        self._committer, self._reasoner, self._finish_move = committer, reasoner, finish_move
        self._quads, self._log, self._indexes = committer.quads, committer.log, committer.indexes

    @property
    def generation(self) -> int:
        """Changes with every write."""
        return self._quads.generation

    @property
    def last_event(self) -> int:
        return self._log.last_event

    def commit(self, caller: Caller, build: BuildChange, *, dry_run: bool = False, trusted: bool = False) -> Receipt:
        """Build a Change from the caller's view, under the write lock, and commit it."""
        self.catch_up()
        if caller is not SYSTEM_CALLER and not dry_run:
            self.before_write()
        return self._committer.commit(caller, build, dry_run=dry_run, trusted=trusted)

    def report(self, caller: Caller, build: BuildChange, *, dry_run: bool = False) -> Receipt:
        """Commit a report of runs. What has happened cannot be refused, by a shape or for a fault of inference.

        It is built from all graphs, since the history of an input must stay whole where the caller may not read it.
        """
        self.catch_up()
        if not dry_run:
            self.before_write()
        everything: BuildChange = lambda _: build(self.view().cached())  # noqa: E731
        return self._committer.commit(caller, everything, dry_run=dry_run, trusted=True, lenient=True)

    def emit_events(self, events: list[Event]) -> None:
        """Log events that change nothing else, as a trigger's firing does."""
        self.commit(SYSTEM_CALLER, lambda _: Change(events=events, always_logged=True), trusted=True)

    def expire_events(self, through: int) -> None:
        while not self._log.closed and (start := self._log.expired) < through:
            end = min(through, start + _EXPIRED_AT_ONCE)
            self._job(partial(lambda last, _: Change(edit=self._log.expiry(last)), end))

    def rebuild(self, *, indexes: bool = False, retry: bool = False) -> None:
        """Derive the rules' conclusions afresh from the evidence. `retry` tries suspended rules again."""
        with self.lock:
            self.catch_up()
            if indexes:
                self._indexes.rebuild(self.view())
            self._apply_rules(self._reasoner.load(retry=retry), rederive=True)

    @property
    def is_behind(self) -> bool:
        return self._is_unreadable or self._reasoner.is_outdated() or self.view().remembered(_has_jobs)

    @property
    def _is_unreadable(self) -> bool:
        return self._quads.needs_reopen or self._indexes.is_behind or self.view().remembered(_is_moving)

    def catch_up(self) -> None:
        """Recover from a failed write, level the indexes, finish a move, and apply changed rules and Catalogs."""
        if not self.is_behind:
            return
        with self.lock:
            if self._quads.needs_reopen:
                self._recover()
            if self._indexes.is_behind:
                self._indexes.catch_up(self.view())
            self._finish_move(self._committer)
            if self._reasoner.is_outdated() or record_text(self._quads, UNFINISHED):
                self._apply_rules(self._reasoner.load())
            self._apply_catalogs()

    def catch_up_for_reading(self) -> None:
        """Like `catch_up`, but wait for another writer only during a move or without indexes, and never fail."""
        with suppress(StoreError, BadInput):  # while the disk stays full, what can be read is still served
            if self.is_behind and self.lock.acquire(blocking=self._is_unreadable):
                try:
                    self.catch_up()
                finally:
                    self.lock.release()

    def _recover(self) -> None:
        self._indexes.mark_behind()
        self._quads.reopen()
        self._log.reload()
        self._quads.sync()
        self._log.publish(self._log.last_event)

    def _apply_rules(self, rules: RuleSet, rederive: bool = False) -> None:
        """A changed rule with which inference fails is suspended, or no write would succeed until it is mended."""

        def build(rules: RuleSet, view: GraphView) -> Change:
            added, removed, restated = map(parse_statements, read_record(view, UNFINISHED, list[str]) or [""] * 3)
            if applied_rules(view).release != rules.release:
                restated += [*redefinition(view), *lineage_to_measure(view), *folder_notes(view)]
            change = Change(records={APPLIED: rules, UNFINISHED: None}, rederive=rederive)
            change.revisit = Delta(added, removed, restated)
            if applied_rules(view).about_domains != rules.about_domains:
                change.remove = [c for node in view.subjects(KG.withheldAs) for c in view.claims(node, KG.withheldAs)]
            if record_text(view, UNFINISHED):
                adopt_old_copies(view, change)
                respell_names(view, change, self.settings().lineage.slack)
            return change

        def failure(rules: RuleSet, dry_run: bool) -> str | None:
            try:
                self._committer.commit(SYSTEM_CALLER, partial(build, rules), trusted=True, dry_run=dry_run)
            except InferenceFailed as error:
                return error.cause
            return None

        if changed := [rule.name for rule in rules.active if rule not in applied_rules(self._quads).users]:
            if (cause := failure(rules, dry_run=False)) is None:
                return
            if failure(without := suspended(rules, changed, cause), dry_run=True) is None:
                rules = without
        self._job(partial(build, rules))

    def _apply_catalogs(self) -> None:
        """After a change to a Catalog, move the metadata and assess the Datasets again. The markers go last."""
        if not (markers := pending_jobs(self._quads)):
            return
        # What twins may no longer share, and what one Catalog's files say of another's, goes first, or it would move.
        self._job(lambda view: Change(revisit=combined([twins_of(view, [None]), documentation_to_revisit(view)])))
        if any(work == HOMES for _, _, work in markers):
            for edit in relocations(self._quads):
                self._move(edit)
            self._move(share(self._quads, all_names(self._quads)))
        # Rights depend on this, so it does not trust the index of paths to be whole.
        for nodes in batches({*self._indexes.paths.under(None), *self.view().subjects(KG.catalog)}):
            self._job(partial(lambda some, _: Change(revisit=reassessment(some)), nodes))
        # An emptied graph keeps its name, which would lengthen every restricted reader's list.
        self._quads.drop_empty_graphs(filter(catalogs_of, self._quads.graph_names()))
        self._job(lambda _: Change(undefine=markers))

    def _move(self, edit: Edit) -> None:
        self._job(lambda _: Change(edit=edit))

    def _job(self, build: Callable[[GraphView], Change]) -> None:
        for warning in self._committer.commit(SYSTEM_CALLER, build, trusted=True, lenient=True).warnings:
            logging.getLogger(__name__).warning("%s", warning)


def _has_jobs(view: GraphView) -> bool:
    return bool(record_text(view, UNFINISHED) or pending_jobs(view))


def _is_moving(view: GraphView) -> bool:
    return record_text(view, MOVING) is not None
