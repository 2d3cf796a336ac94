"""Stores a large write in the background, so that the next commit need not wait for Oxigraph's bulk loader.

The write goes into a file first. From then on it survives a crash, since opening the database finishes it, and reads
lay it over whatever part of it the database has so far.
"""

import errno
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, filterfalse, starmap
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Quad, RdfFormat, Store

from kg.backend.files import sync
from kg.backend.pending import PendingQuads
from kg.backend.write_log import bytes_in, sync_log

_FILE, _DRAFT = "unfinished-write", "unfinished-write.draft"
"""The first line is a SPARQL update that deletes, and the rest is TriG to insert."""
_ROOM = 3
"""A load's tables take less than this many times the bytes of its text."""


class BulkLoad:
    """Making one puts it on disk, or raises `OSError`. `names` and `trig` are those of `insert`."""

    def __init__(
        self, folder: Path, insert: PendingQuads, names: set[str], trig: bytes, delete: Collection[Quad]
    ) -> None:
        self.insert, self._names, self._delete = insert, names, frozenset(delete)
        self.failure: str | None = None
        self._folder, self._text = folder, (deletion(delete), trig)
        self._store: Store | None = None
        self._ended = threading.Event()
        self._save()

    def start(self, store: Store, on_success: Callable[[], None]) -> None:
        self._store = store  # A thread would hold an argument, and with it the database's lock, for too long.
        try:
            threading.Thread(target=self._run, args=(on_success,), name="kg-load").start()
        except BaseException as error:
            self._end(str(error))
            raise

    def wait(self) -> None:
        self._ended.wait()

    def over(self, stored: Iterator[Quad], subject: Any, predicate: Any, value: Any, graph: Any) -> Iterator[Quad]:
        """Return what fits a pattern once this is loaded, given what fits it in the database at any time until then."""
        kept = filterfalse(self._delete.__contains__, stored) if self._delete else stored
        if type(node := subject or value) is NamedNode and node.value not in self._names:
            return kept
        added = starmap(Quad, self.insert.match(subject, predicate, value, graph))
        return chain(added, filterfalse(self.insert.holds, kept))

    def _save(self) -> None:
        update, trig = self._text
        sync_log(self._folder)  # the writes that this one builds on
        # A write that may not fit is refused while it still can be.
        if shutil.disk_usage(self._folder).free < (1 + _ROOM) * (len(update) + len(trig)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        try:
            with (self._folder / _DRAFT).open("wb") as draft:
                draft.writelines((f"{update}\n".encode(), trig))
            sync(self._folder / _DRAFT)
            (self._folder / _DRAFT).replace(self._folder / _FILE)
        finally:
            (self._folder / _DRAFT).unlink(missing_ok=True)
        sync(self._folder)

    def _run(self, on_success: Callable[[], None]) -> None:
        failure = None
        try:
            assert self._store is not None
            _carry_out(self._store, self._folder, *self._text)
            on_success()
        except BaseException as error:  # noqa: BLE001 (even a panic of Oxigraph's; whoever waits reports it)
            failure = str(error)
        self._end(failure)

    def _end(self, failure: str | None) -> None:
        self._store, self.failure = None, failure
        self._ended.set()


def room_to_finish(folder: Path) -> int:
    """Return the bytes of disk that `finish_load` may need."""
    return _ROOM * bytes_in(folder, _FILE)


def finish_load(store: Store, folder: Path) -> None:
    """Finish the write that a crash or a full disk has cut short, if there is one."""
    (folder / _DRAFT).unlink(missing_ok=True)
    if (folder / _FILE).exists():
        with (folder / _FILE).open("rb") as file:
            _carry_out(store, folder, file.readline().decode(), file.read())


def _carry_out(store: Store, folder: Path, update: str, trig: bytes) -> None:
    """Doing it twice does no harm, since no other write is made while its file is there."""
    store.bulk_load(trig, RdfFormat.TRIG, lenient=True)
    store.update(update)
    sync_log(folder)
    (folder / _FILE).unlink()
    sync(folder)


def deletion(quads: Iterable[Quad]) -> str:
    return f"DELETE DATA {{ {quad_data(quads)} }}"


def quad_data(quads: Iterable[Quad]) -> str:
    """Spell quads for a SPARQL update, on one line."""
    graphs = defaultdict(list)
    for quad in quads:
        graphs[quad.graph_name].append(f"{quad.triple} .")
    return " ".join(f"GRAPH {name} {{ {' '.join(triples)} }}" for name, triples in graphs.items())
