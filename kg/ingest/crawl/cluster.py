"""Read files on a Dask cluster. Each Dask task runs a local pool of one, so its limits hold there too."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Self

import msgspec

from kg.api.crawling import FileReport
from kg.ingest.crawl.addresses import without_secrets
from kg.ingest.crawl.pool import WorkerPool
from kg.ingest.crawl.storage import cause_of, open_storage
from kg.ingest.crawl.task import Task, failure
from kg.model.domains import Domain
from kg.model.errors import BadInput, KgError, Unavailable
from kg.model.settings import CrawlSettings

_SHARE_FILES = 200
_SHARE_BYTES = 256 << 20
_SHARES_PER_THREAD = 3
_CONNECT_SECONDS = 10
_TICK = 0.2


class _Share(msgspec.Struct):
    """The files of one Dask task: enough to be worth starting a process for."""

    storage: str
    root: str
    tasks: list[Task]
    limits: CrawlSettings
    domains: list[Domain]


class _Sealed:
    """Hides a share from Dask, which logs the arguments of a failed task. A storage's URL may hold a password."""

    def __init__(self, share: _Share) -> None:
        self.content = msgspec.msgpack.encode(share)


def read_share(sealed: _Sealed) -> list[bytes] | str:
    """Read a share on a worker of the cluster. Return the reports, or why this worker can make none."""
    share = msgspec.msgpack.decode(sealed.content, type=_Share)
    try:
        open_storage(share.storage).entry(share.root)
        with WorkerPool(share.storage, share.tasks, share.limits, 1, share.domains) as pool:
            return [msgspec.msgpack.encode(answer[0]) for answer in pool.reports() if answer]
    except OSError as error:
        return cause_of(error)
    except KgError as error:
        return error.cause


class ClusterPool:
    """Submits shares a few at a time, which bounds the backlog. Dask gives a lost worker's share to another."""

    def __init__(
        self, address: str, root: str, storage: str, tasks: list[Task], limits: CrawlSettings, domains: Sequence[Domain]
    ) -> None:
        self._address = address
        self._blank = _Share(storage, root, [], limits, list(domains))
        self._waiting = deque(sorted(tasks, key=lambda task: -task.file.size))
        self._total = len(tasks)
        self._out: dict[Any, list[Task]] = {}

    def __enter__(self) -> Self:
        try:
            import distributed
        except ImportError:
            remedy = "Install it with: pip install 'lake-kg[cluster]'"
            raise BadInput("Crawling on a cluster needs dask.distributed.", remedy) from None
        try:
            self._client = distributed.Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise self._lost(f"does not answer ({error})") from None
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._client.close()

    def reports(self) -> Iterator[tuple[FileReport, int] | None]:
        staffed = time.monotonic()
        while self._waiting or self._out:
            if threads := self._threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > self._blank.limits.timeout:
                raise self._lost(f"has had no worker for {self._blank.limits.timeout:g} s")
            while self._waiting and len(self._out) < 2 * threads:
                share = msgspec.structs.replace(self._blank, tasks=self._take(threads))
                self._out[self._client.submit(read_share, _Sealed(share), pure=False)] = share.tasks
            done = [future for future in self._out if future.done()]
            for future in done:
                yield from self._collect(future, self._out.pop(future))
            if not done:
                time.sleep(_TICK)
                yield None

    def _threads(self) -> int:
        try:
            if self._client.status == "running":
                return int(sum(self._client.nthreads().values()))
        except OSError:
            pass
        raise self._lost("is no longer reachable")

    def _take(self, threads: int) -> list[Task]:
        count = min(_SHARE_FILES, 1 + self._total // (_SHARES_PER_THREAD * threads))
        taken: list[Task] = []
        size = 0
        while self._waiting and len(taken) < count and size < _SHARE_BYTES:
            taken.append(self._waiting.popleft())
            size += taken[-1].file.size
        return taken

    def _collect(self, future: Any, tasks: list[Task]) -> list[tuple[FileReport, int]]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            answer = future.result()
        except KilledWorker:
            return [(failure(task.file, "several workers of the cluster died while they held it"), 0) for task in tasks]
        except (Exception, CancelledError) as error:  # noqa: BLE001 (whatever a worker raised)
            answer = without_secrets(f"{type(error).__name__}: {error}", self._blank.storage)
        if isinstance(answer, str):
            raise Unavailable(
                f"The cluster cannot read {self._blank.root}: {answer}",
                "Its scheduler and workers need this release of lake-kg, and the workers need the root at the same "
                "location, with credentials of their own.",
            )
        return [(msgspec.msgpack.decode(body, type=FileReport), len(body)) for body in answer]

    def _lost(self, cause: str) -> Unavailable:
        remedy = "Check the cluster and crawl again; what was stored is kept."
        return Unavailable(f"The Dask scheduler at {self._address} {cause}.", remedy)
