"""Notes the files that pyarrow, polars and DuckDB open in native code, by watching the calls that name them."""

from __future__ import annotations

import functools
import os
import sys
from contextlib import suppress

from .log import UNSEEN, doubt, note_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


def _each(how: str, names: str, prefix: str = "") -> dict[str, str]:
    return {prefix + name: how for name in names.split()}


_DUCKDB = {
    **_each("sql", "sql query from_query execute"),
    **_each("r", "read_csv read_json read_parquet from_csv_auto from_parquet"),
    **_each("many", "executemany"),
    **_each("?", "table_function"),
    **_each("table", "table"),
}
_CALLS = {
    "pyarrow": {
        **_each("mode", "memory_map OSFile"),
        **_each("r", "input_stream CompressedInputStream"),
        **_each("w", "output_stream CompressedOutputStream create_memory_map"),
    },
    "pyarrow.csv": {"read_csv": "r", "open_csv": "r", "write_csv": "w1", "CSVWriter": "w"},
    "pyarrow.json": {"read_json": "r", "open_json": "r"},
    "pyarrow.ipc": {
        **_each("r", "RecordBatchFileReader RecordBatchStreamReader"),
        **_each("w", "RecordBatchFileWriter RecordBatchStreamWriter"),
    },
    "pyarrow.feather": {"read_table": "r", "read_feather": "r", "write_feather": "w1"},
    "pyarrow.orc": {"read_table": "r", "write_table": "w1", "ORCFile": "r", "ORCWriter": "w"},
    "pyarrow.dataset": {"dataset": "r", "write_dataset": "w1", "parquet_dataset": "?", "FileSystemDataset": "paths"},
    "pyarrow.fs": {
        "LocalFileSystem": "files",
        "FileSystem": "uris",
        **_each("?", "copy_files SubTreeFileSystem S3FileSystem GcsFileSystem AzureFileSystem HadoopFileSystem"),
    },
    "pyarrow.parquet": {
        **_each("r", "read_table read_schema read_metadata ParquetFile ParquetDataset"),
        "ParquetWriter": "w",
    },
    "polars.io": {
        **_each("r", "avro csv delta excel ipc ipc_schema ipc_stream json lines ndjson ods", "read_"),
        **_each("r", "parquet parquet_metadata parquet_schema", "read_"),
        **_each("r", "csv delta ipc lance lines ndjson parquet", "scan_"),
        **_each("?", "read_database_uri scan_database scan_iceberg"),
    },
    "polars": {
        **_each("w1", "avro csv delta ipc ipc_stream json ndjson parquet", "DataFrame.write_"),
        **_each("w1", "csv delta ipc ndjson parquet", "LazyFrame.sink_"),
        **_each("?", "DataFrame.write_iceberg LazyFrame.sink_iceberg"),
        **_each("w", "PartitionBy PartitionByKey PartitionMaxSize PartitionParted"),
        **_each("sql1", "SQLContext.execute"),
    },
    "duckdb": {
        **_DUCKDB,
        **{f"DuckDBPyConnection.{name}": f"{how}1" for name, how in _DUCKDB.items()},
        **_each("w1", "to_csv to_parquet write_csv write_parquet", "DuckDBPyRelation."),
        **_each("fragment1", "filter project select aggregate", "DuckDBPyRelation."),
        "DuckDBPyRelation.query": "sql2",
        "connect": "d",
    },
}
"""For each callable: what it does with its argument, and that argument's place unless it is the first."""
_UNSEEN = (
    "adlfs azure.storage.blob botocore clickhouse_connect databricks.sql gcsfs google.cloud.bigquery "
    "google.cloud.storage minio mysql.connector oracledb paramiko pg8000 psycopg pymongo pymysql pyspark "
    "redshift_connector scipy.io._fast_matrix_market._fmm_core snowflake.connector trino"
)
"""The clients of databases and of remote storage that need no native code, and the part of SciPy that opens files."""
_KEYWORDS = (
    "source input_file output_file where dest sink base_dir base_path path path_or_paths path_or_buffer file target "
    "file_name file_glob file_globs database query sql_query table_name"
)
_OPAQUE = "it used a call or a file system whose files cannot be seen"
_CALL = compile("_kg_call()", "<kg run>", "eval")
_STREAMS = {"open_input_file": "r1", "open_input_stream": "r1", "open_output_stream": "w1", "open_append_stream": "w1"}


