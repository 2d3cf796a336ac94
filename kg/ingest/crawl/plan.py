"""Compare a listing with what the store knows, and say what is left to do."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kg.api.crawling import GROUP_BYTES, GROUP_PARTS, FeedDataset, KnownFiles, Placement, Verdict
from kg.ingest.crawl.feeds.grouping import Feed, Grouping
from kg.ingest.crawl.feeds.scope import Scope
from kg.ingest.crawl.listing import Listing
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.task import Task
from kg.ingest.wrappers.plugins import without_needs
from kg.model.parts import Conventions
from kg.model.reading import ReadOptions
from kg.rdf.locations import ancestry, holds


class FeedPlan(Struct):
    """A feed that has changed, with a task for each of its parts, since the store may ask for any to be read again."""

    dataset: FeedDataset
    parts: dict[str, Task]
    apart: set[str] = set()
    """The parts of groups that ended their worker. Each is then read alone, to find the one at fault."""

    def groups(self, locations: Iterable[str], conventions: Conventions) -> Iterator[Task]:
        """Gather some of the parts into tasks."""
        groups: list[list[Task]] = []
        for part in (self.parts[location] for location in sorted(locations)):
            last = (
                groups[-1]
                if groups and self.apart.isdisjoint((part.file.location, groups[-1][0].file.location))
                else []
            )
            size = sum(each.file.size for each in (*last, part))
            if last and len(last) < GROUP_PARTS and size <= GROUP_BYTES and last[0].options == part.options:
                last.append(part)
            else:
                groups.append([part])
        for parts in groups:
            file, options = replace(parts[0].file, size=sum(part.file.size for part in parts)), parts[0].options
            overrides, feed = self.dataset.overrides, self.dataset.location
            yield Task(file, fingerprint_of(options), options, None, overrides, feed, parts, conventions)


class Plan(Struct):
    """The work of one crawl."""

    tasks: list[Task] = []
    placements: dict[str, tuple[Placement, ReadOptions]] = {}
    """By location, for the files to read that are Datasets of their own."""
    feeds: dict[str, FeedPlan] = {}
    """By location. Those of their parts that the store lacks are among the tasks, in groups."""
    gone: list[str] = []
    unchanged: list[str] = []
    mounts: dict[str, bool] = {}
    """The folders to remember as mount points, and those to forget."""
    verdicts: dict[str, Verdict | None] = {}

    def extend(self, other: "Plan") -> None:
        """Add another plan's work, apart from the Datasets that this one has already."""
        self.tasks += [
            task for task in other.tasks if task.feed not in self.feeds and task.file.location not in self.placements
        ]
        self.placements |= other.placements
        self.feeds = other.feeds | self.feeds if other.feeds else self.feeds
        self.gone += other.gone
        self.unchanged += other.unchanged
        self.mounts |= other.mounts
        self.verdicts |= other.verdicts


def make_plan(
    scope: Scope, listing: Listing, grouping: Grouping, state: KnownFiles, rules: PathRules, wrappers: Collection[str]
) -> Plan:
    plan, fingerprints = Plan(verdicts=grouping.verdicts), without_needs(state.datasets)
    readers = fingerprint_of(sorted(wrappers))
    for file in grouping.files:
        if file.location in listing.growing:
            continue
        placement, options = rules.for_dataset(file.location, folder=file.is_table)
        log = listing.logs.get(file.location)
        # Reading a database can alter the change time of its log, so that is left out.
        version = f"{file.version} {log.size} {log.mtime}" if log else file.version
        fingerprint = fingerprint_of(file.size, version, options, placement, readers)
        if fingerprint == fingerprints.get(file.location):
            plan.unchanged.append(file.location)
        else:
            plan.tasks.append(Task(file, fingerprint, options, overrides=state.overrides.get(file.location, [])))
            plan.placements[file.location] = placement, options

    for feed in grouping.feeds:
        rewritten = any(part.location in listing.growing and part.location in state.parts for part in feed.parts)
        # A feed that is seen only in part would seem to have lost rows.
        if rewritten or (feed.location in state.datasets and feed.location in grouping.partly_seen):
            plan.unchanged.append(feed.location)
        elif feed.partitions:
            feed.parts = [part for part in feed.parts if part.location not in listing.growing]
            _plan_feed(plan, feed, state, rules, readers)
    plan.gone = _gone(scope, listing, grouping, state)
    return plan


def _gone(scope: Scope, listing: Listing, grouping: Grouping, state: KnownFiles) -> list[str]:
    present = {file.location for file in grouping.files} | grouping.outside | grouping.partly_seen
    present.update(listing.pathless)
    present |= {location for feed in grouping.feeds for location in (feed.location, *feed.folded)}
    present |= {folder for location in listing.unlisted for folder in ancestry(location)} - state.feeds.keys()
    unseen = {*listing.unlisted, *listing.passed_over}
    return sorted(
        location
        for location in state.datasets.keys() - present
        if holds(scope.folder, location)
        and (scope.is_asked(location) or location in grouping.shrunk)
        and unseen.isdisjoint(ancestry(location))
    )


def _plan_feed(plan: Plan, feed: Feed, state: KnownFiles, rules: PathRules, readers: str) -> None:
    location, layout, tasks = feed.location, feed.layout, {}
    for part in sorted(feed.parts, key=lambda part: part.location):
        options = rules.for_part(part.location, location)
        tasks[part.location] = Task(part, fingerprint_of(part.size, part.version, options, readers), options)
    placement = rules.for_feed(location, layout.folder, max(tasks))
    fingerprint = fingerprint_of(placement, layout, [(part, task.fingerprint) for part, task in tasks.items()])
    if fingerprint == state.datasets.get(location) and not feed.folded:
        plan.unchanged.append(location)
        return
    dataset = FeedDataset(layout, placement, location, fingerprint, feed.partitions, folded=feed.folded)
    dataset.statistics = all(task.options.statistics for task in tasks.values())
    dataset.values = all(task.options.values for task in tasks.values())
    # What a person called personal in one day's file is so in the table.
    inherited = (each for former in feed.folded for each in state.overrides.get(former, ()) if each.personal)
    dataset.overrides = [*state.overrides.get(location, ()), *{each.column: each for each in inherited}.values()]
    plan.feeds[location] = planned = FeedPlan(dataset, tasks)
    known = state.feeds.get(location)
    unread = [part for part, task in tasks.items() if task.fingerprint != state.parts.get(part)]
    plan.tasks += planned.groups(unread, known.conventions if known else Conventions())


def links_to_lost_folders(listing: Listing, state: KnownFiles) -> set[str]:
    """Find the broken links that used to lead to a folder, which may only be unmounted."""
    if not listing.broken_links:
        return set()
    folders = {location.rpartition("/")[0] for location in (*state.datasets, *state.parts)}
    return {above for folder in folders for above in ancestry(folder)}.intersection(listing.broken_links)


def fingerprint_of(*facts: object) -> str:
    return blake2b(msgspec.msgpack.encode(facts), digest_size=12).hexdigest()
