"""Lays out the summary of a crawl, and shows its progress in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kg.api.blocks import Block, Facts, Grid, Paragraph, blocks_of
from kg.api.crawling import CrawlSummary
from kg.model.plain_text import clipped
from kg.rdf.locations import plain_path
from kg.values.amounts import counted, in_bytes

Progress = Callable[[int, int], None]
FAULTS_SHOWN = 10
_REDRAW_SECONDS = 0.2


@blocks_of.register
def _summary(summary: CrawlSummary) -> Iterator[Block]:
    yield Paragraph(root_name(summary), is_heading=True)
    warnings = [("warning", warning) for warning in summary.warnings]
    yield Facts([("datasets", dataset_counts(summary)), ("read", amount_read(summary)), *warnings])
    kinds = {"refused": summary.refused, "unreadable": summary.unreadable, "ambiguous": summary.ambiguous}
    for kind, faults in kinds.items():
        if faults:
            yield Grid((kind, "cause"), [(fault.path, clipped(fault.cause, 300)) for fault in faults[:FAULTS_SHOWN]])
        if len(faults) > FAULTS_SHOWN:
            yield Paragraph(f"and {len(faults) - FAULTS_SHOWN:,} more; `.{kind}` lists them")


def root_name(summary: CrawlSummary) -> str:
    return plain_path(summary.root)


def dataset_counts(summary: CrawlSummary) -> str:
    statuses = {"new": summary.created, "changed": summary.updated, "unchanged": summary.unchanged}
    statuses |= {"deleted": summary.deleted, "folded into feeds": summary.folded}
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count) or "no datasets"


def amount_read(summary: CrawlSummary) -> str:
    read = f"{counted(summary.files_read, 'file')} ({in_bytes(summary.bytes_read)})"
    if summary.root.startswith("postgres:"):
        read = counted(summary.files_read, "dataset")
    return f"{read} in {summary.seconds:.1f} s"


@contextmanager
def notebook_progress() -> Iterator[Progress | None]:
    """Show a bar under the running cell, and remove it at the end. Outside a Jupyter kernel, yield `None`."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield None
        return

    def bar(words: str, attributes: str = "") -> dict[str, str]:
        return {"text/plain": words, "text/html": f"<progress{attributes}></progress> {words}"}

    handle = ipython.display.display(bar("Listing"), raw=True, display_id=True)
    drawn = -_REDRAW_SECONDS

    def advance(done: int, total: int) -> None:
        nonlocal drawn
        if done == total or time.monotonic() - drawn >= _REDRAW_SECONDS:
            drawn = time.monotonic()
            handle.update(bar(f"Reading {done:,} of {total:,}", f' value="{done}" max="{total}"'), raw=True)

    try:
        yield advance
    finally:
        handle.update({"text/plain": "", "text/html": ""}, raw=True)
