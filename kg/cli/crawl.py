"""`kg crawl`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import clipped, counted, in_bytes, print_json, print_text, say

if TYPE_CHECKING:
    from kg.client.client import Client
    from kg.model.summary import CrawlSummary

_FAULTS_SHOWN = 10


@click.command()
@click.argument("roots", metavar="ROOT...", nargs=-1, required=True)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Files to read at once (default: one per core).")
@json_option
@store_options
def crawl(roots: tuple[str, ...], jobs: int | None, as_json: bool) -> None:
    """Catalog the files under each ROOT, reading only what has changed."""
    summaries = crawl_roots(client(), roots, jobs, print_text if not as_json else say)
    if as_json:
        print_json({"results": summaries})


def crawl_roots(
    lake: "Client", roots: Sequence[str], jobs: int | None, report: Callable[[str], None]
) -> list["CrawlSummary"]:
    summaries = []
    for root in roots:
        try:
            with _progress_bar() as progress:
                summary = lake.crawl(root, jobs=jobs, progress=progress)
        except SystemExit:
            say("Interrupted. What was stored is kept; crawl again to go on from there.")
            raise
        _warn(summary)
        report(_closing_line(summary))
        summaries.append(summary)
    return summaries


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
    for warning in summary.warnings:
        say(f"warning: {warning}")
    for kind, faults, term in (
        ("unreadable", summary.unreadable, "kg:readError"),
        ("ambiguous", summary.ambiguous, "kg:ambiguity"),
    ):
        for fault in faults[:_FAULTS_SHOWN]:
            say(f"{kind}: {fault.path}: {clipped(fault.cause, 300)}")
        if len(faults) > _FAULTS_SHOWN:
            listing = f"SELECT ?path ?why {{ ?d kg:path ?path ; kg:current/{term} ?why }}"
            say(f"{kind}: and {len(faults) - _FAULTS_SHOWN:,} more; list them with: kg query '{listing}'")


def _closing_line(summary: "CrawlSummary") -> str:
    from kg.model.locations import decoded

    fates = {"new": summary.created, "changed": summary.updated, "unchanged": summary.unchanged}
    fates |= {"deleted": summary.deleted}
    counts = ", ".join(f"{count:,} {fate}" for fate, count in fates.items() if count) or "no datasets"
    unreadable = f"; {len(summary.unreadable):,} unreadable" if summary.unreadable else ""
    read = f"{counted(summary.files_read, 'file')} ({in_bytes(summary.bytes_read)})"
    return (
        f"{decoded(summary.root).removeprefix('file://')}: {counts}; read {read} in {summary.seconds:.1f} s{unreadable}"
    )
