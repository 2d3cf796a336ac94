"""Run a crawl from start to end: list, compare, read, post."""

import os
import shlex
import time
from collections.abc import Callable, Set
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlSummary, Fault, FileReport, KnownFiles
from kg.ingest.crawl.absence import absent_folders, is_empty, is_mounted, new_mounts, new_names
from kg.ingest.crawl.addresses import is_database, is_local, refuse_unsafe
from kg.ingest.crawl.batches import Pool, carry_out
from kg.ingest.crawl.cluster import ClusterPool
from kg.ingest.crawl.database import DatabaseCrawl, open_database
from kg.ingest.crawl.feeds.grouping import Grouper, Grouping
from kg.ingest.crawl.feeds.scope import Scope, joined
from kg.ingest.crawl.listing import PATHLESS, Listing, list_root
from kg.ingest.crawl.plan import Plan, links_to_lost_folders, make_plan
from kg.ingest.crawl.pool import WorkerPool
from kg.ingest.crawl.relocated import hold_back_moved
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import FileInfo, S3Storage, Storage, cause_of, open_storage, storage_url
from kg.ingest.crawl.summary import note_outcomes, note_report
from kg.ingest.crawl.table_folders import bytes_under, table_at
from kg.ingest.crawl.task import Task
from kg.ingest.wrappers.plugins import wrapper_faults, wrapper_names
from kg.model.errors import BadInput, Forbidden, NotFound, Unavailable
from kg.rdf.locations import ancestry, decoded, holds, name_of, normalise, outermost, relative_path


class Destination(Protocol):
    """Receives a crawl's batches, as the store does. Both methods are called in the thread that runs the crawl."""

    def crawl_state(self, root: str) -> KnownFiles: ...
    def post_batch(self, batch: CrawlBatch) -> BatchOutcome: ...


@dataclass(frozen=True)
class PoolOptions:
    """Chooses where files are read: in `jobs` local processes, or on a `cluster`."""

    jobs: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            remedy = "Give 1 or more, or leave it out to use every core."
            raise BadInput(f"A crawl cannot run with {self.jobs} jobs.", remedy)
        if self.jobs is not None and self.cluster:
            raise BadInput("A cluster has its own number of workers.", "Give either jobs or a cluster.")

    def pool(self, root: str, url: str, tasks: list[Task], state: KnownFiles) -> AbstractContextManager[Pool]:
        if self.cluster and tasks:
            return ClusterPool(self.cluster, root, url, tasks, state.settings.crawl, state.domains)
        return WorkerPool(url, tasks, state.settings.crawl, self.jobs, state.domains)


def crawl(
    root: str | os.PathLike[str],
    destination: Destination,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    confirm_deleted: bool = False,
) -> CrawlSummary:
    """Bring the destination up to date with a root. `progress` gets the files read and those to read."""
    return Crawl(root, destination, PoolOptions(jobs, cluster), progress, confirm_deleted=confirm_deleted).run()


