"""Finds the store, and a project's file, from a folder below them."""

import os
from collections.abc import Iterator
from pathlib import Path

DEFAULT_STORE = ".kg"


def default_store() -> str:
    """Return `KG_STORE`, or else the nearest `.kg`. Where there is none, it is the one that a write would make here."""
    if named := os.environ.get("KG_STORE"):
        return named
    if not os.path.lexists(DEFAULT_STORE):
        for folder in own_folders_above(Path(os.path.realpath(DEFAULT_STORE))):
            if any(os.path.lexists(folder / DEFAULT_STORE / name) for name in ("FORMAT", "kg.toml")):
                return str(folder / DEFAULT_STORE)
    return DEFAULT_STORE


def own_folders_above(path: Path) -> Iterator[Path]:
    """Yield the folders around a path, nearest first, as far as they can be taken for one project.

    That ends with the top of a git repository, and before the home folder or a folder that others control.
    """
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (Path's own raises)
    for folder in path.parents:
        try:
            status = folder.stat()
        except OSError:
            continue
        is_foreign = status.st_uid != os.geteuid() or status.st_mode & 0o002
        if folder != path.parent and (is_foreign or folder in (home, folder.parent)):
            return
        yield folder
        if os.path.lexists(folder / ".git"):
            return
