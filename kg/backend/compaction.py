"""Copy the quads of a database into a new one, which is the only way to erase what was deleted.

Oxigraph keeps each string of 16 bytes or more in a dictionary from which it never removes one, so compacting RocksDB's
tables is not enough. The database lies in the graph's folder itself until its first copy, and then in the subfolder
with the highest number. A copy is given its number only once it is whole and on disk.
"""

import gc
import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from pathlib import Path

from pyoxigraph import NamedNode, Quad, RdfFormat, Store, parse, serialize

from kg.backend.files import sync
from kg.model.change import Edit
from kg.model.errors import Conflict

DRAFT = "draft"
_BATCH_BYTES, _CHUNK_QUADS = 32 << 20, 200
_READER_TIMEOUT = 60.0


def copy_database(source: Path, target: Path, edit: Edit) -> None:
    """Copy the quads of a database that nothing writes to, making an Edit on the way."""
    store, deleted = Store.read_only(str(source)), set(edit.delete)
    quads = chain(filterfalse(deleted.__contains__, store) if deleted else store, edit.insert)
    fill(target, quads, [name for name in store.named_graphs() if isinstance(name, NamedNode)])


def fill(target: Path, quads: Iterator[Quad], graphs: Iterable[NamedNode]) -> None:
    """Make a database. It is loaded in batches, since the bulk loader would hold millions of quads in memory."""
    store, batch = Store(target), bytearray()
    while chunk := serialize(islice(quads, _CHUNK_QUADS), format=RdfFormat.N_QUADS):
        if b"_:" in chunk:  # loading would rename blank nodes, as the ontology has
            store.extend(parse(chunk, RdfFormat.N_QUADS, lenient=True))
        else:
            batch += chunk
        if len(batch) >= _BATCH_BYTES:
            store.bulk_load(bytes(batch), RdfFormat.N_QUADS, lenient=True)
            batch.clear()
    store.bulk_load(bytes(batch), RdfFormat.N_QUADS, lenient=True)
    for name in graphs:
        store.add_graph(name)
    store.flush()
    store.optimize()


class Journal:
    """Holds the writes that are made during a copy, in a file with no name."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (`close` closes it)
        self._error: OSError | None = None

    def add(self, update: str, insert: bytes = b"") -> None:
        """Note a SPARQL update and the TriG that follows it. A failure here fails the copy, and not the write."""
        try:
            pickle.dump((update, insert), self._file)
        except OSError as error:
            self._error = error

    def replay(self, target: Path) -> None:
        if self._error:
            raise self._error
        store, end = Store(target), self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            update, insert = pickle.load(self._file)
            store.update(update)
            store.load(insert, RdfFormat.TRIG, lenient=True)
        store.flush()

    def close(self) -> None:
        self._file.close()


def current_database(folder: Path) -> Path:
    number = _last_number(folder)
    return folder / str(number) if number else folder


def publish(folder: Path) -> Path:
    """Make the draft the current database."""
    for path in (*(folder / DRAFT).iterdir(), folder / DRAFT):
        sync(path)
    published = (folder / DRAFT).rename(folder / str(_last_number(folder) + 1))
    sync(folder)
    return published


def wait_until_closed(database: Path) -> None:
    """Wait for this process's last reader of a database to finish. Only RocksDB's lock tells when one has."""
    deadline = time.monotonic() + _READER_TIMEOUT
    while True:
        gc.collect()
        try:
            Store(database)
        except OSError as error:
            if "LOCK" not in str(error):
                raise
        else:
            return
        if time.monotonic() > deadline:
            raise Conflict("a request is still reading the graph's old files, so they are kept", "Prune again.")
        time.sleep(0.1)


def remove_leftovers(folder: Path) -> None:
    """Remove a draft, and every database but the current one."""
    current = current_database(folder)
    for path in folder.iterdir():
        if path.name == DRAFT or (path != current and path.name.isdecimal()):
            shutil.rmtree(path)
        elif current != folder and path.is_file():
            path.unlink()


def _last_number(folder: Path) -> int:
    names = os.listdir(folder) if folder.is_dir() else ()  # noqa: PTH208
    return max((int(name) for name in names if name.isdecimal()), default=0)