class Crawl:
    """Runs one crawl. Local files that change within `quiet` seconds are skipped, and listed in `growing`.

    Those that are `overdue` are read all the same.
    Folders whose storage seems to be away keep their Datasets and are listed in `absent`, unless `confirm_deleted`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        destination: Destination,
        pool_options: PoolOptions,
        progress: Callable[[int, int], None] | None = None,
        quiet: float = 0,
        *,
        confirm_deleted: bool = False,
        overdue: Set[str] = frozenset(),
    ) -> None:
        refuse_unsafe(root)
        self.growing: set[str] = set()
        self.absent: set[str] = set()
        self._confirm_deleted = confirm_deleted
        self._root = os.fspath(root)
        self._destination = destination
        self._pool_options = pool_options
        self._progress = progress
        self._quiet, self._overdue = quiet, overdue
        self._started = time.monotonic()
        self._summary = CrawlSummary("" if is_database(root) else normalise(root))

    def run(self) -> CrawlSummary:
        if is_database(self._root):
            self._run_on_database()
        else:
            self._run_on_files()
        self._summary.seconds = time.monotonic() - self._started
        return self._summary

    def run_within(self, scopes: list[str]) -> CrawlSummary:
        """Look only at some locations under a local root. One that no longer exists is deleted."""
        root, storage, plan = self._summary.root, open_storage(storage_url(self._root)), Plan()
        if root in scopes or _is_out_of_reach(root, storage):
            return self.run()
        widened, states = [], {}
        for location in outermost(_with_emptied_folders(scope, root, storage) for scope in scopes):
            states[location] = state = self._state_within(location)
            try:
                widened.append(Scope(_entry_or_gone(location, storage), state, self._rules(state)))
            except OSError as error:
                self._summary.warnings.append(f"{_shown(location)} cannot be read ({cause_of(error)})")
        listed: list[tuple[Scope, Listing, KnownFiles, PathRules]] = []
        for scope in joined(widened):
            folder = scope.folder
            state = states.get(folder) or self._state_within(folder)
            rules = self._rules(state)
            try:
                entry = storage.entry(folder)
            except (FileNotFoundError, NotADirectoryError):
                is_link = os.path.lexists(storage.local_path(folder) or "")
                listed.append((scope, Listing(broken_links=[folder] * is_link), state, rules))
            except OSError as error:
                self._summary.warnings.append(f"{_shown(folder)} cannot be read ({cause_of(error)})")
            else:
                if not rules.ignores(folder, folder=entry.kind == "folder"):
                    is_linked = normalise(folder) != folder
                    listing = list_root(entry, storage, rules, behind_link=is_linked, opens=scope.opens)
                    listed.append((scope, listing, state, rules))
        arrived = new_names((listing, known) for _, listing, known, _ in listed)
        for scope, listing, known, rules in listed:
            self._keep_absent(scope.folder, listing, storage, known, rules, arrived)
            plan.extend(self._plan(scope, listing, storage, known, rules))
        self._read(root, plan, state)
        self._summary.seconds = time.monotonic() - self._started
        return self._summary

    def _state_within(self, location: str) -> KnownFiles:
        state = self._destination.crawl_state(location)
        state.base = min(state.base, self._summary.root, key=len)
        return state

    def _run_on_files(self) -> None:
        storage = open_storage(storage_url(self._root))
        state = self._destination.crawl_state(self._summary.root)
        if not (root := self._reach(storage, state)):
            return
        # A piece cannot be brought up to date without the rest of its Dataset.
        if table := _enclosing_table(root.location, storage, state):
            root, state = _entry_or_gone(table, storage), self._destination.crawl_state(table)
        rules = self._rules(state)
        scope = self._scope(root, state, rules)
        listing = _list(root, scope, storage, rules)
        if scope.folder != root.location:
            if scope.folder in listing.unlisted and not state.parts and not state.feeds:
                scope = Scope(root, state, rules, widen=False)
                listing = _list(root, scope, storage, rules)
            else:
                state = self._destination.crawl_state(scope.folder)
        folder = scope.folder
        # A root whose files are all ignored lists none, and yet its storage is there.
        if (
            listing.files
            or listing.tables
            or (
                _knows(state, folder)
                and folder not in listing.unlisted
                and (self._confirm_deleted or not is_empty(folder, storage))
            )
        ):
            if not self._confirm_deleted:
                self._keep_absent(folder, listing, storage, state, rules, new_names([(listing, state)]))
            self._read(folder, self._plan(scope, listing, storage, state, rules), state)
            return
        self._summary.warnings += listing.warnings
        if folder not in listing.unlisted:
            kept = _kept(folder) if _knows(state, folder) else ""
            self._summary.warnings.append(f"{_shown(folder)} is empty of files to catalog{kept}")

    def _scope(self, root: FileInfo, state: KnownFiles, rules: PathRules) -> Scope:
        return Scope(root, state, rules)

    def _keep_absent(
        self,
        scope: str,
        listing: Listing,
        storage: Storage,
        state: KnownFiles,
        rules: PathRules,
        arrived: frozenset[str],
    ) -> None:
        for folder, seen in absent_folders(scope, listing, state, storage, arrived).items():
            if rules.ignores(folder, folder=True):
                continue
            listing.unlisted.append(folder)
            listing.warnings += [] if folder in self.absent else [f"{_shown(folder)} {seen}{_kept(folder)}"]
            self.absent.add(folder)

    def _reach(self, storage: Storage, state: KnownFiles) -> FileInfo | None:
        """Look up the root. Return `None` if it was crawled before and is now out of reach."""
        summary = self._summary
        try:
            root = storage.entry(summary.root)
            if root.kind == "file" and isinstance(storage, S3Storage) and storage.has_keys_under(root.location):
                summary.warnings += [f"{_shown(root.location)} {PATHLESS}"] if root.size else []
                return FileInfo(root.location, root.name, "folder")
            return root
        except OSError as error:
            missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            feed = state.feeds.get(summary.root)
            if missing and feed and not _is_out_of_reach(feed.folder, storage):  # it goes by a glob
                return FileInfo(summary.root, name_of(summary.root), "broken")
            cause = f"{_shown(summary.root)} " + (
                "does not exist" if missing else f"cannot be read ({cause_of(error)})"
            )
            if _knows(state, summary.root):
                if missing and self._confirm_deleted:
                    return FileInfo(summary.root, name_of(summary.root), "broken")
                summary.warnings.append(cause + (_kept(summary.root) if missing else "; nothing was marked as deleted"))
                return None
            if isinstance(error, PermissionError):
                raise Forbidden(cause, "Crawl as a user who may read it.") from error
            if isinstance(error, ConnectionError):
                raise Unavailable(cause, "Check its endpoint and your credentials.") from error
            raise NotFound(cause, "Check the spelling, and that its storage is mounted or reachable.") from error

    def _run_on_database(self) -> None:
        with open_database(self._root) as database:
            self._summary.root = database.location
            state = self._destination.crawl_state(database.server)
            tables = DatabaseCrawl(database, state)
            self._post(database.server, tables.plan, lambda _: nullcontext(tables), state)
        if self._pool_options.cluster:
            self._summary.warnings.append(f"{database.location} was read here; a cluster reads only files")

    def _rules(self, state: KnownFiles) -> PathRules:
        rules = PathRules(state.settings, state.base, wrapper_names(), state.bases)
        if "://" not in self._root:  # a root goes by its target, but a rule may name it as it was given
            given = os.path.normpath(Path(self._root).expanduser().absolute())
            rules.add_link(Path(given).as_uri(), self._summary.root)
        return rules

    def _group(self, scope: Scope, listing: Listing, storage: Storage, state: KnownFiles, rules: PathRules) -> Grouping:
        def read(tasks: list[Task]) -> list[FileReport]:
            with self._pool_options.pool(scope.folder, storage_url(self._root), tasks, state) as pool:
                return [answer[0] for answer in pool.reports() if answer]

        return Grouper(scope, listing, state, rules, read).run(storage)

    def _plan(self, scope: Scope, listing: Listing, storage: Storage, state: KnownFiles, rules: PathRules) -> Plan:
        hold_back_moved(scope.folder, listing, state, self._destination.crawl_state)
        if self._quiet and storage.local_path(scope.folder):
            listing.growing = _growing(listing, storage, self._quiet).difference(self._overdue)
            self.growing |= listing.growing
        listing.unlisted += links_to_lost_folders(listing, state)
        grouping = self._group(scope, listing, storage, state, rules)
        self._summary.warnings += listing.warnings
        plan = make_plan(scope, listing, grouping, state, rules, wrapper_names())
        for task in plan.tasks:
            if task.file.is_table and task.options.statistics:  # its time limit follows its size
                task.file.size = bytes_under(task.file.location, storage)
        plan.mounts = dict.fromkeys(new_mounts((task.file.location for task in plan.tasks), state, storage), True)
        if self._confirm_deleted:
            asked = (each for each in state.mounts if holds(scope.folder, each) and scope.is_asked(each))
            plan.mounts |= {each: False for each in asked if not is_mounted(each, storage)}
        return plan

    def _read(self, root: str, plan: Plan, state: KnownFiles) -> None:
        self._post(
            root, plan, lambda tasks: self._pool_options.pool(root, storage_url(self._root), tasks, state), state
        )
        if plan.tasks:
            self._summary.warnings += wrapper_faults()

    def _post(
        self, root: str, plan: Plan, open_pool: Callable[[list[Task]], AbstractContextManager[Pool]], state: KnownFiles
    ) -> None:
        summary, total = self._summary, sum(len(task.parts) or 1 for task in plan.tasks)

        def observe(report: FileReport | None) -> None:
            if report:
                note_report(report, state.base, summary)
            if self._progress:
                self._progress(min(summary.files_read, total), total)

        outcomes = carry_out(root, plan, self._destination.post_batch, open_pool, observe)
        still = state.unreadable.keys() & plan.unchanged
        summary.unreadable += [Fault(relative_path(state.base, each), state.unreadable[each]) for each in still]
        for outcome in outcomes:
            for at, texts in outcome.ambiguous.items():
                summary.ambiguous += [Fault(relative_path(state.base, at), text) for text in texts]
            summary.refused += [Fault(relative_path(state.base, at), cause) for at, cause in outcome.refused.items()]
        note_outcomes(outcomes, plan, summary)


def _list(root: FileInfo, scope: Scope, storage: Storage, rules: PathRules) -> Listing:
    try:
        top = root if scope.folder == root.location else _entry_or_gone(scope.folder, storage)
    except OSError as error:
        return Listing(unlisted=[scope.folder], warnings=[f"{_shown(scope.folder)} cannot be read ({cause_of(error)})"])
    return Listing() if top.kind == "broken" else list_root(top, storage, rules, opens=scope.opens)


def _growing(listing: Listing, storage: Storage, quiet: float) -> set[str]:
    """Wait until the files that changed lately have had time to change again, and name those that did."""
    now = time.time()
    fresh = [file for files in listing.files.values() for file in files if abs(now - file.mtime) < quiet]
    time.sleep(min(quiet, max((file.mtime + quiet - now for file in fresh), default=0)))
    growing = set()
    for file in fresh:
        try:
            if storage.entry(file.location).version != file.version:
                growing.add(file.location)
        except OSError:
            growing.add(file.location)
    return growing


def _is_out_of_reach(root: str, storage: Storage) -> bool:
    try:
        storage.entry(root)
    except OSError:
        return True
    return False


def _enclosing_table(root: str, storage: Storage, state: KnownFiles) -> str | None:
    for known in state.datasets:
        with suppress(OSError):
            if known != root and holds(known, root) and table_at(known, storage):
                return known
    return None


def _entry_or_gone(location: str, storage: Storage) -> FileInfo:
    try:
        return storage.entry(location)
    except (FileNotFoundError, NotADirectoryError):
        return FileInfo(location, name_of(location), "broken")


def _with_emptied_folders(scope: str, root: str, storage: Storage) -> str:
    """Widen the scope of a change to the outermost folder that it left empty, which must be judged as a whole."""
    for folder in ancestry(scope):
        if not holds(root, folder) or not is_empty(folder, storage, if_missing=True):
            break
        scope = folder
    return scope


def _kept(folder: str) -> str:
    command = shlex.join(["kg", "crawl", "--confirm-deleted", _shown(folder) if is_local(folder) else folder])
    return f"; nothing was marked as deleted, in case its storage is only away. If the files are gone, run: {command}"


def _knows(state: KnownFiles, root: str) -> bool:
    return any(holds(root, location) for known in (state.datasets, state.parts) for location in known)


def _shown(location: str) -> str:
    return decoded(location.removeprefix("file://"))
