"""Crawling: files are read here, with this process's credentials, and the store is sent what was found."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

import msgspec

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlState
from kg.api.summary import CrawlSummary
from kg.client.connection import Connection
from kg.client.link import Link, Request, decode
from kg.model.errors import BadInput


class Crawling(Connection):
    def crawl(
        self,
        root: str | os.PathLike[str],
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> CrawlSummary:
        """Catalog a folder, a file, a URL or a database, reading only what has changed.

        `jobs` is the number of reading processes, by default one for each core. `cluster` is the address of a
        Dask scheduler whose workers read instead. `progress` is called with the number of files read so far and the
        number to read.
        """
        from kg.ingest.crawl.crawler import crawl

        summary = crawl(root, _Destination(self._link), jobs=jobs, cluster=cluster, progress=progress)
        self._link.send(Request("POST", "/internal/index"))
        return summary

    def _crawl_each(self, files: list[Path]) -> dict[Path, Exception]:
        from kg.ingest.crawl.crawler import crawl_files

        faults = crawl_files(files, _Destination(self._link))
        if len(faults) < len(files):
            self._link.send(Request("POST", "/internal/index"))
        return faults

    def watch(
        self,
        *roots: str | os.PathLike[str],
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        stop: threading.Event | None = None,
    ) -> Generator[CrawlSummary, None, None]:
        """Crawl the roots and keep up with them, until the loop over this is left or `stop` is set.

        Yields the summary of each root's first crawl, which `progress` follows, and then of each that has news.
        """
        from kg.ingest.crawl.crawler import PoolOptions
        from kg.ingest.crawl.watching import watch

        if not roots:
            raise BadInput("There is nothing to watch.", "Name at least one root.")
        with closing(watch(roots, _Destination(self._link), PoolOptions(jobs, cluster), progress, stop)) as summaries:
            for summary in summaries:
                self._link.send(Request("POST", "/internal/index"))
                yield summary


class _Destination:
    def __init__(self, link: Link) -> None:
        self._link = link

    def crawl_state(self, root: str) -> CrawlState:
        return decode(self._link.send(Request("GET", "/internal/crawl", {"root": root}, writes=True)), CrawlState)

    def post_batch(self, batch: CrawlBatch) -> BatchOutcome:
        content, headers = msgspec.msgpack.encode(batch), {"Content-Type": "application/msgpack"}
        request = Request("POST", "/internal/crawl", content=content, headers=headers, writes=True)
        return decode(self._link.send(request), BatchOutcome)
