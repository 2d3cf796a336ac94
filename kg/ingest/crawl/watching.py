"""Keep the catalog up to date with roots: local ones by the system's notifications, others by polling."""

import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlSummary, KnownFiles
from kg.ingest.crawl.addresses import is_database, is_local, refuse_unsafe
from kg.ingest.crawl.crawler import Crawl, Destination, PoolOptions
from kg.ingest.crawl.listing import HUDI_FOLDER, STORE_FILES, is_hidden, is_housekeeping
from kg.ingest.crawl.network_mounts import reaches_network
from kg.ingest.crawl.storage import LOG_SUFFIXES, LocalStorage
from kg.ingest.crawl.table_folders import LOG_FOLDERS, table_at
from kg.model.errors import KgError
from kg.model.settings import Settings
from kg.rdf.locations import child, holds, name_of, normalise, outermost

QUIET_SECONDS = 1.0
"""How long a file must stay as it is before it is read."""
RESTLESS_SECONDS = 60.0
"""How long a file that never rests waits until it is read as it is."""

_TICK_MS = 50
_REST_PER_SECOND = 4
"""A slow poll is followed by a longer rest, so that a large root is not crawled without a break."""
_STOP_SECONDS = 3
_MOST_SCOPES = 50
"""Each costs a question to the store, so beyond this many their folders are listed instead."""


class _Stopped(Exception):
    """The watch is ending."""


def watch(
    roots: Sequence[str | os.PathLike[str]],
    destination: Destination,
    pool_options: PoolOptions,
    progress: Callable[[int, int], None] | None = None,
    stop: threading.Event | None = None,
) -> Generator[CrawlSummary, None, None]:
    """Yield the summary of each root's first crawl, in order, then of each crawl that finds a change or a fault."""
    for root in roots:
        refuse_unsafe(root)
    ending, lock = threading.Event(), threading.Lock()
    watches = [_Watch(os.fspath(root), destination, pool_options, progress, ending, lock) for root in roots]
    threads = [threading.Thread(target=each.run, name="kg-watch", daemon=True) for each in watches]
    stop = stop or threading.Event()
    try:
        for each, thread in zip(watches, threads, strict=True):
            thread.start()
            while each.summaries.empty():
                if stop.wait(_TICK_MS / 1000):
                    return
            yield each.take()
        while not stop.wait(_TICK_MS / 1000):
            yield from (each.take() for each in watches if not each.summaries.empty())
    finally:
        ending.set()
        # No batch is on its way once the lock is free. A thread that waits for a dead server is left behind.
        with lock:
            deadline = time.monotonic() + _STOP_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))


