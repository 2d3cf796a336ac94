"""What a crawl reports when it ends."""

from msgspec import Struct


class Fault(Struct, frozen=True):
    """A problem with one file, which is named by its `kg:path`."""

    path: str
    cause: str


class CrawlSummary(Struct):
    """The result of crawling one root. The first four counts are of Datasets, and a partitioned folder is one."""

    root: str
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    files_read: int = 0
    bytes_read: int = 0
    seconds: float = 0.0
    unreadable: list[Fault] = []
    ambiguous: list[Fault] = []
    warnings: list[str] = []
