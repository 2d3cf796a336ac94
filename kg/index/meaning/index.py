"""Keeps a vector for each gist in the text index. A thread of its own makes them, so no write waits for the model.

A vector is known by the key of its gist. The text index alone says whose a gist is, and who may see it.
"""

import threading
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kg.index.meaning.encoder import Encoder
from kg.index.meaning.model import Choice, StoreModel
from kg.index.meaning.vectors import Matrix, VectorFile, remove_file
from kg.index.text.entries import entry_at, gist_keys
from kg.index.text.index import TextIndex
from kg.model.errors import KgError, StoreError

if TYPE_CHECKING:
    import tantivy

_BATCH = 64
_FEW, _PATIENCE = 200, 5.0
"""A search waits so many seconds for so many gists. It does not wait for more."""
_SPARE = 1000


class Snapshot(NamedTuple):
    encoder: Encoder
    matrix: Matrix
    waiting: list[int]
    """The keys that have no vector yet."""


class MeaningIndex:
    def __init__(self, folder: Path, model: StoreModel, text: TextIndex) -> None:
        self.model = model
        self.path, self._text = folder / "gists.sqlite", text
        self._lock = threading.Condition()
        self._file: VectorFile | None = None
        self._waiting: set[int] = set()
        self._most = 0
        """With more vectors than this, those of gists that are gone are dropped."""
        self._worker: threading.Thread | None = None
        self._failure: Exception | None = None
        self._closed = False

    def choose(self, choice: Choice | None) -> None:
        """Use another model, or none. The vectors stay only if the model is the same."""
        with self._lock:
            self.model.choose(choice)
            self._unload()
            if choice is None:
                remove_file(self.path)

    def snapshot(self) -> Snapshot | None:
        """Return the vectors of all that was written, unless many are yet to be made; or `None` without a model."""
        with self._lock:
            if (encoder := self._start()) and len(self._waiting) <= _FEW:
                self._wait(_PATIENCE)
            return Snapshot(encoder, self._file.matrix, list(self._waiting)) if encoder and self._file else None

    def fill(self, seconds: float) -> int:
        """Wait some time for the missing vectors, and count those that are still missing."""
        with self._lock:
            if self._start():
                self._wait(seconds)
            return len(self._waiting)

    def discard(self) -> None:
        with self._lock:
            self._unload()
            if self.path.exists():
                remove_file(self.path)

    def compact(self) -> None:
        """Erase the vectors of gists that are gone."""
        with self._lock:
            self._unload()
            if self._start() and self._file:
                self._file.compact()
            else:
                self.discard()

    def close(self) -> None:
        with self._lock:
            self._closed, worker = True, self._worker
            self._unload()
        if worker:
            worker.join()

    def _start(self) -> Encoder | None:
        """Learn which vectors are missing, and have them made."""
        if self._closed or (encoder := self.model.encoder()) is None:
            return None
        index, new = self._text.new_gists()
        if self._file is None or new is None or len(self._file.keys) > self._most:
            self._file = self._file or VectorFile(self.path, encoder.digest, encoder.dimensions)
            new = gist_keys(index.searcher())
            self._waiting, self._most = set(), len(new) * 5 // 4 + _SPARE
            self._file.keep_only(new)
        self._waiting |= new - self._file.keys
        if self._waiting and self._worker is None:
            self._failure = None
            self._worker = threading.Thread(target=self._work, name="kg-embedding", daemon=True)
            self._worker.start()
        return encoder

    def _wait(self, seconds: float) -> None:
        self._lock.wait_for(lambda: not self._waiting or self._worker is None, seconds)
        if failure := self._failure:
            self._failure = None
            raise failure if isinstance(failure, KgError) else StoreError(f"the model failed: {failure}")

    def _work(self) -> None:
        try:
            while self._embed_some():
                pass
        except Exception as error:  # noqa: BLE001 (whoever waits reports it)
            with self._lock:
                self._unload()
                self._failure, self._worker = error, None

    def _embed_some(self) -> bool:
        with self._lock:
            file, keys = self._file, list(islice(self._waiting, _BATCH))
            if not (file and keys and (encoder := self.model.encoder())):
                self._worker = None
                self._lock.notify_all()
                return False
            gists = _gists(self._text.refresh(), keys)
            self._waiting.difference_update(key for key in keys if key not in gists)
        vectors = encoder.encode(list(gists.values()))
        with self._lock:
            if file is self._file:
                file.add(list(gists), vectors)
                self._waiting.difference_update(gists)
                self._lock.notify_all()
        return True

    def _unload(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._waiting = None, set()
        self._lock.notify_all()


def _gists(index: "tantivy.Index", keys: Iterable[int]) -> dict[int, str]:
    from tantivy import Query

    searcher = index.searcher()
    found = {key: searcher.search(Query.term_query(index.schema, "gist", key, "basic"), 1, False) for key in keys}
    return {key: entry_at(searcher, address).gist() for key, each in found.items() for _, address in each.hits}
