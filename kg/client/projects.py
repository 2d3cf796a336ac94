"""Saves a project's folder to a store, and finds where a clone's documents lie in the shared lake."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from kg.api.projects import Kind, SavedFiles
from kg.client.connection import Connection, listed, location_of
from kg.client.transport import Request
from kg.model.errors import BadInput, NotFound
from kg.model.settings import Name, Section
from kg.rdf.locations import child, normalise
from kg.store.extensions import EXTENSIONS, files_in
from kg.store.finding import own_folders_above

_Path = str | os.PathLike[str]
_PROJECT_FILE = "kg-project.toml"


class _ProjectFile(Section, frozen=True, kw_only=True):
    base: Name | None = None


class Projects(Connection):
    def save_project(
        self, folder: _Path = ".", *, only: Kind | Iterable[Kind] = (), delete: bool = False, dry_run: bool = False
    ) -> SavedFiles:
        """Check and store a folder's `queries/`, `rules/`, `shapes/` and `domains/`, or `only` some of them.

        With `delete`, each of those that the folder has loses its other files in the store.
        """
        root, wanted = Path(folder).expanduser(), listed(only) or EXTENSIONS
        if unknown := set(wanted) - set(EXTENSIONS):
            raise BadInput(f"{min(unknown)!r} is no kind of file", f"Choose from {', '.join(EXTENSIONS)}.")
        try:
            kinds = [kind for kind in wanted if (root / kind).is_dir()]
            for kind in kinds:
                os.scandir(root / kind).close()  # a folder that cannot be listed must not pass for an empty one
            files = {name: path.read_bytes() for kind in kinds for name, path in files_in(root, kind).items()}
        except OSError as error:
            raise BadInput(f"cannot read {error.filename}: {error.strerror}", "Nothing was saved.") from error
        if not kinds:
            cause = f"{root.absolute()} has no folder named {' or '.join(wanted)}"
            raise NotFound(cause, "Name the folder that holds them.")
        if odd := [name for name in files if not name.isprintable()]:
            raise BadInput(f"the name {odd[0]!a} is not plain text", "Rename the file.")
        body = {"files": files, "delete": kinds if delete else []}
        request = Request("POST", "/api/project", {"dry_run": dry_run}, json=body, writes=True)
        return self._transport.call(request, SavedFiles)


class ClonedFile(NamedTuple):
    """A file in a project that has a `base`."""

    base: str
    clone: str
    """The location of the project's own folder."""
    path: str
    """Relative to either."""


def shared_location(document: _Path) -> str:
    """Return a file's location, or where it lies in the lake if the project around it has a `base`."""
    found = in_project(document)
    return child(found.base, found.path) if found else normalise(document)


def in_project(document: _Path) -> ClonedFile | None:
    path = Path(os.path.realpath(os.path.expanduser(document)))  # noqa: PTH111 (Path's own raises)
    for folder in () if ":/" in os.fspath(document) else own_folders_above(path):
        if os.path.lexists(folder / _PROJECT_FILE) and (base := _base_in(folder / _PROJECT_FILE)):
            place = base if ":/" in base or base.startswith("~") else folder / base
            return ClonedFile(normalise(place), normalise(folder), path.relative_to(folder).as_posix())
    return None


def location_in(base: _Path, document: _Path | None) -> str:
    """Return where a document would lie in the folder `base`, which may also be the document's own place."""
    place, path = location_of(base), Path(document or "")
    return place if path.suffix and place.endswith(path.suffix) else child(place, path.name)


def _base_in(path: Path) -> str | None:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _ProjectFile).base
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"{path}: {error}", 'Its one setting is written as base = "/srv/lake".') from error
