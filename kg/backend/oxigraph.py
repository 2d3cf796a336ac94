"""The QuadStore on Oxigraph and RocksDB, with every trick that they need."""

import gc
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import starmap, takewhile
from pathlib import Path
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, Quad, RdfFormat

from kg.backend import compaction
from kg.backend.bulk_load import BulkLoad, deletion, finish_load, quad_data, room_to_finish
from kg.backend.locations import KnownLocations
from kg.backend.pending import PendingQuads
from kg.backend.write_log import bytes_in, is_long, sync_log
from kg.model.errors import DISK_REMEDY, StoreError
from kg.rdf.terms import Row

BULK_QUADS = 5000
"""From this size a bulk load pays: it costs a quarter as much a quad as a transaction, and 20 ms or more a call."""
_LOCK_TIMEOUT = 5.0
_MEGABYTE = 1 << 20
_DATA_FILES = ("*.sst", "*.log")


class OxigraphStore:
    """One process at a time can open a folder. `before_write` is told what is about to be inserted and deleted."""

    def __init__(
        self, path: Path, before_write: Callable[[Iterable[Row], Collection[Quad]], None] = lambda *_: None
    ) -> None:
        self._before_write = before_write
        self.generation = 0
        self._has_failed = False
        self._folder = self._path = path
        self._journal: compaction.Journal | None = None
        self._compaction_lock = threading.Lock()
        self._is_closed = False
        self._synced = self._logged = self._bulk_loads = 0
        self._loading: BulkLoad | None = None
        """The last write, until the database has all of it."""
        self._write_lock = threading.RLock()
        self._sync_lock = threading.Lock()
        self._flush_thread: threading.Thread | None = None
        self._store: pyoxigraph.Store | None = None
        self._locations: KnownLocations | None = None
        self._open()
        with suppress(OSError):
            compaction.remove_leftovers(path)

    @property
    def needs_reopen(self) -> bool:
        return self._has_failed or ((loading := self._loading) is not None and loading.failure is not None)

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        while True:
            loads, loading, database, locations = self._bulk_loads, self._loading, self._database, self._locations
            if locations and locations.rules_out(subject or value):
                return iter(())
            found = database.quads_for_pattern(subject, predicate, value, graph)
            if self._loading is loading and self._bulk_loads == loads:  # or its snapshot may be of another time
                return loading.over(found, subject, predicate, value, graph) if loading else found

    def query(self, text: str, **options: Any) -> Any:
        loads = self._bulk_loads
        self._await_load()
        results = self._database.query(text, **options)
        if self._bulk_loads == loads:
            return results
        with self._write_lock:
            self._await_load()
            return self._database.query(text, **options)

    def graph_names(self) -> list[NamedNode]:
        coming = loading.insert.graph_names if (loading := self._loading) else {}
        return list({name: None for name in self._database.named_graphs() if isinstance(name, NamedNode)} | coming)

    def apply(self, insert: PendingQuads, delete: Collection[Quad] = ()) -> None:
        text = insert.trig()
        count = text.count(b"\n")
        self._before_write(insert.match(None), delete)
        with self._writing_alone():
            if self._has_failed:  # That write may be on disk, and opening would then finish it over this one.
                raise StoreError(f"an earlier write to the store at {self._folder.parent} failed", DISK_REMEDY)
            self._note_locations(names := insert.names(), len(text) if count >= BULK_QUADS else 0)
            if count >= BULK_QUADS:
                self._begin_load(insert, names, text, delete)
            elif delete:
                quads = starmap(Quad, insert.match(None))
                self._database.update(f"{deletion(delete)} ; INSERT DATA {{ {quad_data(quads)} }}")
            elif text:
                self._database.load(text, RdfFormat.TRIG, lenient=True)
            else:
                return
            if self._journal:
                self._journal.add(deletion(delete), text)
            self._logged += len(delete) + (count if count < BULK_QUADS else 0)
            self.generation += 1

    def load(self, export: Path) -> None:
        with self._writing_alone():
            self._locations = None
            self._database.bulk_load(path=export, format=RdfFormat.N_QUADS)
            self.generation += 1

    def clear_graph(self, name: NamedNode) -> None:
        self._before_write((), list(self.match(None, None, None, name)))
        with self._writing_alone():
            self._database.clear_graph(name)
            if self._journal:
                self._journal.add(f"CLEAR SILENT GRAPH {name}")
            self.generation += 1

    def drop_empty_graphs(self, names: Iterable[NamedNode]) -> None:
        with self._writing_alone():
            for name in names:
                if next(self.match(None, None, None, name), None) is None:
                    self._database.remove_graph(name)
                    if self._journal:
                        self._journal.add(f"DROP SILENT GRAPH {name}")
                    self.generation += 1

    def sync(self) -> None:
        needed = self.generation
        with self._sync_lock, self._writing():
            if self._synced < needed:
                covered = self.generation
                sync_log(self._path)
                self._synced = covered
                is_flushing = self._flush_thread is not None and self._flush_thread.is_alive()
                if not (self._is_closed or is_flushing) and is_long(self._path, self._logged):
                    self._logged = 0
                    self._flush_thread = threading.Thread(target=self._flush_memtable, name="kg-flush")
                    self._flush_thread.start()

    def snapshot(self, target: Path) -> None:
        with self._writing_alone():  # it flushes, so it can fail as a write does
            target.parent.mkdir(parents=True, exist_ok=True)
            self._database.backup(target)

    def compact(self) -> None:
        draft = self._folder / compaction.DRAFT
        with self._compaction_lock:
            try:
                shutil.rmtree(draft, ignore_errors=True)
                with closing(compaction.Journal(self._folder)) as journal:
                    self._copy_to(draft, journal)
                    old = self._switch_to(draft, journal)
                compaction.wait_until_closed(old)
                compaction.remove_leftovers(self._folder)
            except OSError as error:
                remedy = "Nothing is lost. Make room for a second copy of the graph, and prune again."
                raise StoreError(f"cannot rewrite the graph in {self._folder}: {error}", remedy) from error
            finally:
                self._journal = None
                shutil.rmtree(draft, ignore_errors=True)

    def reopen(self) -> None:
        with self._write_lock, self._sync_lock, self._writing():
            if not self._is_closed:
                self._join_threads()
                self._require_room()
                self._store = self._journal = None
                self._open()
                self._loading, self._has_failed = None, False
                self.generation += 1

    def close(self) -> None:
        with self._write_lock:
            with self._sync_lock:
                self._is_closed = True
                self._join_threads()
            if self.generation:
                self._flush_memtable()
            # Oxigraph has no close(): its lock on the folder goes with the last reference.
            self._store = None
        with self._compaction_lock:  # a copy in progress gives up
            gc.collect()

    @property
    def _database(self) -> pyoxigraph.Store:
        if (store := self._store) is not None:
            return store
        if self._is_closed:
            raise StoreError(f"the store at {self._folder.parent} is closed")
        raise StoreError(f"the store at {self._folder.parent} is being opened again after a failed write", DISK_REMEDY)

    def _open(self) -> None:
        self._path = compaction.current_database(self._folder)
        deadline = time.monotonic() + _LOCK_TIMEOUT
        while True:
            try:
                store = pyoxigraph.Store(self._path)
                finish_load(store, self._path)
                self._store = store
                return
            except (OSError, RuntimeError) as error:
                # The last owner's RocksDB, or a reader of this process, may still be letting go.
                if "LOCK" not in str(error) or time.monotonic() > deadline:
                    remedy = DISK_REMEDY if isinstance(error, OSError) and "LOCK" not in str(error) else ""
                    raise StoreError(f"cannot open the store at {self._folder.parent}: {error}", remedy) from error
                gc.collect()
                time.sleep(0.05)

    def _copy_to(self, draft: Path, journal: compaction.Journal) -> None:
        with self._write_lock:
            self._await_load()
            quads, graphs, self._journal = iter(self._database), self.graph_names(), journal
        compaction.fill(draft, takewhile(lambda _: not self._is_closed, quads), graphs)

    def _switch_to(self, draft: Path, journal: compaction.Journal) -> Path:
        """Bring the copy up to date and use it from now on. Readers finish in the old database, which is returned."""
        with self._write_lock, self._sync_lock:
            self._join_threads()
            if self._is_closed or self.needs_reopen or self._journal is not journal:
                raise StoreError("the store was closed, or a write failed, while its graph was copied", "Prune again.")
            old, self._journal = self._path, None
            journal.replay(draft)
            try:
                published = compaction.publish(self._folder)
                self._store, self._path = pyoxigraph.Store(published), published
            except BaseException:
                # A write to the old database could now be lost. Reopening finds whichever is current.
                self._store, self._has_failed = None, True
                raise
            self._logged = 0
            self.generation += 1
            return old

    def _note_locations(self, names: set[str], loaded_bytes: int) -> None:
        """Begin to know them where the store is small beside a bulk load."""
        locations = self._locations
        if loaded_bytes and not locations and 4 * loaded_bytes > sum(bytes_in(self._path, at) for at in _DATA_FILES):
            locations = KnownLocations()
            terms = (term for quad in self._database for term in (quad.subject, quad.object))
            locations.add(term.value for term in terms if isinstance(term, NamedNode))
        if locations:
            locations.add(names)
        self._locations = locations

    def _begin_load(self, insert: PendingQuads, names: set[str], trig: bytes, delete: Collection[Quad]) -> None:
        def forget() -> None:
            self._loading = None

        try:
            self._loading = load = BulkLoad(self._path, insert, names, trig, delete)
            self._bulk_loads += 1
            load.start(self._database, forget)
        except BaseException:  # even after Ctrl-C its file may be there
            self._has_failed = True
            raise

    def _await_load(self) -> None:
        if loading := self._loading:
            loading.wait()
            if loading.failure is not None:
                cause = f"the last write is kept, but the store at {self._folder.parent} cannot take it in yet"
                raise StoreError(f"{cause}: {loading.failure}", DISK_REMEDY)

    def _require_room(self) -> None:
        """Opening writes out RocksDB's log and any unfinished load. Until there is room, reads are still answered."""
        with tempfile.TemporaryFile(dir=self._folder.parent) as probe:
            for _ in range(1 + (bytes_in(self._path, "*.log") + room_to_finish(self._path)) // _MEGABYTE):
                probe.write(bytes(_MEGABYTE))

    def _flush_memtable(self) -> None:
        """Move what the log holds into tables. If that fails the log stays, and the next write reopens the store."""
        with suppress(StoreError), self._writing():
            self._database.flush()

    def _join_threads(self) -> None:
        if loading := self._loading:
            loading.wait()
        if self._flush_thread:
            self._flush_thread.join()

    @contextmanager
    def _writing_alone(self) -> Iterator[None]:
        with self._write_lock, self._writing():
            self._await_load()
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._has_failed = True
            raise StoreError(f"cannot write to the store at {self._folder.parent}: {error}", DISK_REMEDY) from error
