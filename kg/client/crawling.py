"""Crawling: files are read here, with this process's credentials, and the store is sent what was found."""

import os
from collections.abc import Callable

import msgspec

from kg.client.connection import Connection
from kg.client.link import Link, Request, decode
from kg.model.crawling import BatchOutcome, CrawlBatch, CrawlState
from kg.model.summary import CrawlSummary


class Crawling(Connection):
    def crawl(
        self,
        root: str | os.PathLike[str],
        *,
        jobs: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> CrawlSummary:
        """Catalog a folder or a file, reading only what has changed.

        `jobs` is the number of reading processes, by default one for each core. `progress` is called with the
        number of files read so far and the number to read.
        """
        from kg.ingest.crawl.crawler import crawl

        summary = crawl(root, _Destination(self._link), jobs=jobs, progress=progress)
        self._link.send(Request("POST", "/internal/index"))
        return summary


class _Destination:
    def __init__(self, link: Link) -> None:
        self._link = link

    def crawl_state(self, root: str) -> CrawlState:
        return decode(self._link.send(Request("GET", "/internal/crawl", {"root": root}, writes=True)), CrawlState)

    def post_batch(self, batch: CrawlBatch) -> BatchOutcome:
        content, headers = msgspec.msgpack.encode(batch), {"Content-Type": "application/msgpack"}
        request = Request("POST", "/internal/crawl", content=content, headers=headers, writes=True)
        return decode(self._link.send(request), BatchOutcome)
