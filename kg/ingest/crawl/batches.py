"""Gather reports into batches and post them, so that a crawl commits as it goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from kg.api.crawling import BatchOutcome, CrawlBatch, FileDataset, FileReport, PartGroup, Reread
from kg.ingest.crawl.groups import record_of
from kg.ingest.crawl.plan import Plan
from kg.ingest.crawl.task import TRY_AGAIN, Task

BATCH_FILES = 800
"""A batch takes all the reports that are waiting, up to this many, since RocksDB merges its tables after each load."""
_AWAITED_FILES = (100, 400, 600)
"""How many reports each batch waits for. Commits set the pace, so the first should not wait long."""
_SLOW_COMMIT, _FEWEST_FILES = 4.0, 400
"""A commit is slow where it reads much of a large store, and holds all that in memory. Batches then shrink to fit."""
BATCH_BYTES = 16 << 20
BATCH_SECONDS = 2.0
BATCH_GONE = 1000
_ROUNDS = 5
_INCOMPLETE = "incomplete"
"""Matches no feed, so the next crawl tries its parts again. A blank one would tell of a commit that was cut short."""

Post = Callable[[CrawlBatch], BatchOutcome]


class Pool(Protocol):
    """Reads a crawl's files, in local processes or on a cluster."""

    def reports(self) -> Iterator[tuple[FileReport, int] | None]: ...


def carry_out(
    root: str,
    plan: Plan,
    post: Post,
    open_pool: Callable[[list[Task]], AbstractContextManager[Pool]],
    observe: Callable[[FileReport | None], None] = lambda _: None,
) -> list[BatchOutcome]:
    """Read and post all that a plan holds. A feed may take further rounds, for the parts that the store asks for."""
    outcomes: list[BatchOutcome] = []
    for left in reversed(range(_ROUNDS)):
        batcher = Batcher(root, plan, post)
        with open_pool(plan.tasks) as pool:
            batcher.begin()
            for answer in pool.reports():
                observe(batcher.add(*answer) if answer else None)
                batcher.flush_if_due(is_idle=answer is None)
            batcher.flush()
        outcomes += batcher.outcomes
        unsettled = batcher.unsettled | {at: again for each in batcher.outcomes for at, again in each.unsettled.items()}
        if not unsettled:
            return outcomes
        plan = Plan(feeds={location: plan.feeds[location] for location in unsettled})
        for location, again in unsettled.items():
            plan.feeds[location].dataset.is_final = left <= 2
            plan.tasks += plan.feeds[location].groups(again.parts, again.conventions)
    return [*outcomes, BatchOutcome(refused=dict.fromkeys(plan.feeds, "another crawl kept changing it; crawl again"))]


class Batcher:
    """Posts reports in batches. Deletions go first, so that a move is recognised; a feed goes with its last group."""

    def __init__(self, root: str, plan: Plan, post: Post) -> None:
        self.outcomes: list[BatchOutcome] = []
        self.unsettled: dict[str, Reread] = {}
        """The feeds that were not posted, since a group of theirs ended its worker."""
        self._plan = plan
        self._post = post
        self._batch = CrawlBatch(root=root, mounts=plan.mounts, verdicts=plan.verdicts)
        self._count, self._bytes = len(plan.mounts) + len(plan.verdicts), 0
        self._since, self._most = time.monotonic(), BATCH_FILES
        self._groups = {task.file.location: (task.feed, task) for task in plan.tasks if task.feed}
        self._awaited = Counter(feed for feed, _ in self._groups.values())
        self._parts_read = Counter[str]()

    def begin(self) -> None:
        """Queue the deletions, and the feeds that have no part to read."""
        for start in range(0, len(self._plan.gone), BATCH_GONE):
            self.flush()
            self._batch.gone = self._plan.gone[start : start + BATCH_GONE]
            self._count += 1
        for location in self._plan.feeds:
            self._add_feed_if_read(location)
            self.flush_if_due()

    def add(self, report: FileReport, size: int) -> FileReport | None:
        """Queue a report and return it, unless its files must be read again."""
        self._count += 1
        self._bytes += size
        if report.location not in self._groups:
            placement, options = self._plan.placements[report.location]
            self._batch.files.append(FileDataset(placement, report, options.statistics, options.values))
            return report
        location, task = self._groups[report.location]
        feed = self._plan.feeds[location]
        self._awaited[location] -= 1
        if report.group is None and len(task.parts) > 1:
            feed.apart.update(parts := [part.file.location for part in task.parts])
            self.unsettled.setdefault(location, Reread([], task.conventions)).parts += parts
            return None
        if report.group is None:
            report.group, report.reading.error = PartGroup(location, [record_of(report)], task.conventions), None
        if any(part.fingerprint == TRY_AGAIN for part in report.group.parts):
            feed.dataset.fingerprint = _INCOMPLETE
        self._batch.groups.append(report)
        self._parts_read[location] += len(task.parts)
        self._add_feed_if_read(location)
        return report

    def flush_if_due(self, *, is_idle: bool = False) -> None:
        most = min(self._most, _AWAITED_FILES[: len(self.outcomes) + 1][-1]) if is_idle else self._most
        if self._count >= most or self._bytes >= BATCH_BYTES or time.monotonic() - self._since >= BATCH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._count:
            began = time.monotonic()
            self.outcomes.append(self._post(self._batch))
            seconds = max(time.monotonic() - began, 0.001)
            self._most = min(BATCH_FILES, max(_FEWEST_FILES, int(self._count * _SLOW_COMMIT / seconds)))
            self._batch = CrawlBatch(root=self._batch.root)
            self._count = self._bytes = 0
        self._since = time.monotonic()

    def _add_feed_if_read(self, location: str) -> None:
        if not self._awaited[location] and location not in self.unsettled:
            self._batch.feeds.append(self._plan.feeds[location].dataset)
            self._count += 1 + self._parts_read[location]  # a commit describes each part, as it does each file
