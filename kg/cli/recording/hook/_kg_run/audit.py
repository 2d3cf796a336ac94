"""Notes the files that Python itself opens, and its use of other programs, pipes and the network."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from .log import LOG, NETWORK, PIPE, UNSEEN, doubt, note, once

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STARTS = {"subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1, "os.system": 0}
"""The events that start a program, and which of their arguments is the command."""
_ENQUIRIES = ("uname", "lscpu", "sysctl", "ldconfig", "getconf", "nproc", "file", "git", "fc-list", "nvidia-smi")
"""Libraries run these to learn about the machine."""
_ACCOUNTED_FOR = (
    "_duckdb duckdb polars _polars_runtime_32 _polars_runtime_64 _polars_runtime_compat pyarrow psycopg_binary "
    "PIL _brotli _cffi_backend backports bottleneck chardet charset_normalizer contourpy cramjam cryptography "
    "fastavro fontTools greenlet kiwisolver lz4 markupsafe matplotlib msgpack msgspec numexpr numpy orjson pandas "
    "psutil pydantic_core regex rpds scipy simplejson sklearn sqlalchemy statsmodels tomli ujson wrapt yaml zstandard "
    "libc libSystem libgomp"
)
"""Native libraries that are watched, that have a doubt of their own, or that leave their files to Python."""
_TCP = 1
"""`socket.SOCK_STREAM`, without the cost of importing it."""


def start() -> None:
    with suppress(OSError):
        once("p", str(os.getpid()))
    with suppress(Exception):
        _watch_input()
    sys.addaudithook(_audit)


def _is_piped_input() -> bool:
    """Tell whether standard input is the pipe that `kg run` was given, and not one from a process that is watched."""
    return str(os.fstat(0).st_ino) == os.environ.get("KG_RUN_PIPE")


def _watch_input() -> None:
    """Note when data comes by standard input. Schedulers often leave a pipe there that nobody reads."""

    def watched(read: Any) -> Any:
        def reading(*arguments: Any) -> Any:
            if result := read(*arguments):
                doubt(PIPE)
            return result

        return reading

    if _is_piped_input():
        raw = sys.stdin.buffer.raw  # type: ignore[union-attr]
        raw.readinto, raw.readall = watched(raw.readinto), watched(raw.readall)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _STARTS:
        with suppress(Exception):
            _note_program(arguments[_STARTS[event]], arguments[-1])
    if event == "socket.connect" and isinstance(arguments[1], tuple) and arguments[0].type == _TCP:
        doubt(NETWORK)
    if event in ("import", "ctypes.dlopen"):
        with suppress(Exception):
            _note_native(*arguments[:2])
    if event not in ("open", "os.rename", "sqlite3.connect") or arguments[0] == LOG:
        return
    with suppress(Exception):
        # With no frame above, the interpreter is opening the script itself, and this raises.
        if sys._getframe(1).f_code.co_filename.startswith(("<frozen importlib", "<frozen zipimport")):
            return
        path = _database(arguments[0]) if event == "sqlite3.connect" else arguments[0]
        if event == "os.rename":
            note("m", path, arguments[1])
        elif path == 0 and _is_piped_input():
            doubt(PIPE)
        elif not os.path.isdir(path):
            flags = arguments[2] if event == "open" else os.O_RDWR
            if not flags & (os.O_WRONLY | os.O_TRUNC):
                note("r", path)
            if flags & (os.O_WRONLY | os.O_RDWR):
                note("w", path)


def _note_native(name: Any, file: str | None = "") -> None:
    """Note that compiled code is loaded, which can open files unseen. An import names a `file` only if it is such."""
    library = os.path.basename(os.fsdecode(name)).partition(".")[0]
    if file is None or ("lib-dynload" in file and not library.endswith("dbm")):
        return
    if library not in _ACCOUNTED_FOR.split() and not library.endswith("__mypyc") and "openblas" not in library:
        doubt(UNSEEN.format(library))


def _note_program(command: Any, environment: Any) -> None:
    words = [os.fsdecode(word) for word in command] if isinstance(command, (list, tuple)) else ["sh"]
    program = os.path.basename(words[0])
    has_hook = not isinstance(environment, dict) or all(
        os.environ.get(name, "") in environment.get(name, "") for name in ("KG_RUN_LOG", "PYTHONPATH")
    )
    is_watched = program.startswith(("python", "pypy")) and has_hook and not {"-I", "-E", "-S"} & set(words)
    if not is_watched and program not in _ENQUIRIES:
        doubt(f"it started {program}, whose files cannot be seen")


def _database(name: Any) -> Any:
    """Return the file that one of SQLite's URIs names, such as `file:a.db?mode=ro`."""
    if not (isinstance(name, str) and name.startswith("file:")):
        return name
    from urllib.parse import unquote, urlsplit

    return unquote(urlsplit(name).path)
