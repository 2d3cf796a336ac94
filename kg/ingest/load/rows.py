"""Reads a planned Dataset into an Arrow table. This runs in the caller, whose credentials go nowhere else."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import pyarrow as pa
from msgspec.structs import replace

from kg.api.loading import LoadPlan, TableFile
from kg.ingest.crawl.database import open_database
from kg.ingest.crawl.groups import read_part
from kg.ingest.crawl.storage import FileInfo, cause_of, open_storage, storage_url
from kg.ingest.crawl.table_folders import read_table
from kg.ingest.profile.centuries import century_of
from kg.ingest.profile.kept import KeptCells, Misfit, joined
from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source
from kg.model.errors import BadInput, Conflict, KgError, Unavailable, Unreadable
from kg.model.reading import Datatype, Reading, ReadOptions, Table, Wanted
from kg.rdf.locations import decoded, name_of

_CRAWL_AGAIN = "If it has changed, crawl it again."
_SLICE_ROWS = 1 << 16
_WEEK = 7 * 86_400


def load_rows(plan: LoadPlan, columns: Sequence[str] | None, limit: int | None) -> pa.Table:
    names = list(plan.columns if columns is None else dict.fromkeys(columns))
    if not names:
        raise BadInput("no column is named", "Leave out `columns` to have them all.")
    for name in names:
        if name not in plan.columns:
            near = get_close_matches(str(name), plan.columns, 1)
            remedy = f"Did you mean {near[0]!r}?" if near else "`kg show` lists its columns."
            raise BadInput(f"{name_of(plan.iri)} has no column {name!r}", remedy)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in names}
    folded = None if columns is None else frozenset(name.casefold() for name in names)
    for file in plan.files:
        if limit == 0:
            break
        for table in _read(plan, file, Wanted(tuple(plan.within), folded, limit)):
            rows = (table.rows or 0) if limit is None else min(table.rows or 0, limit)
            for name, cells in _cells_of(plan, table, names).items():
                chunks[name] += _column(plan, file, name, plan.columns[name], cells, rows)
            limit = limit and limit - rows
    return pa.table({name: joined(chunks[name], plan.columns[name], name.count("[]")) for name in names})


class Slice:
    """Some rows of one file. Every column has the same rows."""

    def __init__(self, plan: LoadPlan, file: TableFile, cells: dict[str, KeptCells | None], rows: int) -> None:
        self._plan, self._file, self._cells, self.rows = plan, file, cells, rows
        self._typed: dict[tuple[str, Datatype], pa.Array] = {}

    def column(self, name: str, *, as_text: bool = False) -> pa.Array:
        """Give a column in the type of its profile, or as it is written."""
        datatype = "string" if as_text else self._plan.columns.get(name, "string")
        if (name, datatype) not in self._typed:
            chunks = _column(self._plan, self._file, name, datatype, self._cells[name], self.rows)
            self._typed[name, datatype] = joined(chunks, datatype, name.count("[]")).combine_chunks()
        return self._typed[name, datatype]

    def cells(self, name: str) -> list[pa.Array]:
        """Give a column in the types that the file has for it."""
        return cells.chunks if (cells := self._cells[name]) else []


def read_slices(plan: LoadPlan, file: TableFile, names: Collection[str]) -> Iterator[Slice]:
    """Read some columns of one file, of which only a slice at a time need fit in memory."""
    for table in _read(plan, file, Wanted(tuple(plan.within), frozenset(map(str.casefold, names)), on_disk=True)):
        rows, kept = table.rows or 0, _cells_of(plan, table, names)
        slices = {name: cells.slices(_SLICE_ROWS) if cells else iter(()) for name, cells in kept.items()}
        for start in range(0, rows, _SLICE_ROWS):
            cells = {name: next(each, None) for name, each in slices.items()}
            yield Slice(plan, file, cells, min(_SLICE_ROWS, rows - start))


def _cells_of(plan: LoadPlan, table: Table, names: Collection[str]) -> dict[str, KeptCells | None]:
    own = {column.name: column.cells for column in table.columns}
    others = {name.casefold(): cells for name, cells in own.items() if name not in plan.columns}
    return {name: own.get(name) or others.get(name.casefold()) for name in names}


def _column(
    plan: LoadPlan, file: TableFile, name: str, datatype: Datatype, cells: KeptCells | None, rows: int
) -> list[pa.Array]:
    """Type one file's cells of a column. A partition key that the file does not fill comes from its path."""
    if name in file.keys and (cells is None or any(chunk.null_count for chunk in cells.chunks)):
        notation = file.options.decimal or ("month first" if file.options.day_first is False else "")
        cells = KeptCells(True, [pa.repeat(pa.scalar(file.keys[name], pa.string()), rows)], rows, notation)
        cells.century = century_of(name, file.options)
    if cells is None:
        return [pa.nulls(rows)]
    try:
        typed = cells.typed(datatype)
    except Misfit:
        cause = f"{name!r} in {decoded(file.location)} is not of the type {datatype}, as it was when crawled"
        raise Conflict(cause, "Crawl it again.") from None
    if cells.is_guess and datatype != "string":
        remedy = "`kg show` names the setting that decides it"
        warnings.warn(f"The dates of {name!r} in {name_of(plan.iri)} are ambiguous; {remedy}.", stacklevel=4)
    if plan.database and datatype == "base64Binary":  # the server writes bytes as \x and hexadecimal digits
        digits = (each.to_pylist() for each in typed)
        typed = [pa.array([text and bytes.fromhex(text[2:].decode()) for text in each], pa.binary()) for each in digits]
    return [*typed, pa.nulls(rows - cells.rows)]