class _Watch:
    """Watches one root, in a thread. It is also its crawls' destination, so that they take turns and can be stopped."""

    def __init__(
        self,
        root: str,
        destination: Destination,
        pool_options: PoolOptions,
        progress: Callable[[int, int], None] | None,
        ending: threading.Event,
        lock: threading.Lock,
    ) -> None:
        self.summaries: queue.SimpleQueue[CrawlSummary | Exception] = queue.SimpleQueue()
        self._root = normalise(root) if not is_database(root) and is_local(root) else root
        self._destination = destination
        self._pool_options = pool_options
        self._progress = progress
        self._ending = ending
        self._lock = lock
        self._last: CrawlSummary | None = None
        self._interval = 0.0
        self._settings: Settings | None = None
        self._is_polled = False
        self._pending: dict[str, float] = {}
        """When each location that changed is next worth a look."""
        self._deadlines: dict[str, float] = {}
        """When each location that changed is read at the latest."""
        self._mounts: dict[Path, tuple[int, int] | None] = {}
        """The identity of each mount point below the root. Notifications do not outlast a change of it."""

    def take(self) -> CrawlSummary:
        if isinstance(found := self.summaries.get(), Exception):
            raise found
        return found

    def crawl_state(self, root: str) -> KnownFiles:
        with self._lock:
            self._check()
            state = self._destination.crawl_state(root)
        if self._settings not in (None, state.settings):  # a new rule may cover files that have not changed
            self._pending[self._root] = time.monotonic()
        self._settings = state.settings
        self._interval = state.settings.crawl.poll_interval
        self._note_mounts(state.mounts)
        return state

    def _note_mounts(self, mounts: Iterable[str]) -> None:
        for path in (Path(LocalStorage().local_path(each)) for each in mounts if holds(self._root, each)):
            self._mounts.setdefault(path, _identity(path))

    def post_batch(self, batch: CrawlBatch) -> BatchOutcome:
        self._note_mounts(batch.mounts)
        with self._lock:
            self._check()
            return self._destination.post_batch(batch)

    def run(self) -> None:
        try:
            while True:
                if self._root.startswith("file:///") and self._follow():
                    continue
                started = time.monotonic()
                self._crawl(None)
                self._rest(max(self._interval, _REST_PER_SECOND * (time.monotonic() - started)))
        except Exception as error:  # noqa: BLE001 (raised again in the caller's thread)
            self.summaries.put(error)

    def _follow(self) -> bool:
        """Crawl on notifications. Return true if the root or a mount is replaced, and false if there are none."""
        import watchfiles

        path = Path(LocalStorage().local_path(self._root))
        if (identity := _identity(path)) is None or reaches_network(path):
            return False
        # A file is watched through its folder, since saving it may put another in its place.
        notices = watchfiles.watch(
            path if path.is_dir() else path.parent,
            watch_filter=None,
            debounce=2 * _TICK_MS,
            step=_TICK_MS // 2,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=path.is_dir(),
            ignore_permission_denied=True,
        )
        with closing(notices):
            try:
                for number, changes in enumerate(notices):
                    self._check()
                    if any(_identity(each) != was for each, was in {**self._mounts, path: identity}.items()):
                        self._mounts.clear()
                        return True
                    self._postpone(Path(name).as_uri() for _, name in changes)
                    if number == 0:  # only now is no change missed
                        self._crawl(None)
                    else:
                        self._crawl_what_is_due()
            except (OSError, RuntimeError) as error:
                if self._last is None:
                    self._crawl(None)
                warning = f"changes under {path} are not reported ({error}); it is polled instead"
                if not self._is_polled:
                    self._tell(CrawlSummary(self._root, warnings=[warning]))
                self._is_polled = True
        return False

    def _postpone(self, locations: Iterable[str]) -> None:
        now = time.monotonic()
        for location in locations:
            deadline = self._deadlines.setdefault(location, now + RESTLESS_SECONDS)
            # Past the deadline by the lead of what is nearly due, so that it is overdue when it is taken.
            self._pending[location] = min(now + QUIET_SECONDS, deadline + QUIET_SECONDS / 4)

    def _crawl_what_is_due(self) -> None:
        now = time.monotonic()
        if any(due <= now for due in self._pending.values()):
            # What is nearly due goes along, so that both ends of a move are seen together.
            ripe = [location for location, due in self._pending.items() if due <= now + QUIET_SECONDS / 4]
            for location in ripe:
                del self._pending[location]
            if scopes := scopes_of(ripe, self._root):
                self._crawl(scopes)
            self._deadlines = {each: at for each, at in self._deadlines.items() if each in self._pending}

    def _crawl(self, scopes: list[str] | None) -> None:
        overdue = {location for location, deadline in self._deadlines.items() if deadline <= time.monotonic()}
        crawl = Crawl(self._root, self, self._pool_options, self._advance, QUIET_SECONDS, overdue=overdue)
        try:
            summary = crawl.run() if scopes is None else crawl.run_within(scopes)
        except KgError as error:
            if self._last is None:
                raise
            summary = CrawlSummary(self._last.root, warnings=[f"{error.cause} It will be tried again."])
            self._pending |= dict.fromkeys(scopes or [self._last.root], time.monotonic() + self._interval)
        waiting = crawl.growing if scopes is None else crawl.growing | self._pending.keys()
        self._deadlines = {each: at for each, at in self._deadlines.items() if each in waiting and each not in overdue}
        self._postpone(crawl.growing)
        self._pending |= dict.fromkeys(crawl.absent, time.monotonic() + self._interval)
        self._tell(summary)

    def _tell(self, summary: CrawlSummary) -> None:
        last, self._last = self._last, summary
        changed = summary.created or summary.updated or summary.deleted
        problems = [*summary.warnings, *summary.refused]
        if last is None or changed or (problems and problems != [*last.warnings, *last.refused]):
            self.summaries.put(summary)

    def _rest(self, seconds: float) -> None:
        """Wait until the next poll, or until a local root that was missing is back."""
        path = Path(LocalStorage().local_path(self._root)) if self._root.startswith("file:///") else None
        identity, deadline = path and _identity(path), time.monotonic() + seconds
        while time.monotonic() < deadline and identity == (path and _identity(path)):
            self._ending.wait(_TICK_MS / 1000)
            self._check()

    def _advance(self, done: int, total: int) -> None:
        self._check()
        if self._progress and self._last is None:
            self._progress(done, total)

    def _check(self) -> None:
        if self._ending.is_set():
            raise _Stopped


def _identity(path: Path) -> tuple[int, int] | None:
    """Identify the folder that is watched for a root, so that its replacement is noticed."""
    try:
        status = (path.parent if path.is_file() else path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def scopes_of(changed: Iterable[str], root: str) -> list[str]:
    """Find the outermost locations that cover these changes. A change in a table stands for the table."""
    storage = LocalStorage()

    @cache
    def is_table(folder: str) -> bool:
        try:
            return table_at(folder, storage) is not None
        except OSError:
            return False

    @cache
    def is_store(folder: str) -> bool:
        return all(os.path.lexists(storage.local_path(child(folder, name))) for name in STORE_FILES)

    def scope_of(location: str) -> str | None:
        reached = root
        for segment in filter(None, location.removeprefix(root).split("/")):
            # A log that has gone turns a table back into files.
            if is_table(reached) or (segment == "_delta_log"):
                return reached if segment in LOG_FOLDERS else None
            if segment == HUDI_FOLDER:
                return reached
            if is_hidden(name_of(segment)) or is_store(reached):
                return None
            reached = f"{reached.removesuffix('/')}/{segment}"
        is_folder = os.path.isdir(storage.local_path(location))  # noqa: PTH112
        return location if is_folder or location == root or not is_housekeeping(name_of(location)) else None

    locations = set(changed)
    locations |= {location.removesuffix(suffix) for location in locations for suffix in LOG_SUFFIXES}
    # A folder that a link also leads to is reported under only one of its names.
    locations |= set(map(normalise, locations))
    scopes = outermost(scope_of(location) for location in locations if holds(root, location))
    while len(scopes) > _MOST_SCOPES:
        depth = max(scope.count("/") for scope in scopes)
        scopes = outermost(scope_of(each.rpartition("/")[0]) if each.count("/") == depth else each for each in scopes)
    return scopes
