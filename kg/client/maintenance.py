"""Backs up, exports, prunes, moves and checks a store."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from kg.api.maintenance import CheckReport, Embedding, ExportFormat, Moved, NewModel, NewMove, Prunable, Pruned
from kg.api.schedule import ScheduledJobs
from kg.client.connection import Connection, DatasetName, Place, location_of, name_of
from kg.client.models import model_folder
from kg.client.transport import Request
from kg.model.errors import StoreError


class Maintenance(Connection):
    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the store to a new folder, on the machine where the store is."""
        self._transport.send(Request("POST", "/api/backup", {"dir": str(Path(folder).absolute())}, repeatable=False))

    def schedule(self) -> ScheduledJobs:
        """List the crawls and backups that `kg.toml` schedules, with their last results."""
        return self._transport.get("/api/schedule", ScheduledJobs)

    def export(
        self,
        output: IO[bytes],
        format: ExportFormat = "nquads",
        *,
        dataset: DatasetName | None = None,
        catalog: str | None = None,
    ) -> None:
        """Write all that you may read to a binary file as N-Quads, or describe its Datasets in another `format`.

        `dataset` or `catalog` limits a description to that one.
        """
        asked = {"format": format, "dataset": None if dataset is None else self._name(dataset), "catalog": catalog}
        self._transport.send(Request("GET", "/api/export", asked, repeatable=False, sink=output))

    def prune(self, older_than: float | None = None, *, only: Sequence[Prunable] = (), dry_run: bool = False) -> Pruned:
        """Erase what was withdrawn, and forget the history, or `only` some kinds, older than so many seconds."""
        asked = {"older_than": older_than, "only": only, "dry_run": dry_run}
        return self._transport.call(Request("POST", "/api/prune", json=asked), Pruned)

    def move(self, old: Place, new: Place, *, overwrite: bool = False, dry_run: bool = False) -> Moved:
        """Say that a root, folder or file now lies elsewhere. All that is known of it follows; no file is touched."""
        was = location_of(old)
        if ":/" not in name_of(old):  # unresolved, since a link to the new place may lie there now
            was = Path(os.path.abspath(Path(name_of(old)).expanduser())).as_uri()  # noqa: PTH100
        asked = NewMove(old=was, new=location_of(new), overwrite=overwrite, dry_run=dry_run)
        return self._transport.call(Request("POST", "/api/move", json=asked, repeatable=False), Moved)

    def check(self, *, limit: int | None = None) -> CheckReport:
        """List every fault in what you may read. The counts are whole even where `limit` cuts the list."""
        return self._transport.get("/api/check", CheckReport, limit=limit)

    def rebuild_indexes(self) -> None:
        """Make the indexes of search, similarity and joins anew from the graph."""
        self._transport.send(Request("POST", "/api/check/rebuild"))

    def embed(
        self, model: str | os.PathLike[str] | None, progress: Callable[[int], object] = lambda waiting: None
    ) -> Embedding:
        """Search by meaning with a model from a folder or the Hugging Face hub, or stop with `None`.

        It returns once all is indexed. Meanwhile `progress` is told how many vectors are missing.
        """
        if model is None:
            self._transport.send(Request("DELETE", "/api/embedding"))
            return Embedding()
        asked = NewModel(folder=str(model_folder(model)), name=os.fspath(model))
        found = self._transport.call(Request("PUT", "/api/embedding", json=asked, writes=True), Embedding)
        while found.waiting:
            progress(found.waiting)
            found = self._transport.get("/api/embedding", Embedding, wait=2)
        if found.fault:
            raise StoreError(found.fault, "Correct that and run it again; it goes on where it stopped.")
        return found

    def embedding(self) -> Embedding:
        """Tell the model of search by meaning, and how many vectors are missing."""
        return self._transport.get("/api/embedding", Embedding)
