"""Writes the log that `kg run` reads: a kind, a name and a detail, each ended by a zero byte."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOG = os.environ.get("KG_RUN_LOG", "")
PIPE = "it used a pipe, whose other end cannot be seen"
NETWORK = "it used the network, whose data cannot be seen"
UNSEEN = "it uses {}, whose data cannot be seen"
_HOME = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
_CODE = (".py", ".pyc", ".pyi", ".pth", ".so", ".egg-link", "pyvenv.cfg")
_noted: set[tuple[str, str]] = set()


def note(kind: str, path: Any, other: Any = "") -> None:
    """Log a read `r` or a write `w` with the file's state, or a rename `m` with its target."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return
    if _is_pipe(path):
        if os.fsdecode(path) not in ("/dev/stdout", "/dev/stderr"):
            doubt(PIPE)
        return
    name = os.path.realpath(os.fsdecode(path))
    if (kind, name) in _noted or name.startswith(_HOME) or name.endswith(_CODE) or "__pycache__" in name:
        return
    if kind == "m":
        _noted.difference_update([(each, name) for each in "rw"])
        _append(kind, name, os.path.realpath(os.fsdecode(other)))
    elif os.path.exists(name):
        status = os.stat(name)
        once(kind, name, f"{status.st_mtime_ns} {status.st_size}")
    elif kind == "w":
        once(kind, name)


def _is_pipe(path: Any) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def note_location(kind: str, location: str) -> bool:
    """Log what a library is given: a path, a wildcard, or a URL as `R` or `W`. Returns whether it was found."""
    location = os.path.expanduser(location[7:] if location.startswith("file://") else location)
    scheme, is_url, _ = location.partition("://")
    if is_url and scheme.isalnum():
        once(kind.upper(), location)
        return True
    paths = [location]
    if kind == "r" and not os.path.exists(location):
        import glob

        paths = [path for path in glob.iglob(location, recursive=True) if os.path.isfile(path)]
    for path in paths:
        note(kind, path)
    return bool(paths)


def doubt(cause: str) -> None:
    """Log why files may have been missed."""
    with suppress(OSError):
        once("?", cause)


def once(kind: str, name: str, detail: str = "") -> None:
    if (kind, name) not in _noted:
        _noted.add((kind, name))
        _append(kind, name, detail)


def _append(kind: str, name: str, detail: str) -> None:
    log = os.open(LOG, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(log, os.fsencode(f"{kind}\0{name}\0{detail}\0"))
    finally:
        os.close(log)
