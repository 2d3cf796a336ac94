"""Notes the files that a Python process opens, for `kg run`, which puts this folder on `PYTHONPATH`.

It runs in the user's interpreter, which may be older than ours and need not have lake-kg, and must never raise.
"""

# Importing pathlib would slow the start of every process.
# ruff: noqa: PTH110, PTH112, PTH116, PTH120
from __future__ import annotations

import functools
import importlib
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOG = os.environ.get("KG_RUN_LOG", "")
_HOME = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
_CODE = (".py", ".pyc", ".pyi", ".pth", ".so", ".egg-link", "pyvenv.cfg")
_NATIVE = {
    "pyarrow": {"memory_map": "mode", "OSFile": "mode", "input_stream": "r", "output_stream": "w"},
    "pyarrow.csv": {"read_csv": "r", "open_csv": "r", "write_csv": "w1"},
    "pyarrow.json": {"read_json": "r", "open_json": "r"},
    "pyarrow.ipc": {"open_file": "r", "open_stream": "r", "new_file": "w", "new_stream": "w"},
    "pyarrow.feather": {"read_table": "r", "read_feather": "r", "write_feather": "w1"},
    "pyarrow.orc": {"read_table": "r", "write_table": "w1", "ORCFile": "r", "ORCWriter": "w"},
    "pyarrow.dataset": {"dataset": "r", "write_dataset": "w1"},
    "pyarrow.parquet": {
        "read_table": "r",
        "read_schema": "r",
        "read_metadata": "r",
        "ParquetFile": "r",
        "ParquetDataset": "r",
        "ParquetWriter": "w",
    },
}
"""pyarrow opens files in C++. For each callable: whether it reads or writes, and 1 if the path comes second."""
_PATH_KEYWORDS = ("source", "input_file", "output_file", "where", "dest", "sink", "base_dir", "path", "path_or_paths")
_noted: set[tuple[str, str]] = set()


def _note(kind: str, path: Any, other: Any = "") -> None:
    """Log the kind, the path, and a rename's target or else the file's state, each ended by a zero byte."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return
    name = os.fsdecode(path)
    name = os.path.realpath(name[7:] if name.startswith("file://") else name)
    if (kind, name) in _noted or name.startswith(_HOME) or name.endswith(_CODE) or "__pycache__" in name:
        return
    if kind == "m":
        _noted.difference_update([(each, name) for each in "rw"])
        detail = os.path.realpath(os.fsdecode(other))
    elif os.path.exists(name):
        status = os.stat(name)
        detail = f"{status.st_mtime_ns} {status.st_size}"
    elif kind == "r":
        return
    else:
        detail = ""
    if kind != "m":
        _noted.add((kind, name))
    log = os.open(_LOG, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(log, os.fsencode(f"{kind}\0{name}\0{detail}\0"))
    finally:
        os.close(log)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "sqlite3.connect") or arguments[0] == _LOG:
        return
    with suppress(Exception):
        # With no frame above, the interpreter is opening the script itself, and this raises.
        if sys._getframe(1).f_code.co_filename.startswith(("<frozen importlib", "<frozen zipimport")):
            return
        path = _database(arguments[0]) if event == "sqlite3.connect" else arguments[0]
        if event == "os.rename":
            _note("m", path, arguments[1])
        elif not os.path.isdir(path):
            flags = arguments[2] if event == "open" else os.O_RDWR
            if not flags & (os.O_WRONLY | os.O_TRUNC):
                _note("r", path)
            if flags & (os.O_WRONLY | os.O_RDWR):
                _note("w", path)


def _database(name: Any) -> Any:
    """Return the file that one of SQLite's URIs names, such as `file:a.db?mode=ro`."""
    if not (isinstance(name, str) and name.startswith("file:")):
        return name
    from urllib.parse import unquote, urlsplit

    return unquote(urlsplit(name).path)


def _watched(function: Any, kind: str, place: int) -> Any:
    @functools.wraps(function)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        with suppress(Exception):
            given = [*arguments[place : place + 1], *(keywords[key] for key in _PATH_KEYWORDS if key in keywords)][0]
            mode = keywords.get("mode", arguments[1] if arguments[1:] else "r") if kind == "mode" else kind
            for path in given if isinstance(given, (list, tuple)) else [given]:
                _note("r" if mode in ("r", "rb") else "w", path)
        return function(*arguments, **keywords)

    return watched


def _watched_class(native: Any, kind: str) -> Any:
    """Wrap a compiled class, which cannot be patched, in one that makes the same objects and passes `isinstance`."""
    note = _watched(lambda *_, **__: None, kind, 0)

    class StandIn(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            note(*arguments, **keywords)
            return native(*arguments, **keywords) if cls is stand_in else super().__call__(*arguments, **keywords)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, native) if cls is stand_in else super().__instancecheck__(instance)

    stand_in = StandIn(native.__name__, (native,), {"__module__": native.__module__, "__doc__": native.__doc__})
    return stand_in


def _watch(module: Any) -> None:
    for name, how in _NATIVE[module.__name__].items():
        with suppress(AttributeError, TypeError):
            found = getattr(module, name)
            if isinstance(found, type) and found.__module__ == "pyarrow.lib":
                setattr(module, name, _watched_class(found, how))
            elif isinstance(found, type):  # it must stay a class, for isinstance
                found.__init__ = _watched(found.__init__, how, 1)  # type: ignore[misc]
            else:
                setattr(module, name, _watched(found, how.rstrip("1"), how.count("1")))


class _Finder:
    """Lets the usual finders load pyarrow's modules, and then watches them."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _NATIVE:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and type(spec.loader).__name__ == "SourceFileLoader":
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_watch(module: Any) -> None:
                execute(module)
                _watch(module)

            loader.exec_module = execute_and_watch
        return spec


def _give_way() -> None:
    """Run the `sitecustomize` that this one hides, if there is one."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if _LOG and hasattr(sys, "addaudithook"):
        sys.addaudithook(_audit)
        sys.meta_path.insert(0, _Finder())
    _give_way()
