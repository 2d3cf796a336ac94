"""Profile rows that a server sends as text, under the types that it declares."""

from collections.abc import Sequence
from typing import Any, Self

import pyarrow as pa
import sqlalchemy as sql
from msgspec import Struct, structs

from kg.ingest.profile.table import TableProfiler
from kg.model.reading import Column, Datatype, ReadOptions, Table

_DATATYPES: dict[type, Datatype] = {
    sql.Boolean: "boolean",
    sql.Integer: "integer",
    sql.Float: "double",
    sql.Numeric: "decimal",
    sql.DateTime: "dateTime",
    sql.Date: "date",
    sql.Time: "time",
    sql.LargeBinary: "base64Binary",
}
_NATIVE = {"boolean": pa.bool_(), "integer": pa.int64(), "double": pa.float64()}
_BEYOND = frozenset({"infinity", "-infinity", "Infinity", "-Infinity", "NaN"})


class DeclaredColumn(Struct):
    """A column as it is declared."""

    name: str
    datatype: Datatype
    primary_key: bool = False
    references: list[tuple[str, str]] = []

    @classmethod
    def of(cls, name: str, declared: Any) -> Self:
        declared = getattr(declared, "data_type", declared)  # of a domain
        if declared.__visit_name__ == "INTERVAL":
            return cls(name, "duration")
        return cls(name, next((each for kind, each in _DATATYPES.items() if isinstance(declared, kind)), "string"))

    def column(self) -> Column:
        return Column(name=self.name, datatype=self.datatype, primary_key=self.primary_key, references=self.references)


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

    def finish(self) -> Table:
        table = self._profiler.finish(self._rows)
        for at, (field, column) in enumerate(zip(self._fields, table.columns, strict=True)):
            if column.datatype != field.datatype:
                column.minimum, column.maximum, column.histogram = None, None, []
            table.columns[at] = structs.replace(
                column, datatype=field.datatype, primary_key=field.primary_key, references=field.references
            )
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
