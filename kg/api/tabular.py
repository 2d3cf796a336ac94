"""Turns any answer that is a list into a table for pandas, Arrow, a spreadsheet or a notebook."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args, overload

import msgspec

from kg.model.errors import KgError

if TYPE_CHECKING:
    import pandas
    import pyarrow

Row = TypeVar("Row")
Table = tuple[list[str], Sequence[Sequence[Any]]]
_SHOWN_ROWS = 50
_SHOWN_LENGTH = 300
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Tabular:
    __slots__ = ()

    def _table(self) -> Table:
        """Return the names of the columns, and the rows as plain Python values."""
        raise NotImplementedError

    def to_arrow(self) -> "pyarrow.Table":
        """Convert to Arrow. Decimals become doubles, and a column whose values have no type in common becomes text."""
        import pyarrow

        names, rows = self._table()
        return pyarrow.table({name: _array([row[at] for row in rows]) for at, name in enumerate(names)})

    def to_pandas(self) -> "pandas.DataFrame":
        """Convert to a DataFrame. Integers and booleans keep their type where some are missing."""
        try:
            import pandas
        except ImportError:
            raise KgError("pandas is not installed", "Install it with: pip install 'lake-kg[pandas]'") from None
        import pyarrow

        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
        frame: pandas.DataFrame = self.to_arrow().to_pandas(types_mapper=nullable.get)
        return frame

    def to_csv(self) -> bytes:
        """Convert to CSV for a spreadsheet, in which text that looks like a formula stays text."""
        return spreadsheet_csv(*self._table())

    def _repr_html_(self) -> str:
        names, rows = self._table()
        lines = [_html_row("th", names), *(_html_row("td", row) for row in islice(rows, _SHOWN_ROWS))]
        shown, total = len(lines) - 1, max(len(rows), getattr(self, "total", 0))
        count = f"{total:,} row{'' if total == 1 else 's'}" if shown == total else f"{shown} of {total:,} rows"
        # The classes keep Jupyter from typesetting what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{"".join(lines)}</table><p>{count}</p></div>'


class Listing(msgspec.Struct, Tabular, Generic[Row]):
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

    def _table(self) -> Table:
        listed = next(field.type for field in msgspec.structs.fields(type(self)) if field.name == "results")
        return record_table(get_args(listed)[0], self.results)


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
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text


def _text(value: object) -> str:
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def _html_row(tag: str, values: Iterable[object]) -> str:
    texts = (text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "…" for text in map(_text, values))
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"


def _array(values: list[Any]) -> "pyarrow.Array":
    import pyarrow

    plain = [float(value) if isinstance(value, Decimal) else value for value in values]
    # Arrow would cut a time off to fit it among dates, and take a time without a zone for UTC.
    kinds = {(type(value), getattr(value, "tzinfo", None) is None) for value in plain if value is not None}
    if len(kinds) < 2 or {kind for kind, _ in kinds} == {int, float}:
        with suppress(pyarrow.ArrowException, OverflowError):
            return pyarrow.array(plain)
    return pyarrow.array([None if value is None else _text(value) for value in values], pyarrow.string())
