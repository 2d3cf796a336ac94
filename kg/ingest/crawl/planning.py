"""Plans crawls apart from running them: to show how files would be grouped, or to crawl many files at once."""

import os
from pathlib import Path

from kg.api.crawling import CrawlPreview, KnownFiles, PlannedGroup
from kg.ingest.crawl.addresses import is_database
from kg.ingest.crawl.batches import carry_out
from kg.ingest.crawl.crawler import Crawl, Destination, PoolOptions
from kg.ingest.crawl.feeds.grouping import Feed, Grouping, Run
from kg.ingest.crawl.feeds.scope import Scope
from kg.ingest.crawl.listing import Listing
from kg.ingest.crawl.plan import Plan
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import FileInfo, Storage, storage_url
from kg.model.errors import BadInput, KgError, StoreError
from kg.rdf.locations import holds, name_of, normalise, relative_path


class _Planner(Crawl):
    """Plans a crawl, and stores nothing. Those of the `companions` that the same listing serves are planned too."""

    planned: tuple[str, Plan, KnownFiles] | None = None
    scope: Scope | None = None
    grouping = Grouping()
    companions: frozenset[str] = frozenset()

    def _scope(self, root: FileInfo, state: KnownFiles, rules: PathRules) -> Scope:
        scope = Scope(root, state, rules)
        for location in self.companions if scope.folder != root.location else ():
            if holds(scope.folder, location):
                other = Scope(FileInfo(location, name_of(location), "file"), state, rules)
                if other.folder == scope.folder:
                    scope.include(other)
        return scope

    def _group(self, scope: Scope, listing: Listing, storage: Storage, state: KnownFiles, rules: PathRules) -> Grouping:
        self.scope, self.grouping = scope, super()._group(scope, listing, storage, state, rules)
        return self.grouping

    def _read(self, root: str, plan: Plan, state: KnownFiles) -> None:
        self.planned = root, plan, state


def preview_crawl(
    root: str | os.PathLike[str], destination: Destination, options: PoolOptions, *, confirm_deleted: bool = False
) -> CrawlPreview:
    """Say how a crawl would group the files under a root. It reads the few files that a crawl would compare."""
    planner = _Planner(root, destination, options, confirm_deleted=confirm_deleted)
    if is_database(root):
        raise BadInput("A dry run shows how files are grouped, and a database has none.", "Crawl it without one.")
    summary = planner.run()
    preview = CrawlPreview(summary.root, warnings=summary.warnings)
    if planner.planned:
        (_, plan, state), grouping = planner.planned, planner.grouping
        groups = [_feed(each, state.base) for each in grouping.feeds] + [
            _run(each, state.base) for each in grouping.runs
        ]
        preview.groups = sorted(groups, key=lambda group: group.path)
        preview.single, preview.deleted = len(grouping.files), len(plan.gone)
    return preview


def _feed(feed: Feed, base: str) -> PlannedGroup:
    dates = [unit.date for unit in feed.partitions if unit.date]
    return PlannedGroup(
        "feed",
        relative_path(base, feed.location),
        len(feed.parts),
        _from_base(feed.layout.patterns, feed.layout.folder, base),
        " ".join(filter(None, (feed.layout.reason, feed.layout.uncounted))),
        iri=feed.location,
        partitions=sum(unit.location != feed.location for unit in feed.partitions),
        keys=list(dict.fromkeys(key for unit in feed.partitions for key, _ in unit.keys)),
        first_date=min(dates, default=None),
        last_date=max(dates, default=None),
        folded=len(feed.folded),
    )


def _run(run: Run, base: str) -> PlannedGroup:
    patterns, is_copies = _from_base(run.patterns, run.folder, base), run.verdict.kind == "copies"
    reason = f"These files {'are taken for full copies' if is_copies else 'stay apart'}: {run.verdict.reason}."
    return PlannedGroup("copies" if is_copies else "apart", patterns[0], run.files, patterns, reason)


def _from_base(patterns: tuple[str, ...], folder: str, base: str) -> list[str]:
    return [pattern if folder == base else f"{relative_path(base, folder)}/{pattern}" for pattern in patterns]


def crawl_files(files: list[Path], destination: Destination) -> dict[Path, Exception]:
    """Crawl many local files with one pool and few commits. Return the cause for each that could not be crawled."""
    faults: dict[Path, Exception] = {}
    locations = {file: normalise(file) for file in files}
    present = frozenset(location for file, location in locations.items() if file.is_file())
    whole, done, state = Plan(), set[str](), None
    for file, location in locations.items():
        if location in done or any(normalise(each) in done for each in file.parents):
            continue
        try:
            planner = _Planner(file, destination, PoolOptions())
            planner.companions = present
            planner.run()
        except StoreError:
            raise
        except (KgError, OSError) as error:
            faults[file] = error
            continue
        if planner.planned and planner.scope:
            root, plan, state = planner.planned
            whole.extend(plan)
            done |= planner.scope.asked
    if state is None:
        return faults
    # No root is named, or the files' folder would be taken for one that was crawled.
    url, known = storage_url(str(file)), state
    outcomes = carry_out("", whole, destination.post_batch, lambda tasks: PoolOptions().pool(root, url, tasks, known))
    refused = {location: cause for outcome in outcomes for location, cause in outcome.refused.items()}
    return faults | {file: KgError(refused[location]) for file, location in locations.items() if location in refused}
