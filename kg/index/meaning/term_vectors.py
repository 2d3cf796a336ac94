"""Keeps the vectors of terms' labels in a file, since an ontology has thousands. The file may be lost at any time."""

import hashlib
import io
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from kg.backend.files import write_atomically
from kg.index.meaning.encoder import Encoder, Vectors

_SPARE = 10_000
"""How many vectors are kept beyond those last asked for."""


class TermVectors:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._model: str | None = None
        self._known: dict[str, Vectors] = {}

    def of(self, encoder: Encoder, texts: Sequence[str]) -> Vectors:
        """Return a row for each text, and run the model only on those that it has not seen."""
        keys = [hashlib.blake2b(text.encode(), digest_size=10).hexdigest() for text in texts]
        with self._lock:
            if self._model != encoder.digest:
                self._model, self._known = encoder.digest, self._read(encoder.digest)
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}:
                if len(self._known) > len(keys) + _SPARE:
                    self._known = {key: self._known[key] for key in keys if key not in new}
                self._known.update(zip(new, encoder.encode(list(new.values())), strict=True))
                self._write(encoder.digest)
            return np.stack([self._known[key] for key in keys])

    def clear(self) -> None:
        with self._lock:
            self._model, self._known = None, {}
            self._path.unlink(missing_ok=True)

    def _read(self, model: str) -> dict[str, Vectors]:
        faults = (OSError, ValueError, KeyError, EOFError, BadZipFile)
        with suppress(*faults), self._path.open("rb") as file, np.load(file) as kept:
            if kept["model"] == model:
                return dict(zip(kept["keys"].tolist(), kept["vectors"], strict=True))
        return {}

    def _write(self, model: str) -> None:
        packed = io.BytesIO()
        np.savez(packed, model=model, keys=list(self._known), vectors=np.stack(list(self._known.values())))
        with suppress(OSError):  # the next process then makes them again
            write_atomically(self._path, packed.getvalue())
