"""Works out how the columns of two partitions differ, leaving out what is chance."""

from kg.api.profile import SchemaChange
from kg.infer.measures.versions.changes import State, changes_between, state_with
from kg.model.parts import ColumnRecords

TYPED_FORMATS = frozenset(("parquet", "geoparquet", "orc", "avro"))
"""Each of their files declares its types."""
DOCUMENT_FORMATS = frozenset(("json", "jsonl"))
_NUMBERS = frozenset(("integer", "decimal", "double"))


def changes_in_columns(
    before: ColumnRecords, rows_before: int | None, after: ColumnRecords, rows_after: int | None, format: str | None
) -> list[SchemaChange]:
    if format in DOCUMENT_FORMATS:
        # Documents have no order of fields, and one that is mostly null can be missing by chance.
        usual = _usual(before, rows_before) | _usual(after, rows_after) | (before.keys() & after.keys())
        before, after = ({name: each[name] for name in sorted(usual) if name in each} for each in (before, after))
    # Whether a day's numbers are all whole is chance too.
    same = {name for name, each in after.items() if {each.datatype, before.get(name, each).datatype} <= _NUMBERS}
    return changes_between(*(_state(columns, same & before.keys()) for columns in (before, after)))


def _state(columns: ColumnRecords, untyped: set[str]) -> State:
    return state_with((name, None if name in untyped else column.datatype) for name, column in columns.items())


def _usual(columns: ColumnRecords, rows: int | None) -> set[str]:
    return {name for name, column in columns.items() if 2 * (column.nulls or 0) <= (rows or 0)}
