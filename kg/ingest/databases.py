"""Lists and profiles the tables and views of a PostgreSQL database, through psycopg."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote

import psycopg
import pyarrow as pa
from msgspec import Struct, structs
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from kg.ingest.profile.table import TableProfiler
from kg.model.errors import BadInput, Interrupted, Unreadable
from kg.model.reading import Column, Datatype, ReadOptions, Table
from kg.rdf.addresses import qualified_name
from kg.rdf.locations import normalise

_DATATYPES: dict[str, Datatype] = {
    "bool": "boolean",
    "int2": "integer",
    "int4": "integer",
    "int8": "integer",
    "float4": "double",
    "float8": "double",
    "numeric": "decimal",
    "timestamp": "dateTime",
    "timestamptz": "dateTime",
    "date": "date",
    "time": "time",
    "timetz": "time",
    "interval": "duration",
    "bytea": "base64Binary",
}
_NATIVE = {"boolean": pa.bool_(), "integer": pa.int64(), "double": pa.float64()}
_BEYOND = frozenset({"infinity", "-infinity", "Infinity", "-Infinity", "NaN"})
_DEFAULT_PORT = 5432
_CONNECT_SECONDS = 10
_BATCH_ROWS = 16_384
_BATCH_BYTES = 8 << 20
_BYTES_PER_TIMEOUT = 10_000_000
_READING = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "iso_8601",
    "bytea_output": "hex",
    # A query that a policy would filter then fails, where it would give some of the rows.
    "row_security": "off",
}

# These read the system catalogs alone. Functions such as pg_get_expr and pg_partition_tree wait for a locked table.
_RELATIONS = """
WITH RECURSIVE tree(root, member) AS (
    SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
    UNION SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = member)
SELECT c.oid, n.nspname, c.relname, sum(greatest(m.relpages, 0)) * current_setting('block_size')::bigint
FROM tree JOIN pg_class c ON c.oid = root JOIN pg_class m ON m.oid = member
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
GROUP BY 1, 2, 3 ORDER BY 2, 3
"""
_COLUMNS = """
WITH RECURSIVE base(type, name) AS (
    SELECT oid, typname FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype = 'b'
    UNION SELECT oid, name FROM base JOIN pg_type ON typbasetype = type)
