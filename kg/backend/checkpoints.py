"""Hard-linked copies of the graph for workers to read, made only when a query finds the last one out of date."""

import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kg.backend.quad_store import QuadStore
from kg.model.errors import StoreError


class Checkpoints:
    def __init__(self, store: QuadStore, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._lock = threading.Lock()
        self._newest = -1
        self._readers: Counter[int] = Counter()
        self.clear()

    @contextmanager
    def lease(self) -> Iterator[Path]:
        """A checkpoint that holds every transaction so far. Callers that wait together share one."""
        needed = self._store.generation
        with self._lock:
            if self._newest < needed:
                self._renew()
            generation = self._newest
            self._readers[generation] += 1
        try:
            yield self._folder / str(generation)
        finally:
            with self._lock:
                self._readers[generation] -= 1
                self._drop_if_unused(generation)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _renew(self) -> None:
        previous, generation = self._newest, self._store.generation
        try:
            self._store.snapshot(self._folder / str(generation))
        except StoreError:
            for remains in (str(generation), f"{generation}.tmp"):
                shutil.rmtree(self._folder / remains, ignore_errors=True)
            raise
        self._newest = generation
        self._drop_if_unused(previous)

    def _drop_if_unused(self, generation: int) -> None:
        if generation != self._newest and not self._readers[generation]:
            self._readers.pop(generation, None)
            shutil.rmtree(self._folder / str(generation), ignore_errors=True)
