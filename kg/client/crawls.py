"""Tells the store which data exists: by a crawl, which reads with this process's credentials, or by registration."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import msgspec

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlPreview, CrawlSummary, KnownFiles
from kg.api.maintenance import Embedding
from kg.api.registry import Holding, Holdings, Registered
from kg.api.tabular import with_tables
from kg.client.connection import Connection, Place, listed, location_of, name_of
from kg.client.contracts import count_for_contracts
from kg.client.transport import Request, Transport
from kg.display.crawls import notebook_progress
from kg.model.errors import BadInput, Forbidden

_PAGE = 1000


class Crawls(Connection):
    def crawl(
        self,
        root: Place,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        confirm_deleted: bool = False,
    ) -> CrawlSummary:
        """Catalog a folder, a file, a URL or a database, reading only what has changed.

        `jobs` is the number of reading processes, by default one for each core. `cluster` is the address of a
        Dask scheduler whose workers read instead. `progress` is called with the number of files read so far and the
        number to read; without it, a notebook shows a bar. `confirm_deleted` says that the files of an emptied or
        unmounted folder are really gone.
        """
        from kg.ingest.crawl.crawler import crawl

        destination = _Destination(self._transport)
        with nullcontext(progress) if progress else notebook_progress() as advance:
            summary = crawl(
                name_of(root),
                destination,
                jobs=jobs,
                cluster=cluster,
                progress=advance,
                confirm_deleted=confirm_deleted,
            )
            self._notice_overdue(summary)
            count_for_contracts(self._transport, retry=summary.root)
            self._update_search_index()
        summary.warnings += self._rule_warnings()
        return with_tables(summary)

    def preview_crawl(
        self,
        root: str | os.PathLike[str],
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        confirm_deleted: bool = False,
    ) -> CrawlPreview:
        """Say how `crawl` would group the files under a root into feeds, and catalog nothing."""
        from kg.ingest.crawl.crawler import PoolOptions
        from kg.ingest.crawl.planning import preview_crawl

        destination = _Destination(self._transport)
        return with_tables(
            preview_crawl(root, destination, PoolOptions(jobs, cluster), confirm_deleted=confirm_deleted)
        )

    def _crawl_files(self, files: list[Path]) -> dict[Path, Exception]:
        from kg.ingest.crawl.planning import crawl_files

        faults = crawl_files(files, _Destination(self._transport, "/internal/run-files"))
        if len(faults) < len(files):
            count_for_contracts(self._transport)
            with suppress(Forbidden):  # a writer leaves that to the next search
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

        Yields the summary of each root's first crawl, which `progress` follows, and then of each with changes.
        """
        from kg.ingest.crawl.crawler import PoolOptions
        from kg.ingest.crawl.watching import watch

        if not roots:
            raise BadInput("There is nothing to watch.", "Name at least one root.")
        with closing(
            watch(roots, _Destination(self._transport), PoolOptions(jobs, cluster), progress, stop)
        ) as summaries:
            for number, summary in enumerate(summaries, 1):
                self._notice_overdue(summary)
                count_for_contracts(self._transport, retry=summary.root if number <= len(roots) else None)
                self._update_search_index()
                summary.warnings += self._rule_warnings() if number == len(roots) else []
                yield with_tables(summary)

    def _notice_overdue(self, summary: CrawlSummary) -> None:
        self._transport.send(Request("POST", "/internal/overdue", {"root": summary.root}, repeatable=True))

    def _rule_warnings(self) -> list[str]:
        patterns = self._transport.get("/internal/unmatched-rules", list[str])
        return [f'kg.toml: the rule for "{each}" matches nothing in the catalog' for each in patterns]

    def _update_search_index(self) -> None:
        self._transport.send(Request("POST", "/internal/index"))
        while self._transport.get("/api/embedding", Embedding, wait=2).waiting:
            pass


class _Destination:
    def __init__(self, transport: Transport, route: str = "/internal/crawl") -> None:
        self._transport, self._route = transport, route

    def crawl_state(self, root: str) -> KnownFiles:
        return self._transport.call(Request("GET", self._route, {"root": root}, writes=True), KnownFiles)

    def post_batch(self, batch: CrawlBatch) -> BatchOutcome:
        content, headers = msgspec.msgpack.encode(batch), {"Content-Type": "application/msgpack"}
        request = Request("POST", self._route, content=content, headers=headers, writes=True)
        return self._transport.call(request, BatchOutcome)


class Registry(Connection):
    def register(
        self,
        location: Place,
        *,
        facets: Mapping[str, str] | None = None,
        partitioned_by: Iterable[str] = (),
        columns: Mapping[str, str] | Iterable[Mapping[str, Any]] = (),
        loader: str | None = None,
        format: str | None = None,
        rows: int | None = None,
        size: int | None = None,
        expires: date | None = None,
    ) -> Registered:
        """Say that a file or a whole directory is available. Within a Data Collection it becomes a Data Unit.

        `partitioned_by` makes a Data Collection. `columns` maps names to datatypes, or lists mappings with a `name`
        and any of `datatype`, `nulls` and `distinct`.
        """
        if isinstance(columns, Mapping):
            columns = [{"name": name, "datatype": datatype} for name, datatype in columns.items()]
        body = {
            "location": location_of(location),
            "facets": dict(facets or {}),
            "partitioned_by": listed(partitioned_by),
            "columns": list(map(dict, columns)),
            "loader": loader,
            "format": format,
            "rows": rows,
            "size": size,
            "expires": _moment(expires),
        }
        return self._transport.call(Request("POST", "/api/data", json=body, writes=True), Registered)

    def unregister(self, location: Place) -> None:
        """Say that registered data is gone, with its units."""
        self._transport.send(Request("DELETE", "/api/data", {"location": location_of(location)}))

    def find(
        self,
        path: Place | None = None,
        *,
        catalog: str | None = None,
        facets: Mapping[str, str | None] | Sequence[str] | None = None,
        created: str | date | Sequence[str] = (),
        expired: bool | date = False,
        limit: int | None = None,
    ) -> Holdings:
        """Find Datasets and Data Units at or under a path, with all of some Facets; a value of `None` matches any.

        `facets` may be a list such as `["day>=2024-03", "hour=9..17"]`, and `created` a range such as `">=2024-03"`.
        `expired` keeps those that have expired by now, or by a given time.
        """
        is_local = path is not None and (not isinstance(path, str) or os.path.lexists(path) or path.startswith("."))
        if isinstance(facets, Mapping):
            facets = [key if value is None else f"{key}={value}" for key, value in facets.items()]
        asked = {
            "path": location_of(path) if path is not None and is_local else path,
            "catalog": catalog,
            "facet": facets,
            "created": created.isoformat() if isinstance(created, date) else created,
            "expired": _moment(datetime.now(UTC) if expired is True else expired or None),
        }
        found: list[Holding] = []
        after: str | None = ""
        while after is not None and (wanted := _PAGE if limit is None else min(_PAGE, limit - len(found))):
            page = self._transport.get("/api/data", Holdings, limit=wanted, after=after, **asked)
            found += page.results
            after = page.next
        return with_tables(Holdings(found))


def _moment(when: date | None) -> str | None:
    if isinstance(when, date):
        return (when if isinstance(when, datetime) else datetime.combine(when, time())).isoformat()
    return when
