"""Reads a group of a feed's parts in a worker: one summary of them all, and a small record of each."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

from msgspec.structs import asdict, replace

from kg.api.crawling import FileReport, PartGroup
from kg.model.domains import PersonalOverride
from kg.model.parts import (
    ColumnRecord,
    ColumnRecords,
    ConventionEvidence,
    Conventions,
    Header,
    PartRecord,
    is_categorical,
)
from kg.model.preview import LONGEST_CELL, ROWS
from kg.model.reading import NO_HEADER, Column, Reading, ReadOptions
from kg.values.conventions import decide, evidence_in, is_data, is_misread, pooled
from kg.values.gate import Gate, mask

_BOUNDED = frozenset(("integer", "decimal", "double", "date", "dateTime"))
_ALWAYS_TABLES = frozenset(("csv", "tsv", "json", "jsonl", "parquet", "avro", "orc", "arrow"))

_Result = TypeVar("_Result", FileReport, Reading)
Read = Callable[[ReadOptions], FileReport]
"""Reads one part. The result has not passed the gate."""


class _Part(Generic[_Result]):
    """One part, as it reads by the conventions that are known so far."""

    def __init__(self, read: Callable[[ReadOptions], _Result], options: ReadOptions, conventions: Conventions) -> None:
        self._read: Callable[[ReadOptions], _Result] = read
        self._options = options
        self._has_header = True
        self._apply(conventions)

    def conform(self, conventions: Conventions) -> None:
        if is_misread(self.evidence, self._applied, conventions):
            self._has_header &= not any(is_data(header, conventions) for header, _ in self.evidence.headers)
            self._apply(conventions)

    def _apply(self, conventions: Conventions) -> None:
        """Read the part. What a rule of `kg.toml` sets comes before the conventions."""
        options, names = replace(self._options, truths=conventions.truths or ()), conventions.header or ()
        given = {"day_first": conventions.day_first, "decimal": conventions.decimal}
        given["header_rows"] = None if self._has_header else 0  # type: ignore[assignment]
        self.report: _Result = self._read(
            replace(options, **{k: v for k, v in given.items() if getattr(options, k) is None})
        )
        reading = self.report if isinstance(self.report, Reading) else self.report.reading
        self.evidence, self._applied = evidence_in(reading), conventions
        if options.header_rows is not None:
            self.evidence.headers, self.evidence.headerless = [], []
        elif self.evidence.headerless and len((table := reading.tables[0]).columns) == len(names):
            for column, name in zip(table.columns, names, strict=True):
                column.name = name
            table.remarks = [each for each in table.remarks if each != NO_HEADER]


def read_part(read: Callable[[ReadOptions], Reading], options: ReadOptions, conventions: Conventions) -> Reading:
    """Read one file by its table's conventions."""
    part = _Part(read, options, conventions)
    part.conform(conventions)
    return part.report


def read_group(
    feed: str,
    reads: Sequence[Read],
    options: ReadOptions,
    given: Conventions,
    gate: Gate,
    overrides: Sequence[PersonalOverride],
) -> FileReport:
    """Read some parts by the table's conventions or, where none is given yet, by what they show together."""
    from kg.ingest.profile.merge import merge_readings
    from kg.ingest.profile.outlines import outline_arrays
    from kg.ingest.profile.pooling import pool_values

    parts, rows = [], 0
    for read in reads:  # the first rows give the preview and the evidence for keys
        parts.append(_Part(read, replace(options, pooled=rows >= ROWS), given))
        rows += sum(table.rows or 0 for table in parts[-1].report.reading.tables)
    own = decide(pooled(part.evidence for part in parts))
    conventions = replace(own, **{name: value for name, value in asdict(given).items() if value is not None})
    for part in parts:
        part.conform(conventions)
    reports = [part.report for part in parts]
    outline_arrays(tables := [table for report in reports for table in report.reading.tables], options)
    records = list(map(record_of, reports))
    pool_values(tables, replace(options, pooled=True))
    reading = merge_readings([report.reading for report in reports])
    merged = [column for table in reading.tables for column in table.columns]
    columns = {column.name.casefold(): column for column in merged} | {column.name: column for column in merged}
    gate.screen(reading, options, overrides)
    for record in records:
        record.error = record.error and mask(record.error)
        record.columns = _screened(record.columns, columns)
    group = PartGroup(feed, records, _masked(conventions), _screened_evidence(pooled(each.evidence for each in parts)))
    return replace(reports[0], size=sum(report.size for report in reports), reading=reading, group=group)


def record_of(report: FileReport) -> PartRecord:
    tables = report.reading.tables
    rows = None if any(table.rows is None for table in tables) else sum(table.rows or 0 for table in tables)
    columns = {column.name: _column_record(column, table.rows) for table in tables for column in table.columns}
    facts = (report.size, report.modified, report.checksum, report.snapshot)
    return PartRecord(report.location, report.fingerprint, *facts, rows, _error_in(report), columns)


def _error_in(report: FileReport) -> str | None:
    """Say why a part gives no rows, as when an error page was saved under a table's name. An empty one is no fault."""
    reading = report.reading
    if reading.error or reading.tables or not report.size or reading.format in _ALWAYS_TABLES:
        return reading.error
    extensions = report.location.lower().rsplit(".", 2)[1:]
    return None if _ALWAYS_TABLES.isdisjoint(extensions) else f"it holds {reading.format}, and no table"


def _column_record(column: Column, rows: int | None) -> ColumnRecord:
    if column.is_all_null or column.distinct == 0:
        return ColumnRecord(None, None if column.nulls is None else max(column.nulls, rows or 0))
    if column.datatype not in _BOUNDED:
        return ColumnRecord(column.datatype, column.nulls, categories=_categories(column, rows))
    mean = column.spread.mean if column.spread else None
    return ColumnRecord(column.datatype, column.nulls, column.minimum, column.maximum, mean)


def _categories(column: Column, rows: int | None) -> list[str] | None:
    """List a column's few values, unless any of them would have to be masked or cut."""
    if column.datatype != "string" or not is_categorical(column.distinct, (rows or 0) - (column.nulls or 0)):
        return None
    values = sorted(map(str, column.sample))
    return values if len(values) == column.distinct and all(map(_is_plain, values)) else None


@lru_cache(4096)
def _is_plain(value: str) -> bool:
    return len(value) <= LONGEST_CELL and value.isprintable() and mask(value) == value


def _screened(records: ColumnRecords, merged: dict[str, Column]) -> ColumnRecords:
    """Let a part's record show no more of a column than the gate left of the group's summary."""
    screened = {}
    for name, record in records.items():
        column = merged.get(name) or merged[name.casefold()]
        shown = name if column.name.casefold() == name.casefold() else column.name
        screened[shown] = ColumnRecord(record.datatype, record.nulls) if column.minimum is None else record
    return screened


def _masked(conventions: Conventions) -> Conventions:
    return replace(conventions, header=conventions.header and tuple(map(mask, conventions.header)))


def _screened_evidence(evidence: ConventionEvidence) -> ConventionEvidence:
    headers = [(Header(tuple(map(mask, header.names)), header.is_sure), count) for header, count in evidence.headers]
    return replace(evidence, headers=headers)
