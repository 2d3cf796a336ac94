"""Turns any answer that is a list into a table for pandas, Arrow, a spreadsheet or a notebook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Generic, SupportsIndex, TypeVar, get_args, get_origin, overload

import msgspec

from kg.api.blocks import Block, Grid, Paragraph, as_html, as_text, blocks_of
from kg.model.errors import KgError
from kg.model.plain_text import clipped

if TYPE_CHECKING:
    import pandas
    import pyarrow

Row = TypeVar("Row")
Table = tuple[list[str], Sequence[Sequence[Any]]]
Moment = Annotated[str, msgspec.Meta(description="A time in ISO 8601.")]
"""A field that is text in a record, and a time in UTC in a DataFrame."""
Day = Annotated[str, msgspec.Meta(description="A day or a month in ISO 8601.")]
_SHOWN_ROWS = 50
_SHOWN_LENGTH = 300
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(rf"(?i)true|false|(?=\D{{0,10}}\d)(?:[\d\s.,:/%()$€£+etz-]|[ap]m|{_MONTH}){{1,40}}+")
"""What a spreadsheet may read as a number, a date or a truth value, and then save in another spelling."""
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Tabular:
    __slots__ = ()

    def _records(self) -> tuple[type, Sequence[Any]] | None:
        """Return the type of the records that are its rows, and those records."""
        return None

    def _table(self) -> Table:
        """Return the names of the columns, and the rows as plain Python values."""
        if not (records := self._records()):
            raise NotImplementedError
        return record_table(*records)

    def to_arrow(self) -> "pyarrow.Table":
        """Convert to Arrow. Decimals become doubles, and a column whose values have no type in common becomes text."""
        import pyarrow

        return pyarrow.table({name: self._array(name, values) for name, values in self._columns().items()})

    def to_pandas(self) -> "pandas.DataFrame":
        """Convert to a DataFrame. Integers and booleans keep their type where some are missing."""
        try:
            import pandas
        except ImportError:
            raise KgError("pandas is not installed", "Install it with: pip install 'lake-kg[pandas]'") from None
        import pyarrow

        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}

        def series(name: str, values: list[Any]) -> Any:
            if any(isinstance(value, list | tuple | dict) for value in values):
                return pandas.Series(values, dtype=object)
            return self._array(name, values).to_pandas(types_mapper=nullable.get, date_as_object=False)

        return pandas.DataFrame({name: series(name, values) for name, values in self._columns().items()})

    def _columns(self) -> dict[str, list[Any]]:
        names, rows = self._table()
        return {name: [row[at] for row in rows] for at, name in enumerate(names)}

    def _array(self, name: str, values: list[Any]) -> "pyarrow.Array":
        import pyarrow

        records = self._records()
        declared = _field_types(records[0]).get(name) if records else None
        # A column with a value that is no time stays text, so that nothing is lost.
        with suppress(ValueError, OverflowError):
            if declared in (Moment, Moment | None, datetime, datetime | None):
                return pyarrow.array([each and _moment(each) for each in values], pyarrow.timestamp("us", "UTC"))
            if declared in (Day, Day | None):
                return pyarrow.array([each and _day(each) for each in values], pyarrow.date32())
        return _array(values)

    def to_csv(self) -> bytes:
        """Convert to CSV for a spreadsheet, in which text that looks like a formula stays text."""
        return spreadsheet_csv(*self._table())

    def _repr_html_(self) -> str:
        return as_html(blocks_of(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(as_text(blocks_of(self)))


@blocks_of.register
def table_blocks(table: Tabular) -> Iterator[Block]:
    """Lay out the first rows of a table, and say how many there are."""
    names, rows = table._table()
    yield Grid(names, [list(map(_shown, row)) for row in islice(rows, _SHOWN_ROWS)])
    shown, total = min(len(rows), _SHOWN_ROWS), max(len(rows), getattr(table, "total", 0))
    yield Paragraph(f"{total:,} row{'' if total == 1 else 's'}" if shown == total else f"{shown} of {total:,} rows")


class Records(Tabular, list[Row]):
    """A list of records within a reply, such as a profile's columns."""

    def __init__(self, kind: type, records: Iterable[Row] = ()) -> None:
        super().__init__(records)
        self._kind = kind

    @overload
    def __getitem__(self, at: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: SupportsIndex | slice) -> Row | list[Row]:
        return Records(self._kind, super().__getitem__(at)) if isinstance(at, slice) else super().__getitem__(at)

    def _records(self) -> tuple[type, Sequence[Any]]:
        return self._kind, self


