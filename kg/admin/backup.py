"""Backups, which are store folders themselves, and new stores made from a backup or an export."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyoxigraph
from pyoxigraph import NamedNode, RdfFormat

from kg.model.errors import BadInput, Conflict, NotFound, StoreError
from kg.rdf import iris
from kg.rdf.vocabulary import KG, OWL
from kg.services import Store
from kg.store.catalogs.resolver import SYSTEM
from kg.store.folder import StoreFolder, sync
from kg.store.state.database import DISK_REMEDY

_NOT_COPIED = ("run", "search", "graph", "sidecar.sqlite", "sidecar.sqlite-wal", "sidecar.sqlite-shm")


def back_up(store: Store, target: Path) -> None:
    """Writes wait only while a checkpoint of the graph and a snapshot of the sidecar are taken, at one instant."""
    if target.resolve().is_relative_to(store.folder.path):
        raise BadInput("a backup cannot lie inside the store", "Name a folder elsewhere, at best on another disk.")
    with _new_folder(target) as copy, ExitStack() as held:
        sidecar = held.enter_context(closing(sqlite3.connect(store.folder.sidecar, isolation_level=None)))
        with store.lock:
            checkpoint = held.enter_context(store.workers.checkpoint(between=store.lock))
            sidecar.execute("BEGIN")
            sidecar.execute("SELECT count(*) FROM sqlite_schema").fetchall()
        _copy_users_files(store.folder, copy)
        shutil.copytree(checkpoint, copy.graph)
        with closing(sqlite3.connect(copy.sidecar)) as saved:
            sidecar.backup(saved)


def restore(source: Path, target: StoreFolder) -> None:
    """Make a new store from a backup's folder, or from an administrator's export in N-Quads."""
    if source.is_file():
        with _new_folder(target.path) as copy:
            _load(source, copy)
        return
    backup = StoreFolder(source)
    if not (backup.format.exists() and backup.graph.is_dir() and backup.sidecar.exists()):
        raise NotFound(f"there is no backup at {source}", "Name a folder made by `kg backup`, or an export.")
    backup.require()
    with _new_folder(target.path) as copy:
        _copy_users_files(backup, copy)
        shutil.copytree(backup.graph, copy.graph)
        with closing(sqlite3.connect(f"{backup.sidecar.as_uri()}?immutable=1", uri=True)) as saved:
            _refuse_if_used(backup)
            with closing(sqlite3.connect(copy.sidecar)) as sidecar:
                saved.backup(sidecar)
                # Sequence numbers past the backup will be given again, so the events need another source.
                sidecar.executescript("DROP TABLE IF EXISTS identity")
        Store(copy).close()


def _refuse_if_used(backup: StoreFolder) -> None:
    log = backup.sidecar.with_name(f"{backup.sidecar.name}-wal")
    if log.exists() and log.stat().st_size:
        raise Conflict(f"{backup.path} is a store in use, not a backup", "Run `kg backup` on it, and restore that.")


def _load(export: Path, folder: StoreFolder) -> None:
    folder.create()
    database = pyoxigraph.Store(folder.graph)
    try:
        database.bulk_load(path=export, format=RdfFormat.N_QUADS)
    except SyntaxError as error:
        raise BadInput(f"{export} is not N-Quads: {error}", "Name a file made by `kg export`.") from error
    if not list(database.quads_for_pattern(iris.STORE, OWL.versionInfo, None, SYSTEM)):
        remedy = "Restore takes what `kg export` gives an administrator; `kg push` takes other RDF."
        raise BadInput(f"{export} is not the export of a whole store", remedy)
    database.flush()
    del database
    with closing(Store(folder)) as store:
        # The next crawl reads every file again, for its sketches, and still learns which have gone.
        view = store.view()
        crawled = (quad.subject for quad in view.quads(None, KG.path) if isinstance(quad.subject, NamedNode))
        store.ledger.expect(None, [n.value for n in crawled if "#" not in n.value and view.has(n, KG.current)], ())


def _copy_users_files(source: StoreFolder, copy: StoreFolder) -> None:
    """Settings, shapes, rules and whatever else lies in the folder."""
    top = str(source.path)
    shutil.copytree(top, copy.path, ignore=lambda at, _: _NOT_COPIED if at == top else (), dirs_exist_ok=True)
    copy.path.chmod(0o700)


@contextmanager
def _new_folder(target: Path) -> Iterator[StoreFolder]:
    """Filled under another name and then renamed, so that it is whole and on disk, or absent."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Conflict(f"{target} is not empty, and nothing is overwritten", "Name a new folder, or move it away.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch, "store")
            yield StoreFolder(draft)
            for path in (*draft.rglob("*"), draft):
                sync(path)
            draft.replace(target)
        sync(target.parent)
    except (OSError, sqlite3.Error) as error:
        # `copytree` lists every file that it could not copy.
        reason = error.args[0][0][2] if isinstance(error, shutil.Error) and isinstance(error.args[0], list) else error
        raise StoreError(f"cannot write {target}: {reason}", DISK_REMEDY) from error
