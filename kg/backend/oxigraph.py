"""The QuadStore on Oxigraph and RocksDB, with every trick that they need."""

import base64
import gc
import shutil
import tempfile
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.backend import compaction
from kg.backend.locations import KnownLocations
from kg.backend.write_log import bytes_in, is_long, sync_log
from kg.model.errors import DISK_REMEDY, StoreError
from kg.model.graphs import SYSTEM

BULK_QUADS = 5000
"""From this size a bulk load pays: it costs a quarter as much a quad as a transaction, and 20 ms or more a call."""
_PENDING_DELETES = NamedNode("urn:kg:system:pending-deletes")
_LOCK_TIMEOUT = 5.0
_MEGABYTE = 1 << 20


class OxigraphStore:
    """One process at a time can open a folder. `before_write` is told what is about to be inserted and deleted."""

    def __init__(self, path: Path, before_write: Callable[[bytes, Collection[Quad]], None] = lambda *_: None) -> None:
        self._before_write = before_write
        self.generation = 0
        self.needs_reopen = False
        self._folder = self._path = path
        self._journal: compaction.Journal | None = None
        self._compaction_lock = threading.Lock()
        self._is_closed = False
        self._synced = self._logged = self._bulk_loads = 0
        self._first_loaded: Quad | None = None
        """While a bulk load has deletes to follow it: a quad that it inserts."""
        self._write_lock = threading.RLock()
        self._sync_lock = threading.Lock()
        self._flush_thread: threading.Thread | None = None
        self._store: pyoxigraph.Store | None = None
        self._locations: KnownLocations | None = None
        self._open()
        with suppress(OSError):
            compaction.remove_leftovers(path)

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        loads, database, locations = self._bulk_loads, self._database, self._locations
        if locations and locations.rules_out(subject or value):
            return iter(())
        found = database.quads_for_pattern(subject, predicate, value, graph)
        if self._is_whole(loads):
            return found
        with self._write_lock:
            return self._database.quads_for_pattern(subject, predicate, value, graph)

    def query(self, text: str, **options: Any) -> Any:
        loads = self._bulk_loads
        results = self._database.query(text, **options)
        if self._is_whole(loads):
            return results
        with self._write_lock:
            return self._database.query(text, **options)

    def graph_names(self) -> list[NamedNode]:
        return [name for name in self._database.named_graphs() if isinstance(name, NamedNode)]

    def apply(self, insert: bytes, delete: Collection[Quad] = ()) -> None:
        count = insert.count(b"\n")
        self._before_write(insert, delete)
        with self._write_lock, self._writing():
            if count < BULK_QUADS and self._locations:
                self._locations.add(insert)
            if count >= BULK_QUADS:
                with self._noting_locations(insert):
                    self._bulk_apply(insert, delete)
            elif delete:
                quads = parse(insert, RdfFormat.N_QUADS, lenient=True)
                self._database.update(f"DELETE DATA {{ {_block(delete)} }} ; INSERT DATA {{ {_block(quads)} }}")
            elif insert:
                self._database.load(insert, RdfFormat.N_QUADS, lenient=True)
            else:
                return
            if self._journal:
                self._journal.add(f"DELETE DATA {{ {_block(delete)} }}", insert)
            self._logged += len(delete) + (count if count < BULK_QUADS else 0)
            self.generation += 1

    def load(self, export: Path) -> None:
        with self._write_lock, self._writing():
            self._locations = None
            self._database.bulk_load(path=export, format=RdfFormat.N_QUADS)
            self.generation += 1

    def clear_graph(self, name: NamedNode) -> None:
        self._before_write(b"", list(self.match(None, None, None, name)))
        with self._write_lock, self._writing():
            self._database.clear_graph(name)
            if self._journal:
                self._journal.add(f"CLEAR SILENT GRAPH {name}")
            self.generation += 1

    def drop_empty_graphs(self, names: Iterable[NamedNode]) -> None:
        with self._write_lock, self._writing():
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
        with self._write_lock, self._writing():  # it flushes, so it can fail as a write does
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
                self._join_flush_thread()
                self._require_room()
                self._store = self._journal = None
                self._open()
                self.needs_reopen = False
                self.generation += 1

    def close(self) -> None:
        with self._write_lock:
            with self._sync_lock:
                self._is_closed = True
                self._join_flush_thread()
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
                _finish_deletes(store)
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
            quads, graphs, self._journal = iter(self._database), self.graph_names(), journal
        compaction.fill(draft, takewhile(lambda _: not self._is_closed, quads), graphs)

    def _switch_to(self, draft: Path, journal: compaction.Journal) -> Path:
        """Bring the copy up to date and use it from now on. Readers finish in the old database, which is returned."""
        with self._write_lock, self._sync_lock:
            self._join_flush_thread()
            if self._is_closed or self.needs_reopen or self._journal is not journal:
                raise StoreError("the store was closed, or a write failed, while its graph was copied", "Prune again.")
            old, self._journal = self._path, None
            journal.replay(draft)
            try:
                published = compaction.publish(self._folder)
                self._store, self._path = pyoxigraph.Store(published), published
            except BaseException:
                # A write to the old database could now be lost. Reopening finds whichever is current.
                self._store, self.needs_reopen = None, True
                raise
            self._logged = 0
            self.generation += 1
            return old

    @contextmanager
    def _noting_locations(self, insert: bytes) -> Iterator[None]:
        """Note those of a load on another core. Begin to know them where the store is small beside the load."""
        locations, self._locations, texts = self._locations, None, [insert]
        if not locations and bytes_in(self._path, "*.sst") + bytes_in(self._path, "*.log") < 2 * len(insert):
            locations = KnownLocations()
            texts.append(self._database.dump(format=RdfFormat.N_QUADS) or b"")
        with ThreadPoolExecutor(1, "kg-locations") as executor:
            noted = executor.map(locations.add, texts) if locations else ()
            yield
            list(noted)
        self._locations = locations

    def _bulk_apply(self, insert: bytes, delete: Collection[Quad]) -> None:
        """A bulk load is atomic but cannot delete, so it carries a record of the deletes, which follow at once."""
        if not delete:
            self._database.bulk_load(insert, RdfFormat.N_QUADS, lenient=True)
            return
        packed = base64.b64encode(zlib.compress(_block(delete).encode(), 1)).decode()
        record = Quad(SYSTEM, _PENDING_DELETES, Literal(packed), SYSTEM)
        self._first_loaded = next(parse(insert[: insert.index(b"\n")], RdfFormat.N_QUADS, lenient=True))
        try:
            self._database.bulk_load(insert + f"{record} .\n".encode(), RdfFormat.N_QUADS, lenient=True)
            _finish_deletes(self._database)
        except BaseException:
            # Half a write may be visible, so nothing is read until opening has finished it.
            self._store, self.needs_reopen = None, True
            raise
        finally:
            self._bulk_loads += 1
            self._first_loaded = None

    def _is_whole(self, loads_before: int) -> bool:
        """Tell whether a read that has just taken its snapshot is sure not to lie between a load and its deletes."""
        loading = self._first_loaded
        return (loading is None or loading not in self._database) and self._bulk_loads == loads_before

    def _require_room(self) -> None:
        """Opening writes out RocksDB's log. Until there is room for that, the stuck database at least answers reads."""
        with tempfile.TemporaryFile(dir=self._folder.parent) as probe:
            for _ in range(1 + bytes_in(self._path, "*.log") // _MEGABYTE):
                probe.write(bytes(_MEGABYTE))

    def _flush_memtable(self) -> None:
        """Move what the log holds into tables. If that fails the log stays, and the next write reopens the store."""
        with suppress(StoreError), self._writing():
            self._database.flush()

    def _join_flush_thread(self) -> None:
        if self._flush_thread:
            self._flush_thread.join()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.needs_reopen = True
            raise StoreError(f"cannot write to the store at {self._folder.parent}: {error}", DISK_REMEDY) from error


def _finish_deletes(store: pyoxigraph.Store) -> None:
    for record in list(store.quads_for_pattern(SYSTEM, _PENDING_DELETES, None, SYSTEM)):
        deletes = zlib.decompress(base64.b64decode(cast(Literal, record.object).value)).decode()
        store.update(f"DELETE DATA {{ {deletes} {_block([record])} }}")


def _block(quads: Iterable[Quad]) -> str:
    graphs = defaultdict(list)
    for quad in quads:
        graphs[quad.graph_name].append(f"{quad.triple} .")
    return " ".join(f"GRAPH {name} {{ {' '.join(triples)} }}" for name, triples in graphs.items())