class Listing(Tabular, msgspec.Struct, Generic[Row]):
    """A reply that lists records. It is a sequence of its `results`."""

    results: list[Row]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        return self.results[at]

    def _records(self) -> tuple[type, Sequence[Any]]:
        return get_args(_field_types(type(self))["results"])[0], self.results


def with_tables(record: Row) -> Row:
    """Turn each list of records within a record, at any depth, into `Records`."""
    for name, kind in _nested_fields(type(record)):  # type: ignore[arg-type]
        value = getattr(record, name)
        if isinstance(value, list):
            value = Records(kind, map(with_tables, value))
        elif isinstance(value, dict):
            value = {key: Records(kind, each) if isinstance(each, list) else each for key, each in value.items()}
        msgspec.structs.force_setattr(record, name, with_tables(value))  # type: ignore[arg-type]
    return record


@cache
def _field_types(kind: type) -> dict[str, Any]:
    if not hasattr(kind, "__struct_fields__"):
        return {}
    return {field.name: field.type for field in msgspec.structs.fields(kind)}


@cache
def _nested_fields(kind: type) -> list[tuple[str, type]]:
    """List the fields of a type that hold records, each with the type of those."""

    def record_in(hint: Any) -> type | None:
        if get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, msgspec.Struct):
            return hint
        return next(filter(None, map(record_in, get_args(hint))), None)

    return [(name, inner) for name, hint in _field_types(kind).items() if (inner := record_in(hint))]


def record_table(kind: type[msgspec.Struct], records: Iterable[Any]) -> Table:
    names = list(kind.__struct_fields__)
    plain = (date, time, Decimal)
    return names, [[msgspec.to_builtins(getattr(row, name), builtin_types=plain) for name in names] for row in records]


def spreadsheet_csv(names: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Write CSV for Excel: a byte-order mark says UTF-8, and quotes keep a cell whole where `;` separates."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_spreadsheet_cell, names))
    writer.writerows(map(_spreadsheet_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _spreadsheet_cell(value: object) -> object:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return value
    text = _text(value)
    return f"'{text}" if _is_formula(text) else text


def guarded(text: str) -> str:
    """Guard a cell that must come back unchanged: also against becoming a number or a date. `unguarded` undoes it."""
    return f"'{text}" if _is_formula(text) or _needs_guard(text) else text


def unguarded(cell: str) -> str:
    return cell[1:].strip() if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return _is_formula(bare) or _CONVERTED.fullmatch(bare.strip()) is not None


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))


def _text(value: object) -> str:
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def _shown(value: object) -> object:
    """Write a cell for people. Numbers stay numbers, so that they align."""
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return value if is_number or value is None else clipped(_words(value), _SHOWN_LENGTH)


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_words(each)}" for key, each in value.items() if each not in (None, "", [], {}))
    if isinstance(value, list | tuple):
        return ("; " if any(isinstance(each, list | tuple | dict) for each in value) else ", ").join(map(_words, value))
    return _text(value)


def _moment(value: str | datetime) -> datetime:
    from kg.rdf.terms import zoned

    return zoned(datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)


def _day(text: str) -> date:
    """Parse a day. A month or a year stands for its first."""
    return date.fromisoformat(text + "0000-01-01"[len(text) :])


def _array(values: list[Any]) -> "pyarrow.Array":
    import pyarrow

    plain = [float(value) if isinstance(value, Decimal) else value for value in values]
    # Arrow would cut a time off to fit it among dates, and take a time without a zone for UTC.
    kinds = {(type(value), getattr(value, "tzinfo", None) is None) for value in plain if value is not None}
    if len(kinds) < 2 or {kind for kind, _ in kinds} == {int, float}:
        with suppress(pyarrow.ArrowException, OverflowError):
            return pyarrow.array(plain)
    return pyarrow.array([None if value is None else _text(value) for value in values], pyarrow.string())
