"""Works out which data files a run read and wrote, from the hook's log and the user's flags."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_SYSTEM = ("/proc/", "/sys/", "/etc/", "/usr/lib/", "/usr/lib64/", "/usr/share/", "/usr/local/lib/", "/lib/")
_INSTALLED = re.compile(r"/(site-packages|dist-packages|share/zoneinfo|\.git|[^/]+\.(dist|egg)-info)/")
_SHELL = re.compile(r"(^|[/ ])(ba|z|da|k|fi)?sh(\s|$)")
_TICK = 0.02
"""A file system's clock ticks more coarsely than the one that times a run."""


@dataclass
class TouchedFiles:
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    urls_read: set[str] = field(default_factory=set)
    urls_written: set[str] = field(default_factory=set)
    doubts: set[str] = field(default_factory=set)
    """Why files may have been missed."""
    processes: set[str] = field(default_factory=set)
    """The ids of the processes that were watched."""


def watching(environment: Mapping[str, str], log: Path) -> dict[str, str]:
    """Return an environment in which any Python process logs the files that it opens."""
    paths = filter(None, (str(Path(__file__).with_name("hook")), environment.get("PYTHONPATH")))
    return {**environment, "PYTHONPATH": os.pathsep.join(paths), "KG_RUN_LOG": str(log), "KG_RUN_PIPE": _pipe()}


def _pipe() -> str:
    """Identify standard input, if it is a pipe or a socket."""
    with suppress(OSError):
        if stat.S_ISFIFO((status := os.fstat(0)).st_mode) or stat.S_ISSOCK(status.st_mode):
            return str(status.st_ino)
    return ""


def is_shell(program: str) -> bool:
    """Tell whether a program is a shell or its script, which may run others and then become a Python process."""
    if (name := Path(program).name).startswith("python"):  # a version manager's shim is a shell script
        return False
    with suppress(OSError), Path(shutil.which(program) or program).open("rb") as file:
        if (line := file.readline(200)).startswith(b"#!"):
            name = os.fsdecode(line)
    return bool(_SHELL.search(name))


def redirected() -> tuple[set[Path], set[Path]]:
    """Return the files that the shell's `<` and `>` opened, as Linux names them. One that takes errors too is a log."""
    given, made, errors = (Path(f"/proc/self/fd/{number}").resolve() for number in range(3))
    return {given} if given.is_file() else set(), {made} if made.is_file() and made != errors else set()


def touched(log: bytes, since: float, store: Path) -> TouchedFiles:
    """Parse the hook's log. A file that was opened for writing counts only if it has changed."""
    fields = map(os.fsdecode, log.split(b"\0"))
    read, before = set[Path](), dict[Path, str]()
    found = TouchedFiles()
    others = {"R": found.urls_read, "W": found.urls_written, "?": found.doubts, "p": found.processes}
    for kind, name, detail in zip(fields, fields, fields, strict=False):
        path = Path(name)
        if kind in others:
            others[kind].add(name)
        elif kind == "w":
            before.setdefault(path, detail)
        elif kind == "r":
            made = (each for each in (path, *path.parents) if each in before)
            if not any(before[each] == "" or (each == path and before[each] != detail) for each in made):
                read.add(path)
        elif not path.exists() or path in before:
            if not any(each.is_relative_to(path) for each in before):
                read.add(path)
            before[Path(detail)] = "" if not Path(detail).is_dir() else "moved"
    found.read = {file for path in read for file in files_in(path)} | {path for path in read if not path.exists()}
    for path, state in before.items():
        found.written.update(changed_in(path, since) if path.is_dir() else [path] if _differs(path, state) else [])
    aside = (*_SYSTEM, *(f"{folder}/" for folder in (store, *map(os.path.expanduser, ("~/.cache", "~/.config")))))

    def data(paths: Iterable[Path]) -> set[Path]:
        return {path for path in paths if not str(path).startswith(aside) and not _INSTALLED.search(str(path))}

    found.read, found.written = data(found.read - (found.written - read)), data(found.written)
    return found


def files_in(path: Path) -> Iterator[Path]:
    """List the files at or under a path, without the markers and checksums that lie beside part files."""
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith((".", "_")))


def changed_in(path: Path, since: float) -> Iterator[Path]:
    for file in files_in(path):
        with suppress(OSError):
            if file.stat().st_ctime >= since - _TICK:
                yield file


def _differs(path: Path, state: str) -> bool:
    return path.is_file() and f"{path.stat().st_mtime_ns} {path.stat().st_size}" != state
