"""Compute types, statistics and sketches for the columns of one table, from a stream of Arrow arrays."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.profile import remarks
from kg.ingest.profile.column import ColumnProfiler, close_columns, count_columns
from kg.ingest.profile.dates import OPEN_CENTURY, OPEN_YEAR, ORDERS, SPELLED
from kg.ingest.profile.kept import KeptCells, array_of, kept_leaves
from kg.ingest.profile.leading_rows import LeadingRows
from kg.ingest.profile.leaves import arrow_arrays, leaves
from kg.ingest.profile.numbers import MARKS
from kg.ingest.profile.outlines import POOLED_BYTES, declared_columns
from kg.ingest.profile.samples import FirstRows
from kg.ingest.profile.statistics import measure
from kg.ingest.profile.value_counts import AS_IS, Budget, Strings
from kg.model.file_layout import FileLayout
from kg.model.reading import Column, ReadOptions, Table
from kg.values.cells import Cells, as_array

Piece: TypeAlias = pa.Array | pa.ChunkedArray | Cells

_SLICE_ROWS = 1 << 17
_PENDING_BYTES = 24 << 20
_ARRAY_OVERHEAD = 512
_THREADED_BYTES = 2 << 20
_THREADS = min(os.cpu_count() or 1, 4)
_OPEN_TO_NOTATION = r"^\s*\d\d?[-/.] ?\d\d?[-/.]|\d[.,]\d{3}(?:\D|$)"


class TableProfiler:
    """Profiles a table in bounded memory. Add its values in any number of pieces, then call `finish` once.

    `strings` says what a string may turn out to be: anything (`text`, for delimited files), a date or a time
    (`dates`, for formats with types of their own) or nothing else (`opaque`). `delimiter` hints at the decimal mark.
    """

    def __init__(self, options: ReadOptions, *, strings: Strings = "dates", delimiter: str | None = None) -> None:
        self._options = options
        self._strings = strings
        self._delimiter = delimiter
        self._columns: dict[str, ColumnProfiler] = {}
        self._pending_bytes = self._kept_bytes = 0
        # Whoever reads from disk is short of memory, and counting takes several times the bytes that are counted.
        self._room = _PENDING_BYTES // 3 if options.wanted and options.wanted.on_disk else _PENDING_BYTES
        self._fed = self._has_counted = False
        self._first = FirstRows()
        self._leading = LeadingRows()
        self._dotted: set[str] = set()
        self._kept: dict[str, KeptCells] = defaultdict(lambda: KeptCells(is_text=strings == "text"))

    def has_enough(self, rows: int) -> bool:
        """Tell whether these rows are all that is wanted, and no later row could change how they read."""
        wanted = self._options.wanted
        if wanted is None or wanted.rows is None or rows < wanted.rows:
            return False
        chunks = (chunk for cells in self._kept.values() for chunk in cells.chunks if chunk.type == pa.string())
        return not any(pc.any(pc.match_substring_regex(chunk, _OPEN_TO_NOTATION)).as_py() for chunk in chunks)

    def declare(self, name: str, type: pa.DataType | None = None) -> None:
        """Fix a column's place, and the type that it has if no value arrives."""
        if type is None:
            self._column(name)
            return
        for leaf, empty in leaves(name, pa.nulls(0, type)):
            self._column(leaf).add(empty)

    def add(self, name: str, values: Piece) -> None:
        """Add values to a column. Their type may differ from call to call."""
        self._keep(name, values)
        self._add(name, values)
        self._count_if_full()

    def add_values(self, name: str, values: Sequence[Any], declared: pa.DataType | None = None) -> None:
        """Add Python values, which may be of several types."""
        if self._options.wanted:
            self._keep(name, array_of(values, declared))
        for array in arrow_arrays(values, declared):
            self._add(name, array)
        self._count_if_full()

    def add_batch(self, batch: pa.RecordBatch | pa.Table) -> None:
        """Add values to every column. Blank and repeated names are made unique."""
        names = _unique(batch.schema.names)
        self._dotted.update(name for name in names if "." in name)
        pieces = [batch]
        if batch.num_rows > _SLICE_ROWS:
            pieces = [batch.slice(start, _SLICE_ROWS) for start in range(0, batch.num_rows, _SLICE_ROWS)]
        for piece in pieces:
            for name, values in zip(names, piece.columns, strict=True):
                self._keep(name, values)
                self._add(name, values)
            self._count_if_full()

    def finish(self, rows: int, name: str | None = None) -> Table:
        """Return the profile. A column that was given fewer values than `rows` is null in the rest."""
        if self._options.pooled and not self._has_counted and self._pending_bytes <= POOLED_BYTES:
            for profiler in self._columns.values():
                profiler.pool()
        budget = self._each(close_columns)
        profilers = [profiler for profiler in self._columns.values() if not self._is_only_a_parent(profiler)]
        notations = [each.notations() or [AS_IS] for each in profilers]
        proven = {fitting[0] for fitting in notations if len(fitting) == 1} & {*MARKS, *ORDERS}
        preferred, certain = self._preferences(proven)
        table = Table(name=name, rows=rows, proven=sorted(proven))
        for mark, is_proven in map(ColumnProfiler.truth_words, profilers):
            if mark:
                (table.proven if is_proven else table.open).append(mark)
        assumed: dict[str, list[str]] = defaultdict(list)
        guessed: dict[str, list[str]] = defaultdict(list)
        centuries: dict[int, list[str]] = defaultdict(list)
        spelled, untidy = list[str](), list[str]()
        for profiler, fitting in zip(profilers, notations, strict=True):
            is_ambiguous = len(fitting) > 1 and profiler.notations_differ()
            notation = next(filter(preferred.__contains__, fitting), fitting[0])
            column = profiler.finish(rows, notation, budget, is_ambiguous and notation not in certain)
            if profiler.assumed:
                (spelled if profiler.assumed - {"nulls", "mixed", "currencies"} else untidy).append(column.name)
                profiler.assumed.discard(SPELLED)
            column.first = self._first.cells[column.name]
            if self._options.wanted:
                column.cells = self._kept[column.name]
                column.cells.notation, column.cells.datatype = notation, column.datatype
                column.cells.century, column.cells.is_guess = profiler.century, profiler.has_guessed_dates
            if column.datatype != "string" and is_ambiguous:
                table.open += [] if notation in (*proven, *table.open) else [notation]
                if notation not in certain:
                    guessed[notation].append(column.name)
                    profiler.assumed -= {notation, "decimal comma", "thousands"}
            if OPEN_YEAR in profiler.assumed:
                guessed[OPEN_YEAR].append(column.name)
                profiler.assumed -= {OPEN_YEAR, *ORDERS}
            elif OPEN_CENTURY in profiler.assumed:
                guessed[OPEN_CENTURY].append(column.name)
            elif "short year" in profiler.assumed:
                centuries[profiler.century.last].append(column.name)
            for kind in sorted(profiler.assumed - {OPEN_CENTURY, "short year"}) if profiler.assumed else ():
                assumed[kind].append(column.name)
            # Rows that were never shown, as when only a footer is read, are not known to be null.
            table.columns.append(
                column if self._fed or not rows else Column(name=column.name, datatype=column.datatype)
            )
        measure([each.counted for each in profilers if each.counted], self._options)
        self._leading.finish([each for each in table.columns if self._columns[each.name].cells == rows], rows)
        table.layout = FileLayout(spelled=tuple(spelled), untidy=tuple(untidy), dotted=tuple(sorted(self._dotted)))
        table.remarks = [remarks.assumption(*each) for each in assumed.items()]
        table.remarks += [remarks.century(*each) for each in centuries.items()]
        table.remarks += [remarks.ambiguity(*each) for each in guessed.items()]
        return table

    def present(self, name: str) -> int:
        """Count the values of a finished column that are no nulls, nor spellings of one."""
        return self._columns[name].present if name in self._columns else 0

    def _column(self, name: str) -> ColumnProfiler:
        if name not in self._columns:
            self._columns[name] = ColumnProfiler(name, self._options, self._strings)
        return self._columns[name]

    def _keep(self, name: str, values: Piece) -> None:
        if wanted := self._options.wanted:
            for chunk in values.chunks if isinstance(values, pa.ChunkedArray) else [values]:
                for leaf, array in kept_leaves(name, as_array(chunk)):
                    if wanted.has_column(leaf):
                        self._kept[leaf].add(array, wanted.rows)
                        self._kept_bytes += array.nbytes
            if wanted.on_disk and self._kept_bytes > self._room:
                self._kept_bytes = 0
                for cells in self._kept.values():
                    cells.spill()

    def _add(self, name: str, values: Piece) -> None:
        self._fed = self._fed or len(values) > 0
        options = self._options
        chunks = (values.chunks or [pa.nulls(0, values.type)]) if isinstance(values, pa.ChunkedArray) else [values]
        for chunk in chunks:
            if options.statistics and options.values and not options.pooled:
                self._first.add(name, chunk)
            for leaf, array in leaves(name, chunk):
                if (options.wanted or not options.statistics) and array.type != pa.string():
                    array = array if pa.types.is_time(array.type) else array.drop_null()[:1]  # One tells the type.
                elif options.statistics and not (options.wanted or options.pooled):
                    self._leading.add(leaf, array)
                self._column(leaf).add(array)
                self._pending_bytes += array.nbytes + _ARRAY_OVERHEAD

    def _count_if_full(self) -> None:
        if self._pending_bytes > self._room:
            self._each(count_columns)

    def _each(self, step: Callable[[Iterable[ColumnProfiler], Budget], None]) -> Budget:
        """Run a step that takes in every column's pending values."""
        budget = Budget.shared_by(len(self._columns))
        if self._pending_bytes > _THREADED_BYTES:
            with ThreadPoolExecutor(_THREADS) as pool:
                list(pool.map(lambda column: step([column], budget), self._columns.values()))
        else:
            step(self._columns.values(), budget)
        self._pending_bytes, self._has_counted = 0, True
        return budget

    def _is_only_a_parent(self, column: ColumnProfiler) -> bool:
        """Test whether a column is a field that was null in some pieces and had leaves in others."""
        if column.counters or column.types or self._strings == "text":
            return False
        return any(name.startswith((f"{column.name}.", f"{column.name}[]")) for name in self._columns)

    def _preferences(self, proven: set[str]) -> tuple[set[str], set[str]]:
        """Choose the decimal mark and date order for columns that fit both, and say which choices are certain."""
        order = None if self._options.day_first is None else ORDERS[0 if self._options.day_first else 1]
        preferred, certain = set(), set()
        for rivals, option, default in (
            (MARKS, self._options.decimal, "," if self._delimiter == ";" else "."),
            (ORDERS, order, ORDERS[0]),
        ):
            evidence = {option} if option else proven.intersection(rivals)
            preferred |= evidence if len(evidence) == 1 else {default}
            certain |= evidence if len(evidence) == 1 else set()
        return preferred, certain


def _unique(names: list[str]) -> list[str]:
    taken, unique = set(names), dict[str, None]()
    for position, name in enumerate(names, 1):
        if name in unique or not name.strip():
            stem, number = (name, 2) if name.strip() else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        unique[name] = None
    return list(unique)


def profile_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int, options: ReadOptions) -> Table:
    """Profile Arrow batches. Without statistics none is drawn, so a lazy `batches` leaves all but a footer unread."""
    profiler, drawn = TableProfiler(options, strings="dates"), 0
    for batch in batches if options.statistics else ():
        if not drawn and batch.schema != schema:
            profiler.add_batch(empty_batch(schema))
        elif options.pooled and batch.num_rows == rows > 0:
            names = _unique(schema.names)
            if columns := declared_columns(dict(zip(names, batch.columns, strict=True)), options):
                layout = FileLayout(dotted=tuple(sorted(name for name in names if "." in name)))
                return Table(rows=rows, columns=columns, layout=layout)
        profiler.add_batch(batch)
        if profiler.has_enough(drawn := drawn + batch.num_rows):
            break
    if not drawn:
        profiler.add_batch(empty_batch(schema))
    return profiler.finish(rows)


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, field.type) for field in schema], names=schema.names)