def start() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    """Lets the usual finders load a library's modules, and then watches them."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _CALLS and name not in _UNSEEN.split():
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
        elif spec:
            doubt(UNSEEN.format(name))
        return spec


def _watch(module: Any) -> None:
    library = module.__name__.partition(".")[0]
    if module.__name__ not in _CALLS:
        doubt(UNSEEN.format(module.__name__))
    for path, how in _CALLS.get(module.__name__, {}).items():
        holder, _, name = path.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        if (found := vars(owner).get(name) if owner else None) is None:
            continue
        try:
            if how == "files":
                streams = {each: _watched(getattr(found, each), its, library) for each, its in _STREAMS.items()}
                setattr(owner, name, _stand_in(found, module.__name__, streams))
            elif how == "paths":
                from_paths = staticmethod(_watched(found.from_paths, "r", library))
                setattr(owner, name, _stand_in(found, module.__name__, {"from_paths": from_paths}, found))
            elif how == "uris":
                from_uri = staticmethod(functools.partial(_from_uri, module, found.from_uri))
                setattr(owner, name, _stand_in(found, module.__name__, {"from_uri": from_uri}))
            elif isinstance(found, type) and not isinstance(vars(found).get("__init__"), type(_watch)):
                setattr(owner, name, _stand_in(found, module.__name__, {}, _watched(found, how, library)))
            elif isinstance(found, type):  # it must stay a class, for isinstance
                found.__init__ = _watched(found.__init__, f"{how}1", library)  # type: ignore[misc]
            else:
                watched: Any = _watched(getattr(owner, name), how, library)
                watched.__module__, watched.__qualname__ = module.__name__, path  # pickle finds it by these
                setattr(owner, name, watched)
                if module.__name__ == "polars.io":
                    _replace_within(module, name, found, watched)
        except (AttributeError, TypeError):
            doubt(f"this release of {library} cannot be watched in full")


def _replace_within(package: Any, name: str, found: Any, watched: Any) -> None:
    """Watch a function also in the inner modules that it can be imported from."""
    inner = found.__module__
    while inner.startswith(f"{package.__name__}."):
        if getattr(sys.modules.get(inner), name, None) is found:
            setattr(sys.modules[inner], name, watched)
        inner = inner.rpartition(".")[0]


def _from_uri(module: Any, native: Any, uri: Any) -> tuple[Any, str]:
    system, path = native(uri)
    if system.equals(module.LocalFileSystem()):
        return module.LocalFileSystem(), path
    doubt(f"pyarrow: {_OPAQUE}")
    return system, path


def _stand_in(native: Any, module: str, methods: dict[str, Any], make: Any = None) -> Any:
    """Replace a compiled class, which cannot be patched, by a subclass that `isinstance` takes for the same."""

    class StandIn(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return (make if make and cls is stand_in else super().__call__)(*arguments, **keywords)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, native) if cls is stand_in else super().__instancecheck__(instance)

        def __subclasscheck__(cls, other: Any) -> bool:
            return issubclass(other, native) if cls is stand_in else super().__subclasscheck__(other)

    stand_in = StandIn(native.__name__, (native,), {"__module__": module, "__doc__": native.__doc__, **methods})
    return stand_in


def _watched(function: Any, how: str, library: str) -> Callable[..., Any]:
    kind = how.rstrip("12")
    place = int(how[len(kind) :] or 0)

    @functools.wraps(function, updated=())
    def watched(*arguments: Any, **keywords: Any) -> Any:
        absent = []
        try:
            for use, location in _uses(kind, arguments[place:], keywords):
                if use == "?":
                    doubt(f"{library}: {location}")
                elif not note_location(use, location):
                    absent.append(location)
        except Exception:  # noqa: BLE001 (the user's call goes on)
            doubt(f"{library}: a call could not be followed")
        call = functools.partial(function, *arguments, **keywords)
        result = _as_the_caller(call) if library == "duckdb" else call()
        with suppress(Exception):
            if not all([note_location("r", location) for location in absent]):  # noqa: C419 (each is to be noted)
                doubt(f"{library}: it read something that is not a file here")
        return result

    return watched


def _as_the_caller(call: Callable[[], Any]) -> Any:
    """Make a call from a frame with the caller's variables, among which DuckDB looks for the tables of a query."""
    frame = sys._getframe(1)
    while frame.f_back and f"{frame.f_globals.get('__name__')}._".startswith((__name__, "duckdb._")):
        frame = frame.f_back
    return eval(_CALL, frame.f_globals, {**frame.f_locals, "_kg_call": call})


def _uses(kind: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield `r` or `w` with each location that a call names, or `?` with why that cannot be told."""
    given = next(iter((*arguments[:1], *(keywords[key] for key in _KEYWORDS.split() if key in keywords))), None)
    system = keywords.get("filesystem")
    if kind == "?" or (system is not None and type(system).__name__ != "LocalFileSystem"):
        yield "?", _OPAQUE
    elif kind == "fragment":
        for each in (*arguments, *keywords.values()):
            if isinstance(each, str) and "from" in each.lower():
                yield from _uses("sql", (f"SELECT {each}",), {})
    elif kind in ("sql", "many", "table") and given is not None:
        from .sql import files_named

        sql = f'FROM "{given}"' if kind == "table" else getattr(given, "query", given)
        values = arguments[1] if arguments[1:] else keywords.get("parameters", keywords.get("params"))
        for use, location in files_named(sql, values if kind == "sql" else None):
            yield from _database(location) if use == "d" else [(use, location)]
    else:
        if kind == "mode":
            kind = "r" if keywords.get("mode", arguments[1] if arguments[1:] else "r") in ("r", "rb") else "w"
        for each in given if isinstance(given, (list, tuple)) else [given]:
            if isinstance(each, (str, os.PathLike)):
                yield from _database(os.fsdecode(each)) if kind == "d" else [(kind, os.fsdecode(each))]


def _database(name: str) -> Iterator[tuple[str, str]]:
    if not name or name.startswith((":memory:", ":default:")):
        return
    if os.path.isfile(os.path.expanduser(name)):
        yield "r", name
        yield "?", "the views and macros of a database file may read other files"
    elif ":" in name or "=" in name:
        yield "?", "it attached a database that is not a file here"
        return
    yield "w", name
