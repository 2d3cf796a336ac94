"""An open store: Oxigraph on disk, with all that lies beside it."""

import gc
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyoxigraph
from pyoxigraph import Literal, Quad

from kg.backend.checkpoints import Checkpoints
from kg.backend.workers import Workers
from kg.backend.write_log import bytes_in, is_long, sync_log
from kg.index.paths import Places
from kg.index.similarity import Signatures
from kg.index.text.index import TextIndex
from kg.model.caller import Caller
from kg.model.errors import StoreError
from kg.model.settings import Settings, load_settings
from kg.rdf import iris
from kg.rdf.ontology import ontology
from kg.rdf.vocabulary import OWL
from kg.store.catalogs.resolver import ONTOLOGY, SYSTEM
from kg.store.event_log import EventLog
from kg.store.folder import StoreFolder
from kg.store.graph import report_times as clocks
from kg.store.graph.commit_log import Journal
from kg.store.graph.documents import Sayings
from kg.store.graph.read_cache import Recall
from kg.store.graph.view import GraphView
from kg.store.sights import Sights
from kg.store.state.contents import Sketches
from kg.store.state.crawl_state import Ledger
from kg.store.state.database import DISK_REMEDY, Sidecar
from kg.store.state.tokens import Keyring
from kg.store.state.usage import Usage
from kg.store.texts import Texts

SYSTEM_CALLER = Caller("lake-kg", admin=True)
_LOCK_PATIENCE = 5.0
_MEGABYTE = 1 << 20


