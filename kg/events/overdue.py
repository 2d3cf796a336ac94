"""Notices that a table's data has not come, or is older than its contract allows, which no write would tell."""

import time

from kg.infer.measures.anomalies.step import overdue
from kg.infer.measures.contracts.step import gone_stale
from kg.model.caller import SYSTEM_CALLER
from kg.writer import Writer

CHECK_EVERY = 10.0


def notice_overdue(writer: Writer, crawled: str | None = None) -> None:
    """Commit only if some table's data is due. `crawled` is a root that has just been looked through."""
    if overdue(writer.view(), time.time(), crawled).revisit:
        writer.commit(SYSTEM_CALLER, lambda view: overdue(view, time.time(), crawled), trusted=True)
    if gone_stale(writer.view()).revisit:
        writer.commit(SYSTEM_CALLER, gone_stale, trusted=True)