def _read(plan: LoadPlan, file: TableFile, wanted: Wanted) -> list[Table]:
    options = replace(file.options, statistics=True, values=False, wanted=wanted)
    place = decoded(file.location)
    try:
        if plan.database:
            return [_from_server(plan.database, file.location, options)]
        storage = open_storage(storage_url(file.location))
        if plan.format in ("delta", "iceberg"):
            folder = FileInfo(file.location, name_of(file.location), "delta" if plan.format == "delta" else "iceberg")
            snapshot = read_table(folder, storage, options)
            if snapshot.error:
                raise Unreadable(snapshot.error, "Read it with an engine that has this feature, such as Spark.")
            return [snapshot.table]
        storage.entry(file.location)
        path = storage.local_path(file.location)
        opener = partial(storage.open, file.location)
        reading = read_part(
            lambda given: read_file(Source(name_of(file.location), opener, given, Path(path) if path else None)),
            options,
            plan.conventions,
        )
        return _tables_in(reading, plan.within, is_part=file.location != plan.iri and not plan.within)
    except OSError as error:
        remedy = f"It is read here, with your own credentials: check them. {_CRAWL_AGAIN}"
        raise Unavailable(f"{place} cannot be opened: {cause_of(error)}", remedy) from None
    except Unreadable as error:
        raise Unavailable(f"{place} cannot be read: {error.cause}", error.remedy or _CRAWL_AGAIN) from None
    except KgError:
        raise
    except Exception as error:  # the library of each table format has errors of its own
        raise Unavailable(f"{place} cannot be read: {error}", _CRAWL_AGAIN) from error


def _tables_in(reading: Reading, within: list[str], is_part: bool) -> list[Table]:
    """Find the table that was crawled. A feed has the rows of every table in its parts."""
    names = list(within)
    while names and (inner := next((each for each in reading.members if each.name == names[0]), None)):
        reading, names = inner.reading, names[1:]
    tables = [table for table in reading.tables if not names or table.name == names[0]]
    if reading.error or not tables or (len(tables) > 1 and not is_part):
        raise Unreadable(reading.error or "; ".join(each.text for each in reading.remarks) or "the table is gone")
    if tables[0].columns and all(column.cells is None for column in tables[0].columns):
        raise Unreadable(f'the wrapper "{reading.wrapper}" gives no rows', "Read it with a library for its format.")
    return tables


def _from_server(database: str, location: str, options: ReadOptions) -> Table:
    """Connect as `psql` would: the user and the password come from `PGUSER`, `PGPASSWORD` or `~/.pgpass`."""
    with open_database(database) as server:
        relation = next((each for each in server.relations(_WEEK) if each.location == location), None)
        if relation is None:
            raise Unreadable("the table is gone")
        return server.read(relation, options, _WEEK)[0]
