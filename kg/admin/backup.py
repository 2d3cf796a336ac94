"""Copies a store to a backup, which is a store's folder with a manifest of its files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import msgspec

from kg.backend.compaction import copy_database
from kg.backend.files import sync
from kg.backend.reading import ScratchStore
from kg.backend.workers import Workers
from kg.model.errors import DISK_REMEDY, BadInput, Conflict, StoreError
from kg.store.folder import StoreFolder
from kg.store.graph.quotations import redaction
from kg.store.state.database import Database

DERIVED = ("run", "search", "index", "vectors", "mirrors", "MANIFEST.json", "sidecar.sqlite-wal", "sidecar.sqlite-shm")
"""What no copy of a store needs."""


class _Listed(msgspec.Struct):
    size: int
    sha256: str


def back_up(
    folder: StoreFolder, workers: Workers, state: Database, lock: AbstractContextManager[object], target: Path
) -> None:
    """Writes wait only while a checkpoint of the graph and a snapshot of the state are taken, at one instant."""
    if target.resolve().is_relative_to(folder.path):
        raise BadInput("a backup cannot lie inside the store", "Name a folder elsewhere, at best on another disk.")
    with new_folder(target) as copy, ExitStack() as held:
        with lock:
            checkpoint = held.enter_context(workers.checkpoint())
            copy_state = held.enter_context(state.snapshot())
        copy_files(folder.path, copy.path, without=(*DERIVED, folder.graph.name, folder.sidecar.name))
        for name, content in folder.project_contents().items():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            (copy.path / name).write_bytes(content)
        copy_state(copy.sidecar)
        copy_database(checkpoint, copy.graph, redaction(ScratchStore.read_only(checkpoint)))
        files = {
            str(path.relative_to(copy.path)): _listed(path) for path in sorted(copy.path.rglob("*")) if path.is_file()
        }
        copy.manifest.write_bytes(msgspec.json.format(msgspec.json.encode({"files": files})))


def verify(backup: StoreFolder, copy: StoreFolder) -> None:
    """Refuse the copy of a backup unless it has every file as the manifest lists it."""
    remedy = "Copy the backup again from where it is kept, or restore another."
    try:
        files = msgspec.json.decode(backup.manifest.read_bytes(), type=dict[str, dict[str, _Listed]])["files"]
    except (msgspec.DecodeError, KeyError) as error:
        raise BadInput(f"{backup.manifest} is damaged: {error}", remedy) from error
    for name, listed in files.items():
        if not (path := copy.path / name).is_file() or _listed(path) != listed:
            fault = "differs from its manifest" if path.is_file() else "is missing"
            raise BadInput(f"the backup at {backup.path} is damaged: {name} {fault}", remedy)
    # A file manager may leave hidden files, which no store reads.
    present = (str(path.relative_to(copy.path)) for path in copy.path.rglob("[!.]*") if path.is_file())
    if added := sorted(set(present) - files.keys()):
        raise BadInput(f"the backup at {backup.path} has {added[0]}, which its manifest does not list", "Remove it.")


def copy_files(source: Path, target: Path, without: tuple[str, ...] = ()) -> None:
    """Copy contents alone: the modes of a write-protected backup would give a store that cannot be opened."""
    target.mkdir(mode=0o700, exist_ok=True)
    for path in source.iterdir():
        if path.name not in without:
            copy_files(path, target / path.name) if path.is_dir() else shutil.copyfile(path, target / path.name)


@contextmanager
def new_folder(target: Path) -> Iterator[StoreFolder]:
    """Fill a folder under another name, so that it is a store only once it is whole and on disk."""
    if target.exists() and (not target.is_dir() or set(os.listdir(target)) - {"lost+found"}):  # noqa: PTH208
        raise Conflict(f"{target} is not empty, and nothing is overwritten", "Name a new folder, or move it away.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        place = target if target.exists() else target.parent
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=place) as scratch:
            yield (draft := StoreFolder(Path(scratch, "store")))
            for path in (*draft.path.rglob("*"), draft.path):
                sync(path)
            if place == target:  # it may be a mount point or somebody's working directory, so it stays
                target.chmod(0o700)
                for path in sorted(draft.path.iterdir(), key=lambda path: path == draft.format):
                    path.rename(target / path.name)
            else:
                draft.path.rename(target)
        sync(place)
    except OSError as error:
        raise StoreError(f"cannot write {target}: {error}", DISK_REMEDY) from error


def _listed(path: Path) -> _Listed:
    with path.open("rb") as file:
        return _Listed(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
