"""`kg crawl`."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import clipped, print_json, print_text, say, warn
from kg.model.errors import KgError
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.crawling import CrawlPreview, CrawlSummary
    from kg.client.client import Client

_PATTERNS_SHOWN = 3


@kg.command()
@click.argument("roots", metavar="ROOT...", nargs=-1, required=True)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Files to read at once (default: one per core).")
@click.option("--cluster", metavar="ADDRESS", help="Read on the Dask cluster whose scheduler is at this address.")
@click.option("--watch", is_flag=True, help="Keep up with changes until stopped.")
@click.option("--confirm-deleted", is_flag=True, help="Mark as deleted what an emptied or unmounted folder held.")
@click.option("--dry-run", is_flag=True, help="Show how the files would be grouped into feeds, and catalog nothing.")
def crawl(
    roots: tuple[str, ...],
    jobs: int | None,
    cluster: str | None,
    watch: bool,
    confirm_deleted: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Catalog each ROOT, reading only what has changed: a folder, a file, s3://... or postgresql://..."""
    if jobs and cluster:
        raise click.UsageError("--jobs and --cluster exclude each other: a cluster has its own number of workers.")
    if watch and confirm_deleted:
        raise click.UsageError(
            "--confirm-deleted is for one crawl. Run it without --watch; a watch may go on beside it."
        )
    if watch and dry_run:
        raise click.UsageError("--dry-run looks once and stores nothing. Run it without --watch.")
    if dry_run:
        lake = client()
        previews = [
            lake.preview_crawl(root, jobs=jobs, cluster=cluster, confirm_deleted=confirm_deleted) for root in roots
        ]
        warn(warning for preview in previews for warning in preview.warnings)
        if as_json:
            print_json({"results": previews})
        else:
            print_text("\n".join(line for preview in previews for line in _preview_lines(preview)))
        return
    if watch:
        succeed_when_stopped()
        line = _json_line if as_json else closing_line
        watch_roots(client(), roots, lambda summary: _print_now(line(summary)), jobs, cluster)
        return
    from kg.ingest.crawl.launch import early_launch

    gc.set_threshold(5_000_000)  # readings are many small objects with no cycles, which Python would scan in vain
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start threads that only spin
    with nullcontext() if cluster else early_launch():
        summaries = crawl_roots(
            client(), roots, jobs, print_text if not as_json else say, cluster, confirm_deleted=confirm_deleted
        )
    if as_json:
        print_json({"results": summaries})
    if refused := [fault for summary in summaries for fault in summary.refused]:
        cause = f"{counted(len(refused), 'file')} could not be stored, such as {refused[0].path}: {refused[0].cause}"
        raise KgError(clipped(cause, 400), "The rest is stored. Mend the cause, and crawl again.")


def crawl_roots(
    lake: "Client",
    roots: Sequence[str],
    jobs: int | None,
    report: Callable[[str], None],
    cluster: str | None = None,
    *,
    confirm_deleted: bool = False,
) -> list["CrawlSummary"]:
    summaries = []
    for root in roots:
        try:
            with _progress_bar() as progress:
                summary = lake.crawl(
                    root, jobs=jobs, cluster=cluster, progress=progress, confirm_deleted=confirm_deleted
                )
        except SystemExit:
            say("Interrupted. What was stored is kept; crawl again to go on from there.")
            raise
        _warn(summary)
        report(closing_line(summary))
        summaries.append(summary)
    return summaries


def watch_roots(
    lake: "Client",
    roots: Sequence[str],
    report: Callable[["CrawlSummary"], None],
    jobs: int | None = None,
    cluster: str | None = None,
) -> None:
    """Crawl the roots, and report each later change until the process is stopped."""
    bar: Callable[[int, int], None] | None = None

    def advance(done: int, total: int) -> None:
        if bar:
            bar(done, total)

    with closing(lake.watch(*roots, jobs=jobs, cluster=cluster, progress=advance)) as summaries:
        for _ in roots:
            with _progress_bar() as bar:
                summary = next(summaries)
            _warn(summary)
            report(summary)
        say("Watching for changes. Ctrl-C stops it.")
        for summary in summaries:
            _warn(summary)
            report(summary)


def succeed_when_stopped() -> None:
    """Exit with 0 on SIGINT and SIGTERM, since that is how a watch or a server ends."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))


def _print_now(line: str) -> None:
    print_text(line)
    sys.stdout.flush()


def _json_line(summary: "CrawlSummary") -> str:
    import msgspec

    return msgspec.json.encode(summary).decode()


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Listing", total=None)
        yield lambda done, total: bar.update(task, description="Reading", completed=done, total=total)


def _warn(summary: "CrawlSummary") -> None:
    from kg.display.crawls import FAULTS_SHOWN

    warn(summary.warnings)
    for fault in summary.refused[:FAULTS_SHOWN]:
        say(f"refused: {fault.path}: {clipped(fault.cause, 300)}")
    for kind, faults, term in (
        ("unreadable", summary.unreadable, "kg:readError"),
        ("ambiguous", summary.ambiguous, "kg:ambiguity"),
    ):
        for fault in faults[:FAULTS_SHOWN]:
            say(f"{kind}: {fault.path}: {clipped(fault.cause, 300)}")
        if len(faults) > FAULTS_SHOWN:
            listing = f"SELECT ?path ?why {{ ?d kg:path ?path ; kg:current/{term} ?why }}"
            say(f"{kind}: and {len(faults) - FAULTS_SHOWN:,} more; list them with: kg query '{listing}'")


def _preview_lines(preview: "CrawlPreview") -> Iterator[str]:
    from kg.rdf.locations import plain_path

    for group in preview.groups:
        facts = [
            counted(group.files, "file") + (f" in {counted(group.partitions, 'partition')}" * bool(group.partitions))
        ]
        facts += [f"by {', '.join(group.keys)}"] if group.keys else []
        facts += [f"{group.first_date} to {group.last_date}"] if group.first_date else []
        facts += [f"takes in {counted(group.folded, 'dataset')}"] if group.folded else []
        yield f"{group.kind:<6}  {group.path}: {'; '.join(facts)}"
        if group.patterns != [group.path]:
            more = len(group.patterns) - _PATTERNS_SHOWN
            yield f"        {'  '.join(group.patterns[:_PATTERNS_SHOWN])}" + (
                f"  and {more:,} more" if more > 0 else ""
            )
        yield f"        {group.reason}"
    feeds = counted(sum(group.kind == "feed" for group in preview.groups), "feed")
    deleted = f"; {preview.deleted:,} would be marked as deleted" if preview.deleted else ""
    root = plain_path(preview.root)
    yield f"{root}: {feeds} and {counted(preview.single, 'other dataset')}{deleted}; nothing was stored"


def closing_line(summary: "CrawlSummary") -> str:
    from kg.display.crawls import amount_read, dataset_counts, root_name

    unreadable = f"; {len(summary.unreadable):,} unreadable" if summary.unreadable else ""
    refused = f"; {len(summary.refused):,} refused" if summary.refused else ""
    return f"{root_name(summary)}: {dataset_counts(summary)}; read {amount_read(summary)}{unreadable}{refused}"
