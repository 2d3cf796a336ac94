"""Changes the notes of many Datasets at once, and asks who changed them and who reads a Dataset."""

import os
from pathlib import Path
from typing import Any, get_origin

from msgspec.structs import fields

from kg.api.stewardship import DataReaders, Edits, NoteChanges
from kg.api.writes import NoteEdit
from kg.client.connection import Connection, DatasetName, listed
from kg.client.metadata import read_file
from kg.client.transport import Request


class Notes(Connection):
    def tag_hits(self, search: str, *, dry_run: bool = False, publish: bool = False, **notes: Any) -> Edits:
        """Tag every Dataset that `search(search, match="all")` finds, or none. `notes` are as for `tag`."""
        lists = {field.name for field in fields(NoteEdit) if get_origin(field.type) is list}
        given = {name: value for name, value in notes.items() if value is not None}
        given.update({name: listed(given[name]) for name in lists.intersection(given)})
        edit = NoteEdit(**given)
        edit.successor = None if edit.successor is None else self._name(edit.successor)
        parameters = {"q": search, "dry_run": dry_run, "publish": publish}
        # A second search would not find what the first write has changed.
        return self._transport.call(Request("POST", "/api/tag/hits", parameters, json=edit, repeatable=False), Edits)

    def export_notes(self, search: str = "") -> bytes:
        """Return CSV with a row for each Dataset and column, or for those that a search finds."""
        return self._transport.send(Request("GET", "/api/notes", {"q": search})).content

    def import_notes(
        self, file: str | os.PathLike[str] | bytes, *, dry_run: bool = False, overwrite: bool = False
    ) -> Edits:
        """Write the edited cells of such a file, or of its bytes: all of them, or none.

        A cell that someone else has changed since the export raises `EditConflict`, unless you `overwrite` it.
        """
        content = file if isinstance(file, bytes) else read_file(Path(file).expanduser())
        request = Request("POST", "/api/notes", {"dry_run": dry_run, "overwrite": overwrite}, content)
        return self._transport.call(request, Edits)

    def note_changes(self, dataset: DatasetName, *, limit: int = 100) -> NoteChanges:
        """List who changed which note of a Dataset, its columns or a folder, newest first."""
        return self._transport.get("/api/notes/changes", NoteChanges, dataset=self._name(dataset), limit=limit)

    def readers(self, dataset: DatasetName, *, limit: int = 100) -> DataReaders:
        """List the processes that still read a Dataset, the latest first, with their owners."""
        return self._transport.get("/api/readers", DataReaders, dataset=self._name(dataset), limit=limit)