class Store:
    """One process at a time can open a folder. `adjust` lays command-line flags over `kg.toml`."""

    def __init__(self, folder: StoreFolder, adjust: Callable[[Settings], Settings] | None = None) -> None:
        folder.require()
        self.folder = folder
        self._adjust = adjust
        self._settings: tuple[object, Settings] | None = None
        self.lock = threading.RLock()
        """Oxigraph loses updates between concurrent writers, so every commit holds this."""
        self.generation = 0
        """Counts transactions, so that flushes and checkpoints know whether they are behind."""
        self.is_shaken = False
        """A write has failed, and `recover` has yet to succeed."""
        self._is_stuck = self._is_closed = False
        self._flushed = self._logged = 0
        self._flush_lock = threading.Lock()
        self._emptier: threading.Thread | None = None
        self._database: pyoxigraph.Store | None = _open(folder)
        self.recall = Recall(self)
        self.sidecar = Sidecar(folder.sidecar)
        self.sketches = Sketches(self.sidecar)
        self.tokens = Sketches(self.sidecar, "tokens")
        self.texts = Texts(self.sidecar)
        self.signatures = Signatures(self.sidecar)
        self.sidecar.define(clocks.SCHEMA)
        self.keyring = Keyring(self.sidecar)
        self.sights = Sights(self)
        self.ledger = Ledger(self.sidecar)
        self.usage = Usage(self)
        self.places = Places(self.sidecar)
        self.journal = Journal(self)
        self.text_index = TextIndex(
            folder.path / "search", range(self.journal.last_finished, self.journal.last_commit + 1)
        )
        self.log = EventLog(self)
        self.sayings = Sayings(self)
        self.workers = Workers(Checkpoints(self))
        self._load_ontology()

    @property
    def database(self) -> pyoxigraph.Store:
        if (database := self._database) is not None:
            return database
        if self._is_closed:
            raise StoreError(f"the store at {self.folder.path} is closed")
        raise StoreError(f"the store at {self.folder.path} is being opened again after a failed write", DISK_REMEDY)

    @property
    def settings(self) -> Settings:
        """`kg.toml` as it is now."""
        try:
            status = self.folder.settings.stat()
            stamp: object = (status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            stamp = None
        if self._settings is None or self._settings[0] != stamp:
            settings = load_settings(self.folder.settings)
            self._settings = (stamp, self._adjust(settings) if self._adjust else settings)
        return self._settings[1]

    def view(self, caller: Caller = SYSTEM_CALLER) -> GraphView:
        return GraphView(self, caller)

    def write(self, insert: list[Quad], delete: list[Quad]) -> None:
        """One transaction. Only `kg.commit` and the journal call this."""
        if not insert and not delete:
            return
        with self._disk():
            if delete:
                self.database.update(f"DELETE DATA {{ {_block(delete)} }} ; INSERT DATA {{ {_block(insert)} }}")
            else:
                self.database.extend(insert)
        self._logged += len(insert) + len(delete)
        self.recall.note(insert, delete)
        self.generation += 1

    def flush(self) -> None:
        """Make every transaction so far survive a power cut. Callers that wait together share one flush."""
        needed = self.generation
        with self._flush_lock, self._disk():
            if self._flushed < needed:
                covered = self.generation
                sync_log(self.folder.graph)
                self._flushed = covered
                is_emptying = self._emptier is not None and self._emptier.is_alive()
                if not (self._is_closed or is_emptying) and is_long(self.folder.graph, self._logged):
                    self._logged = 0
                    self._emptier = threading.Thread(target=self._empty_log, name="kg-flush")
                    self._emptier.start()

    def recover(self) -> None:
        """After a failed write, do what opening does after a crash. RocksDB takes no write until it is opened again."""
        with self.lock:
            if self._is_stuck and not self._is_closed:
                with self._flush_lock, self._disk():
                    self._await_emptier()
                    _require_room(self.folder)
                    self._database = None
                    self._database = _open(self.folder)
                    self._is_stuck = False
            self.generation += 1
            self.sayings = Sayings(self)
            self.text_index.backlog.note_everything()
            self.is_shaken = False

    def checkpoint(self, target: Path) -> None:
        """A hard-linked copy of the graph. Making one flushes, so it can fail as a write does."""
        with self._disk():
            target.parent.mkdir(parents=True, exist_ok=True)
            self.database.backup(target)

    def close(self) -> None:
        self.workers.close()
        with self.lock:
            if self._database is not None:
                self.usage.settle()
            with self._flush_lock:
                self._is_closed = True
                self._await_emptier()
            if self.generation:
                self._empty_log()
            self.text_index.close()
            self.sidecar.close()
            # Oxigraph has no close(): its lock on the folder goes with the last reference.
            self._database = None
            gc.collect()

    def _empty_log(self) -> None:
        """Move what the log holds into tables. If that fails the log stays, and the next write recovers."""
        with suppress(StoreError), self._disk():
            self.database.flush()

    def _await_emptier(self) -> None:
        if self._emptier:
            self._emptier.join()

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.is_shaken = self._is_stuck = True
            raise StoreError(f"cannot write to the store at {self.folder.path}: {error}", DISK_REMEDY) from error

    def _load_ontology(self) -> None:
        """Keep the ontology's graph equal to the ontology of this release."""
        mark = Quad(iris.STORE, OWL.versionInfo, Literal(ontology().digest), SYSTEM)
        if mark not in self.database:
            with self._disk():
                self.database.clear_graph(ONTOLOGY)
            self.write([], list(self.database.quads_for_pattern(iris.STORE, OWL.versionInfo, None, SYSTEM)))
            self.write([*(Quad(t.subject, t.predicate, t.object, ONTOLOGY) for t in ontology().triples), mark], [])


def _open(folder: StoreFolder) -> pyoxigraph.Store:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            return pyoxigraph.Store(folder.graph)
        except (OSError, RuntimeError) as error:
            # The last owner's RocksDB, or a reader of this process, may still be letting go.
            if "LOCK" not in str(error) or time.monotonic() > deadline:
                remedy = DISK_REMEDY if isinstance(error, OSError) and "LOCK" not in str(error) else ""
                raise StoreError(f"cannot open the store at {folder.path}: {error}", remedy) from error
            gc.collect()
            time.sleep(0.05)


def _require_room(folder: StoreFolder) -> None:
    """Opening writes out RocksDB's log. Until there is room for that, the stuck database at least answers reads."""
    megabytes = 1 + bytes_in(folder.graph, "*.log") // _MEGABYTE
    with tempfile.TemporaryFile(dir=folder.path) as probe:
        for _ in range(megabytes):
            probe.write(bytes(_MEGABYTE))


def _block(quads: list[Quad]) -> str:
    graphs = defaultdict(list)
    for quad in quads:
        graphs[quad.graph_name].append(f"{quad.triple} .")
    return " ".join(f"GRAPH {name} {{ {' '.join(triples)} }}" for name, triples in graphs.items())
