"""A crawl from start to end: list, compare, read, post."""

import os
import time
from collections.abc import Callable
from typing import Protocol

from kg.ingest.crawl.batches import Batcher
from kg.ingest.crawl.listing import list_root
from kg.ingest.crawl.partitions import enclosing_dataset
from kg.ingest.crawl.plan import Plan, make_plan
from kg.ingest.crawl.pool import WorkerPool
from kg.ingest.crawl.rules import Rules
from kg.ingest.crawl.storage import Entry, Storage, cause_of, open_storage, storage_url
from kg.ingest.wrappers.choice import wrapper_faults, wrapper_names
from kg.ingest.wrappers.extras import install_command
from kg.model.crawling import BatchOutcome, CrawlBatch, CrawlState, FileReport
from kg.model.errors import BadInput, Forbidden, NotFound
from kg.model.locations import decoded, holds, normalise, relative_path
from kg.model.reading import Reading
from kg.model.summary import CrawlSummary, Fault


class Destination(Protocol):
    """The store, as a crawl sees it. Both methods are called in the thread that called `crawl`."""

    def crawl_state(self, root: str) -> CrawlState: ...
    def post_batch(self, batch: CrawlBatch) -> BatchOutcome: ...


def crawl(
    root: str | os.PathLike[str],
    destination: Destination,
    *,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> CrawlSummary:
    """Bring the destination up to date with a folder or file. `progress` gets the files read and those to read."""
    if jobs is not None and jobs < 1:
        raise BadInput(f"A crawl cannot run with {jobs} jobs.", "Give 1 or more, or leave it out to use every core.")
    if not os.fspath(root):
        raise BadInput("The root to crawl is empty.", 'Name a folder or a file; "." is the working folder.')
    started = time.monotonic()
    summary = CrawlSummary(normalise(root))
    url = storage_url(root)
    storage = open_storage(url)
    state = destination.crawl_state(summary.root)
    if scope := _reach(storage, state, summary):
        # A partition cannot be brought up to date without the rest of its Dataset.
        if (dataset := enclosing_dataset(scope, state.base)) != scope.location:
            scope, state = storage.entry(dataset), destination.crawl_state(dataset)
        plan = _survey(scope, storage, state, summary)
        batcher = Batcher(scope.location, plan, destination.post_batch)
        with WorkerPool(url, plan.tasks, state.settings.crawl, jobs, state.domains) as pool:
            batcher.begin()
            for answer in pool.reports():
                if answer:
                    batcher.add(*answer)
                    _note(answer[0], state.base, summary)
                if progress:
                    progress(summary.files_read, len(plan.tasks))
                batcher.flush_if_due()
        batcher.flush()
        if plan.tasks:
            summary.warnings += wrapper_faults()
        still = state.unreadable.keys() & plan.unchanged
        summary.unreadable += [Fault(relative_path(state.base, each), state.unreadable[each]) for each in still]
        _total(batcher.outcomes, plan, summary)
    summary.seconds = time.monotonic() - started
    return summary


def _reach(storage: Storage, state: CrawlState, summary: CrawlSummary) -> Entry | None:
    """The root, or `None` if one that was crawled before is out of reach."""
    try:
        return storage.entry(summary.root)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError | NotADirectoryError)
        cause = f"{_shown(summary.root)} " + ("does not exist" if missing else f"cannot be read ({cause_of(error)})")
        if _knows(state, summary.root):
            summary.warnings.append(f"{cause}; nothing was marked as deleted")
            return None
        if isinstance(error, PermissionError):
            raise Forbidden(cause, "Crawl as a user who may read it.") from error
        raise NotFound(cause, "Check the spelling, and that its storage is mounted or reachable.") from error


def _survey(root: Entry, storage: Storage, state: CrawlState, summary: CrawlSummary) -> Plan:
    wrappers = wrapper_names()
    rules = Rules(state.settings, state.base, wrappers)
    listing = list_root(root, storage, rules)
    summary.warnings += listing.warnings
    if listing.files:
        return make_plan(root.location, listing, state, rules, wrappers)
    if root.location not in listing.unlisted:
        kept = "; nothing was marked as deleted, in case it is not mounted" if _knows(state, root.location) else ""
        summary.warnings.append(f"{_shown(root.location)} is empty of files to catalog{kept}")
    return Plan()


def _note(report: FileReport, base: str, summary: CrawlSummary) -> None:
    summary.files_read += 1
    summary.bytes_read += report.size if report.checksum else 0
    for members, reading in report.reading.with_members():
        _note_faults(reading, "#".join((relative_path(base, report.location), *members)), summary)
    for module in report.reading.needs:
        warning = f"some files were not read in full for want of {module}: {install_command([module])}, and crawl again"
        summary.warnings += [] if warning in summary.warnings else [warning]


def _note_faults(reading: Reading, path: str, summary: CrawlSummary) -> None:
    if reading.error:
        summary.unreadable.append(Fault(path, reading.error))
    summary.ambiguous += [Fault(path, remark.text) for remark in reading.remarks if remark.ambiguous]
    for table in reading.tables:
        where = f"{path}#{table.name}" if len(reading.tables) > 1 else path
        summary.ambiguous += [Fault(where, remark.text) for remark in table.remarks if remark.ambiguous]


def _total(outcomes: list[BatchOutcome], plan: Plan, summary: CrawlSummary) -> None:
    summary.created = sum(outcome.created for outcome in outcomes)
    summary.updated = sum(outcome.updated for outcome in outcomes)
    summary.unchanged = sum(outcome.unchanged for outcome in outcomes) + len(plan.unchanged)
    summary.deleted = sum(outcome.deleted for outcome in outcomes)
    for faults in (summary.unreadable, summary.ambiguous):
        faults.sort(key=lambda fault: fault.path)


def _knows(state: CrawlState, root: str) -> bool:
    return any(holds(root, location) for known in (state.datasets, state.parts) for location in known)


def _shown(location: str) -> str:
    return decoded(location.removeprefix("file://"))
