"""Crawls many local files together: one pool of workers, and as few commits as a folder would take."""

from collections.abc import Iterable
from pathlib import Path

from kg.api.crawling import CrawlState
from kg.ingest.crawl.batches import Batcher
from kg.ingest.crawl.crawler import Crawl, Destination, Workers
from kg.ingest.crawl.plan import Plan
from kg.ingest.crawl.storage import storage_url
from kg.model.errors import KgError, StoreError
from kg.rdf.locations import holds, normalise


class _Planner(Crawl):
    """A crawl that stops short of reading."""

    planned: tuple[str, Plan, CrawlState] | None = None

    def _read(self, root: str, plan: Plan, state: CrawlState) -> None:
        self.planned = root, plan, state


def crawl_each(files: Iterable[Path], destination: Destination) -> dict[Path, Exception]:
    """As a crawl of each file would. It gives the cause for each that could not be crawled."""
    faults: dict[Path, Exception] = {}
    plans: dict[str, Plan] = {}
    for file in files:
        if any(normalise(each) in plans for each in (file, *file.parents)):
            continue
        try:
            (planner := _Planner(file, destination, Workers())).run()
        except StoreError:
            raise
        except (KgError, OSError) as error:
            faults[file] = error
            continue
        if planner.planned:
            root, plan, state = planner.planned
            if root != normalise(file):  # a part brings its whole folder
                plans = {known: each for known, each in plans.items() if not holds(root, known)}
            plans[root] = plan
    if not plans:
        return faults
    whole = Plan()
    for plan in plans.values():
        whole.extend(plan)
    # No root is named, or the files' folder would be taken for one that was crawled.
    batcher = Batcher("", whole, destination.post_batch)
    with Workers().pool(root, storage_url(str(file)), whole.tasks, state) as pool:
        batcher.begin()
        for answer in pool.reports():
            if answer:
                batcher.add(*answer)
            batcher.flush_if_due()
        batcher.flush()
    return faults
