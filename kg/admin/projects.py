"""Compares a project's files with a store's own, and puts them in place."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from kg.api.projects import ProjectFiles, SavedFile
from kg.backend.files import sync, write_atomically
from kg.model.errors import DISK_REMEDY, BadInput, Conflict, StoreError
from kg.store.extensions import EXTENSIONS, files_in, kind_of
from kg.store.folder import StoreFolder

Edits = Mapping[str, bytes | None]
"""The new content of each file, or `None` to delete it."""
_LONGEST_NAME = 200


def compare(folder: StoreFolder, project: ProjectFiles) -> list[SavedFile]:
    held = {name: path for kind in EXTENSIONS for name, path in folder.files(kind).items()}
    compared = []
    for name, content in sorted(project.files.items()):
        if not kind_of(name) or not name.isprintable() or "\\" in name or len(name.encode()) > _LONGEST_NAME:
            remedy = f"Give it a name such as rules/large.rq or shapes/owned.ttl, of up to {_LONGEST_NAME} bytes."
            raise BadInput(f"the file {name[:_LONGEST_NAME]!r} has no place in a store", remedy)
        is_same = False
        with suppress(OSError):
            is_same = name in held and held[name].read_bytes() == content
        compared.append(SavedFile(name, "unchanged" if is_same else "changed" if name in held else "added"))
    others = (name for kind in set(project.delete) for name in files_in(folder.path, kind) if name not in project.files)
    return compared + [SavedFile(name, "deleted") for name in sorted(others)]


def check_places(folder: StoreFolder, edits: Edits) -> None:
    """Refuse a file that would land outside the store, or that the store would not read there."""
    outside = {name for kind in EXTENSIONS for name in folder.project_files(kind)}
    for name, content in edits.items():
        path, above = folder.path / name, list(map(str, PurePosixPath(name).parents))
        if content is not None and name in outside:
            raise Conflict(f"the store reads {name} from the folder under [project] in its kg.toml", "Change it there.")
        if any((folder.path / each).is_symlink() for each in above):
            raise Conflict(f"in the store, {name} lies behind a symbolic link", "Change it where the link leads.")
        if path.is_dir() or any(each in edits or (folder.path / each).is_file() for each in above):
            raise Conflict(f"{name} needs one name for both a file and a folder", "Rename it.")


def contents_after(folder: StoreFolder, kind: str, edits: Edits) -> dict[str, bytes]:
    """Return the files of one kind that would be in force."""
    kept = {name: path for name, path in files_in(folder.path, kind).items() if name not in edits}
    new = {name: content for name, content in edits.items() if content is not None and kind_of(name) == kind}
    try:
        return new | {name: path.read_bytes() for name, path in (kept | folder.project_files(kind)).items()}
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}", "Mend or remove the file.") from error


def write_files(folder: StoreFolder, edits: Edits) -> None:
    """Make all the edits or, if the disk refuses one, take back those made."""
    before: dict[str, bytes | None] = {}
    try:
        for name, content in edits.items():
            before[name] = path.read_bytes() if (path := folder.path / name).exists() else None
            _put(folder, name, content)
    except OSError as error:
        for name, content in before.items():
            with suppress(OSError):
                _put(folder, name, content)
        raise StoreError(f"cannot write to {folder.path}: {error.strerror}", DISK_REMEDY) from error


def _put(folder: StoreFolder, name: str, content: bytes | None) -> None:
    path = folder.path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, content)
    for above in PurePosixPath(name).parents:
        sync(folder.path / above)
