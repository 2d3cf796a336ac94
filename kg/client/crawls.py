"""Crawls: reads files here, with this process's credentials, and sends the store what was found."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

import msgspec

from kg.api.crawling import BatchOutcome, CrawlBatch, KnownFiles
from kg.api.summary import CrawlSummary
from kg.client.connection import Connection
from kg.client.transport import Request, Transport
from kg.model.errors import BadInput


class Crawls(Connection):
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

        summary = crawl(root, _Destination(self._transport), jobs=jobs, cluster=cluster, progress=progress)
        self._update_search_index()
        return summary

    def _crawl_files(self, files: list[Path]) -> dict[Path, Exception]:
        from kg.ingest.crawl.crawler import crawl_files

        faults = crawl_files(files, _Destination(self._transport))
        if len(faults) < len(files):
            self._update_search_index()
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
        with closing(
            watch(roots, _Destination(self._transport), PoolOptions(jobs, cluster), progress, stop)
        ) as summaries:
            for summary in summaries:
                self._update_search_index()
                yield summary

    def _update_search_index(self) -> None:
        self._transport.send(Request("POST", "/internal/index"))


class _Destination:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def crawl_state(self, root: str) -> KnownFiles:
        return self._transport.call(Request("GET", "/internal/crawl", {"root": root}, writes=True), KnownFiles)

    def post_batch(self, batch: CrawlBatch) -> BatchOutcome:
        content, headers = msgspec.msgpack.encode(batch), {"Content-Type": "application/msgpack"}
        request = Request("POST", "/internal/crawl", content=content, headers=headers, writes=True)
        return self._transport.call(request, BatchOutcome)
