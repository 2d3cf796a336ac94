"""The crawls and backups that a server runs by itself, and how each last went."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing


class JobRun(Struct, kw_only=True):
    started: datetime
    seconds: float = 0.0
    failed: bool = False
    message: str = ""
    """What it did, or why it failed."""
    warnings: list[str] = []
    """The first few of `warning_count`."""
    warning_count: int = 0


class ScheduledJob(Struct, kw_only=True):
    name: str
    kind: Literal["crawl", "backup"]
    target: str
    when: str
    running: bool = False
    due: datetime | None = None
    """`None` while no server runs."""
    last: JobRun | None = None
    last_success: datetime | None = None


class ScheduledJobs(Listing[ScheduledJob]):
    pass
