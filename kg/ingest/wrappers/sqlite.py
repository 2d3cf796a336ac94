"""Read users' SQLite databases: a table for each table and view."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.sqlite_keys import declare_keys
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.preview import ROWS, cell
from kg.model.reading import Datatype, Reading, ReadOptions, Remark, Table

VIEW_SECONDS = 10.0
_BATCH_BYTES = 8 * 1024 * 1024
_BATCH_ROWS = 16_384
# In order: the first word that a declared type contains decides, as it does for SQLite's own affinities.
_DECLARED_TYPES: dict[str, Datatype] = {
    "BOOL": "boolean",
    "INT": "integer",
    "DATETIME": "dateTime",
    "TIMESTAMP": "dateTime",
    "DATE": "date",
    "BLOB": "base64Binary",
    "REAL": "double",
    "FLOA": "double",
    "DOUB": "double",
    "DEC": "decimal",
    "NUM": "decimal",
}


class Sqlite(Wrapper):
    name = "sqlite"
    extensions = ("sqlite", "sqlite3", "db", "db3", "s3db")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return source.head.startswith(b"SQLite format 3\x00")

    def read(self, source: Source) -> Reading:
        reading = Reading(format="sqlite", structure="structured", category="database")
        try:
            with source.on_disk() as path, _connect(path) as database:
                for name, kind in _relations(database):
                    if source.options.skips(name):
                        continue
                    try:
                        reading.tables.append(_read_relation(database, name, kind, source.options))
                    except sqlite3.OperationalError as error:
                        # A view or a virtual table may need a table, function or module that is not here.
                        stopped = error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT
                        cause = f"it takes more than {VIEW_SECONDS:g} seconds" if stopped else error
                        reading.remarks.append(Remark(f'The {kind} "{name}" is left out: {cause}.'))
                declare_keys(database, reading.tables)
        except sqlite3.DatabaseError as error:
            raise Unreadable(f"not a readable SQLite database: {error}") from error
        return reading


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Connect without writing. A database with a log is copied: SQLite writes beside it, or else ignores the log."""
    path = path.resolve()
    logs = [path.with_name(path.name + suffix) for suffix in ("-wal", "-journal")]
    logs = [log for log in logs if log.is_file() and log.stat().st_size]
    with tempfile.TemporaryDirectory(prefix="lake-kg-") as folder:
        for file in [path, *logs] if logs else []:
            shutil.copyfile(file, Path(folder, file.name))
        address = Path(folder, path.name).as_uri() if logs else f"{path.as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            yield database


def _relations(database: sqlite3.Connection) -> list[tuple[str, str]]:
    """List tables and views in the order of their making, without SQLite's own and those that back a virtual table."""
    shadows = {row[1] for row in database.execute("PRAGMA table_list") if row[2] == "shadow"}
    listed = database.execute("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
    return [(name, kind) for name, kind in listed if name not in shadows and not name.startswith("sqlite_")]


def _read_relation(database: sqlite3.Connection, name: str, kind: str, options: ReadOptions) -> Table:
    from kg.ingest.profile.table import TableProfiler

    # A view is a program, and may never end.
    deadline = time.process_time() + VIEW_SECONDS
    database.set_progress_handler((lambda: time.process_time() > deadline) if kind == "view" else None, 100_000)
    declared = dict(database.execute("SELECT name, upper(type) FROM pragma_table_xinfo(?)", (name,)))
    cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
    names = [description[0] for description in cursor.description]
    types = {
        column if column.strip() else f"(blank {position})": _datatype(declared.get(column, ""))
        for position, column in enumerate(names, start=1)
    }
    profiler = TableProfiler(options, strings="dates")
    for column in types:
        profiler.declare(column)
    rows, empty, first = 0, set(types), list[tuple[object, ...]]()
    # SQLite does not hold values to the declared type, so the types alone take a scan.
    for batch in _batches(cursor):
        rows += len(batch)
        first += batch[: ROWS - len(first)]
        for (column, datatype), values in zip(types.items(), zip(*batch, strict=True), strict=True):
            if datatype == "boolean":
                values = tuple(bool(value) if value in (0, 1) else value for value in values)
            profiler.add_values(column, values)
            if values.count(None) < len(values):
                empty.discard(column)
        if profiler.has_enough(rows):
            break
    table = profiler.finish(rows, name)
    for profiled in table.columns:
        if profiled.first:  # values of several types reach the profiler out of order
            at = list(types).index(profiled.name)
            profiled.first = [cell(row[at]) for row in first]
        if profiled.name in empty:
            profiled.datatype = types[profiled.name]
    return table


def _batches(cursor: sqlite3.Cursor) -> Iterator[list[tuple[object, ...]]]:
    """Yield batches of about the same size in bytes, however large the texts and blobs are."""
    batch, size = [], 0
    for row in cursor:
        batch.append(row)
        size += sum([len(value) if isinstance(value, (str, bytes)) else 8 for value in row])
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _datatype(declared: str) -> Datatype:
    return next((datatype for word, datatype in _DECLARED_TYPES.items() if word in declared), "string")
