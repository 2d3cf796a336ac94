"""Remembers which embedding model a store uses, and loads it when it is first needed. It never downloads."""

import threading
from pathlib import Path

import msgspec
from msgspec import Struct

from kg.backend.files import write_atomically
from kg.index.meaning.encoder import Encoder, weights_in
from kg.model.errors import DISK_REMEDY, BadInput, StoreError


class Choice(Struct, frozen=True):
    name: str
    """As it was given to `kg embed`."""
    folder: str


class StoreModel:
    def __init__(self, record: Path) -> None:
        self._record = record
        self._lock = threading.Lock()
        self._encoder: Encoder | None = None
        self.fault: BadInput | None = None
        """Why the chosen model could not be loaded, when it was last asked for."""

    @property
    def choice(self) -> Choice | None:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=Choice)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise BadInput(f"{self._record} cannot be read", "Choose the model again with `kg embed`.") from error

    def encoder(self) -> Encoder | None:
        """Return the store's model, or `None` if it has none or that cannot be loaded, which `fault` tells apart."""
        with self._lock:
            if self._encoder is None:
                try:
                    self._encoder = Encoder(Path(choice.folder)) if (choice := self.choice) else None
                    self.fault = None
                except BadInput as error:
                    self.fault = error
            return self._encoder

    def evident_fault(self) -> BadInput | None:
        """Return why the model cannot be used, as far as can be told without loading it."""
        try:
            if self._encoder is None and (choice := self.choice):
                weights_in(Path(choice.folder))
        except BadInput as error:
            return error
        return self.fault

    def choose(self, choice: Choice | None) -> None:
        """Use a model from now on, or none. One that cannot be run is refused, and changes nothing."""
        encoder = Encoder(Path(choice.folder)) if choice else None
        with self._lock:
            try:
                if choice:
                    write_atomically(self._record, msgspec.json.encode(choice))
                else:
                    self._record.unlink(missing_ok=True)
            except OSError as error:
                raise StoreError(f"cannot write {self._record}: {error.strerror}", DISK_REMEDY) from error
            self._encoder, self.fault = encoder, None