SELECT attrelid, attnum, attname, base.name FROM pg_attribute LEFT JOIN base ON type = atttypid
WHERE attrelid = ANY(%s::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum
"""
_KEYS = """
SELECT conrelid, own, confrelid, other, cardinality(conkey), dense_rank() OVER (PARTITION BY conrelid ORDER BY conname)
FROM pg_constraint, unnest(conkey, confkey) AS pair(own, other)
WHERE contype IN ('p', 'f') ORDER BY conname
"""


class DeclaredColumn(Struct):
    """A column as it is declared."""

    name: str
    datatype: Datatype
    primary_key: bool = False
    references: list[tuple[str, str]] = []
    key_numbers: list[int] = []

    def column(self) -> Column:
        return Column(**structs.asdict(self))


class RowProfiler:
    def __init__(self, fields: list[DeclaredColumn], options: ReadOptions) -> None:
        self._fields = fields
        self._rows = 0
        self._profiler = TableProfiler(options, strings="dates")
        for field in fields:
            self._profiler.declare(field.name)

    def add(self, rows: Sequence[Sequence[str | None]]) -> None:
        self._rows += len(rows)
        for field, values in zip(self._fields, zip(*rows, strict=True), strict=True):
            self._profiler.add(field.name, _array(values, field.datatype))

    def has_enough(self) -> bool:
        return self._profiler.has_enough(self._rows)

    def finish(self) -> Table:
        table = self._profiler.finish(self._rows)
        for at, (field, column) in enumerate(zip(self._fields, table.columns, strict=True)):
            if column.datatype != field.datatype:
                column.minimum, column.maximum, column.histogram, column.spread = None, None, [], None
            table.columns[at] = structs.replace(column, **structs.asdict(field) | {"name": column.name})
        return table


def _array(values: Sequence[str | None], datatype: Datatype) -> pa.Array:
    if datatype in ("decimal", "date", "dateTime"):
        values = [None if value in _BEYOND else value for value in values]
    if datatype == "base64Binary":
        return pa.array([None if value is None else value.encode() for value in values], pa.binary())
    text = pa.array(values, pa.string())
    try:
        if datatype == "decimal":
            scale = max((len(value.partition(".")[2]) for value in values if value), default=0)
            return text.cast(pa.decimal256(76, scale))
        return text.cast(_NATIVE[datatype]) if datatype in _NATIVE else text
    except (pa.ArrowInvalid, ValueError):
        return text


class ServerTable(Struct):
    """A table or a view."""

    location: str
    schema: str
    name: str
    fields: list[DeclaredColumn]
    size: int
    """The server's estimate, in bytes."""


class PostgresDatabase:
    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection
        # The driver knows what PGHOST, PGPORT or a service file filled in.
        reached = connection.info
        host = "localhost" if reached.host.startswith(("/", "@")) else reached.host
        self.server = normalise(f"postgres://{f'[{host}]' if ':' in host else host}:{reached.port or _DEFAULT_PORT}")
        self.location = f"{self.server}/{quote(reached.dbname)}"

    def moment(self) -> str:
        """Return a marker that stays the same until anything on the server is written."""
        asked = "SELECT txid_current_snapshot()::text, pg_postmaster_start_time()::text, current_user"
        with self._transaction({}):
            return " ".join(self._connection.execute(asked).fetchall()[0])

    def relations(self, timeout: float) -> list[ServerTable]:
        """List the tables and views as they are declared. A partition counts in its parent."""
        run = self._connection.execute
        with self._transaction({"search_path": "pg_catalog", "lock_timeout": _milliseconds(timeout)}):
            tables = {
                oid: ServerTable(self.location + quote(f".{qualified_name(schema, name)}"), schema, name, [], int(size))
                for oid, schema, name, size in run(_RELATIONS)
            }
            fields = {}
            for oid, number, name, kind in run(_COLUMNS, [list(tables)]):
                fields[oid, number] = DeclaredColumn(name, _DATATYPES.get(kind, "string"))
                tables[oid].fields.append(fields[oid, number])
            for oid, number, target, other, size, place in run(_KEYS):
                if (field := fields.get((oid, number))) and not target:
                    field.primary_key = True
                elif field and (key := fields.get((target, other))):
                    field.references.append((tables[target].location, key.name))
                    field.key_numbers += [place] * (size > 1)
        return list(tables.values())

    def read(self, relation: ServerTable, options: ReadOptions, timeout: float) -> tuple[Table, str]:
        """Profile a relation, and compute a digest of its rows that does not depend on their order."""
        profiler, digest, count = RowProfiler(relation.fields, options), 0, 64
        seconds = timeout * (1 + relation.size / _BYTES_PER_TIMEOUT)
        deadline = time.monotonic() + seconds
        limits = {"lock_timeout": _milliseconds(timeout), "statement_timeout": _milliseconds(seconds)}
        # As text, since the driver fails on values that Python lacks, such as the date `infinity`.
        columns = sql.SQL(", ").join(sql.SQL("{}::text").format(sql.Identifier(each.name)) for each in relation.fields)
        query = sql.SQL("SELECT {} FROM {}").format(columns, sql.Identifier(relation.schema, relation.name))
        try:
            with self._transaction(_READING | limits), self._connection.cursor("rows") as cursor:
                cursor.execute(query)
                while rows := cursor.fetchmany(count):
                    if time.monotonic() > deadline:
                        raise Interrupted(f"reading timed out after {seconds:.3g} s; crawl.timeout sets the limit")
                    lines = [repr(row).encode() for row in rows]
                    digest += sum(int.from_bytes(hashlib.blake2b(line, digest_size=16).digest()) for line in lines)
                    count = max(1, min(_BATCH_ROWS, _BATCH_BYTES * len(lines) // sum(map(len, lines))))
                    profiler.add(rows)
                    if profiler.has_enough():
                        break
        except psycopg.Error as error:
            if self._connection.broken:
                raise
            raise _unreadable(error) from None
        return profiler.finish(), f"{digest:x}"

    @contextmanager
    def _transaction(self, settings: dict[str, str]) -> Iterator[None]:
        with self._connection.transaction(force_rollback=True):
            for setting in settings.items():
                self._connection.execute("SELECT set_config(%s, %s, true)", setting)
            yield


@contextmanager
def connect(address: str) -> Iterator[PostgresDatabase]:
    """Connect read-only. Any failure of the connection is raised as `ConnectionError`."""
    try:
        given = conninfo_to_dict("postgresql://" + address.partition("://")[2])
    except (ValueError, psycopg.Error):
        raise BadInput("The database URL is malformed.", "Write postgresql://USER@HOST:PORT/DATABASE.") from None
    if not given.get("dbname"):
        raise BadInput("The database URL names no database.", "Write postgresql://USER@HOST:PORT/DATABASE.")
    settings = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8", **given}
    try:
        # Prepared statements would not survive a pooler such as PgBouncer.
        with psycopg.connect(make_conninfo("", **settings), prepare_threshold=None) as connection:
            connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            yield PostgresDatabase(connection)
    except psycopg.Error as error:
        raise ConnectionError(_cause_of(error)) from None


def _unreadable(error: psycopg.Error) -> Unreadable:
    if error.diag.source_function == "check_enable_rls":
        return Unreadable("row security may hide some of them; crawl as a role with BYPASSRLS")
    if isinstance(error, errors.LockNotAvailable | errors.QueryCanceled):
        return Interrupted(f"{_cause_of(error)}, as the table is locked or slow; crawl.timeout sets the limit")
    # The classes of SQLSTATE for a lost connection of a foreign table, a conflict, and a lack of resources.
    return (Interrupted if (error.sqlstate or "").startswith(("08", "40", "53")) else Unreadable)(_cause_of(error))


def _milliseconds(seconds: float) -> str:
    return str(int(min(seconds * 1000 + 1, 2**31 - 1)))


def _cause_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
