"""Recognise the ways in which JSON holds a table, such as those of `DataFrame.to_json`, and yield its rows."""

import marshal
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from tempfile import SpooledTemporaryFile
from typing import Any, Literal

from msgspec import Struct

from kg.ingest.wrappers.nested.fields import IDENTIFIER, Members, elements_of, members_of, whole
from kg.ingest.wrappers.nested.outline import Outline, kind_of, parts_of
from kg.model.reading import ReadOptions, Remark

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TUPLE = re.compile(r"\(.*,.*\)")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")
_YEAR = re.compile(r"(1[89]|20)[0-9][0-9]")
_NAME_KEYS = ("name", "label", "title", "id", "text", "field")
_FEWEST_RECORDS = 3
_CHUNK = 200
_HELD_BYTES = 8 << 20
_FLUSH_CELLS = 200_000
_BY_COLUMN = Remark("The table is written column by column.")


class Frame(Struct):
    """How a value holds rows. The orients are named as in pandas; `batches` are arrays of records."""

    orient: Literal["records", "batches", "values", "split", "index", "columns"]
    size: int
    names: list[str] = []
    """Of the cells of a row that is an array."""
    has_header: bool = False
    has_index: bool = False
    """Whether the rows have labels, other than their numbers from 0, which become a column."""
    numbered_by: str | None = None
    """A field that only numbers the rows."""
    remarks: list[Remark] = []

    def rows(self, value: Any, flush: Callable[[], None]) -> Iterator[Any]:
        if self.orient == "records" and self.numbered_by:
            return (Members(m for m in members_of(row) if m[0] != self.numbered_by) for row in elements_of(value))
        if self.orient == "records":
            return iter(elements_of(value))
        if self.orient == "batches":
            return (row for each in elements_of(value) for row in _listed(each))
        if self.orient == "values":
            return map(self._named, islice(elements_of(value), self.has_header, None))
        if self.orient == "index":
            return (self._labelled(label, whole(row)) for label, row in members_of(value))
        return self._split(value, flush) if self.orient == "split" else self._transposed(value, flush)

    def _named(self, row: Any) -> Any:
        names = chain(self.names, (f"column_{number}" for number in count(len(self.names) + 1)))
        return dict(zip(names, whole(row), strict=False)) if kind_of(row) == "array" else row

    def _labelled(self, label: Any, row: Any) -> dict[str, Any]:
        fields = row if isinstance(row, dict) else {} if row is None else {"value": row}
        if not self.has_index:
            return fields
        label = int(label) if isinstance(label, str) and _INTEGER.fullmatch(label) else label
        return {"index_" if "index" in fields else "index": label, **fields}

    def _split(self, value: Any, flush: Callable[[], None]) -> Iterator[dict[str, Any]]:
        columns = ((name, elements_of(part)) for name, part in members_of(value) if name in ("index", "data"))
        for row in _side_by_side(columns, flush, len(self.names)):
            yield self._labelled(row["index"], self._named(_listed(row["data"])))

    def _transposed(self, value: Any, flush: Callable[[], None]) -> Iterator[dict[str, Any]]:
        """Yield the rows of columns. The cells of the first bring the labels."""
        columns = (
            (name, (cell for _, cell in parts_of(part)) if at else ([key, whole(cell)] for key, cell in parts_of(part)))
            for at, (name, part) in enumerate(members_of(value))
        )
        for row in _side_by_side(columns, flush):
            first = next(iter(row))
            label, row[first] = row[first]
            yield self._labelled(label, row)


def _listed(value: Any) -> Iterable[Any]:
    return elements_of(value) if kind_of(value) == "array" else [value]


def _side_by_side(
    columns: Iterable[tuple[str, Iterable[Any]]], flush: Callable[[], None], width: int = 0
) -> Iterator[dict[str, Any]]:
    """Yield the rows of columns that come one after another. Large ones wait in a temporary file."""
    with SpooledTemporaryFile(_HELD_BYTES, prefix="lake-kg-") as spool:

        def cells(chunks: list[tuple[int, int]]) -> Iterator[Any]:
            for start, size in chunks:
                spool.seek(start)
                yield from marshal.loads(spool.read(size))

        places: dict[str, list[tuple[int, int]]] = {}
        for name, column in columns:
            places[name], read = [], map(whole, column)
            while chunk := list(islice(read, _CHUNK)):
                places[name].append((spool.tell(), spool.write(marshal.dumps(chunk))))
        for number, row in enumerate(zip(*map(cells, places.values()), strict=True), 1):
            yield dict(zip(places, row, strict=True))
            if number % (_FLUSH_CELLS // (len(places) + width) + 1) == 0:
                flush()


def frame_of(node: Outline, names: Iterable[list[str]], options: ReadOptions) -> Frame | None:
    """Find how a value holds rows, if it does. `names` are the lists around it that may name an array's cells."""
    if node.kind == "array":
        if node.holds("array"):
            return _arrays(node, names, options)
        return Frame("records", node.size) if node.holds_mostly("object") else None
    if not node.parts:
        return None
    if frame := _split(node):
        return frame
    first = next(iter(node.parts.values()))
    if node.holds("array") and node.is_uniform and node.size > 1 and first.size > 1:
        are_cells = all(not cell.parts for part in node.parts.values() for cell in part.parts.values())
        is_by_column = are_cells and not _are_labels(node)
        return Frame("columns", first.size, remarks=[_BY_COLUMN]) if is_by_column else None
    if node.holds("object"):
        return _objects(node, options)
    return _by_index(node) if node.holds("scalar") and node.size > 1 and _are_labels(node) else None


def names_in(node: Outline) -> list[str]:
    """Read a list of the names of columns, or of objects that have them, and make them distinct."""
    names: dict[str, None] = {}
    for number, part in enumerate(node.parts.values() if node.kind == "array" else (), 1):
        if part.kind == "object":
            fields = {key.lower(): field for key, field in part.parts.items()}
            part = next((fields[key] for key in _NAME_KEYS if key in fields), Outline("scalar"))
        levels = part.values() if part.kind == "array" else [part.value]
        name = " ".join(str(level) for level in levels if level is not None).strip() or f"column_{number}"
        spellings = chain([name], (f"{name}_{again}" for again in count(2)))
        names[next(each for each in spellings if each not in names)] = None
    return list(names)


def counts_rows(labels: list[Any], last: Any, size: int) -> bool:
    """Tell whether the labels of rows are their numbers from 0. Where all are at hand, they may be in any order."""
    numbers, texts = list(map(str, range(len(labels)))), list(map(str, labels))
    return set(texts) == set(numbers) if len(labels) == size else texts == numbers and str(last) == str(size - 1)


def _split(node: Outline) -> Frame | None:
    if set(node.parts) not in ({"columns", "index", "data"}, {"name", "index", "data"}):
        return None
    index, data = node.parts["index"], node.parts["data"]
    if not index.kind == data.kind == "array" or index.size != data.size:
        return None
    names = names_in(node.parts["columns"]) if "columns" in node.parts else [str(node.parts["name"].value or "value")]
    return Frame("split", data.size, names, has_index=not counts_rows(index.values(), index.last[1], index.size))


def _arrays(node: Outline, names: Iterable[list[str]], options: ReadOptions) -> Frame | None:
    first, *body = rows = [row for row in node.parts.values() if row.kind == "array"]
    width = max(row.size for row in rows)
    if named := next((each for each in names if len(each) == width), None):
        return Frame("values", node.size, named)
    if width and all(row.holds("object") or not row.parts for row in rows):
        return Frame("batches", sum(row.size for row in rows), remarks=[Remark("Arrays of records were joined.")])
    if not any(cell.kind == "scalar" for cell in first.parts.values()):
        return None
    may_be_header = bool(body) and first.size == width and all(map(_is_name, first.values()))
    has_header = may_be_header and any(
        (cells := [row.parts[at].value for row in body if at in row.parts and row.parts[at].value not in (None, "")])
        and not any(map(_is_name, cells))
        for at in first.parts
    )
    if options.header_rows is not None:
        has_header, may_be_header = options.header_rows > 0, False
    if has_header:
        return Frame(
            "values",
            node.size - 1,
            names_in(first),
            has_header=True,
            remarks=[Remark("The first array is the header.")],
        )
    if not node.is_uniform:
        return None
    note = "The rows are arrays, so the columns are numbered."
    advice = " Set `header_rows` to 1 if the first one names them." * may_be_header
    return Frame("values", node.size, remarks=[Remark(note + advice, ambiguous=may_be_header)])


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not _NUMBER_OR_DATE.fullmatch(value)


def _objects(node: Outline, options: ReadOptions) -> Frame | None:
    """Tell whether the outer keys of an object of objects label the rows, or the inner ones."""
    inner = [part for part in node.parts.values() if part.kind == "object"]
    first, labels_outside = inner[0], _are_labels(node)
    if not node.is_uniform:
        fields = {key for part in inner for key in part.parts}
        are_alike = fields and 2 * sum(len(part.parts) for part in inner) >= len(fields) * len(inner)
        is_keyed = options.orient == "index" or (are_alike and (labels_outside or node.size >= _FEWEST_RECORDS))
        return _by_index(node) if is_keyed else None
    has_index = not counts_rows(list(first.parts), first.last[0], first.size)
    by_column = Frame("columns", first.size, has_index=has_index, remarks=[_BY_COLUMN])
    if options.orient:
        return by_column if options.orient == "columns" else _by_index(node)
    if not first.parts:
        return None
    # Years, and the tuples of a MultiIndex, name the columns of a table as often as they label its rows.
    has_tuples = any(_TUPLE.fullmatch(next(iter(each.parts))[:100]) for each in (node, first))
    is_open = has_tuples or all(map(_YEAR.fullmatch, node.parts))
    if labels_outside != _are_labels(first) and not (is_open and min(node.size, first.size) > 1):
        is_nested = any(cell.parts for cell in first.parts.values())
        return _by_index(node) if labels_outside else None if is_nested and node.size == 1 else by_column
    if not labels_outside and min(node.size, first.size) < 2:
        return None
    # A column has one type, and a row seldom has.
    mixed_outside = sum(_is_mixed(part.parts.values()) for part in inner) / len(inner)
    across = [_is_mixed(part.parts[key] for part in inner if key in part.parts) for key in first.parts]
    mixed_inside = sum(across) / len(across)
    if mixed_outside != mixed_inside:
        return _by_index(node) if mixed_outside > mixed_inside else by_column
    if not any(cell.kind == "scalar" for cell in first.parts.values()):
        return None
    frame = _by_index(node) if node.size > first.size else by_column
    side, other = ("outer", "columns") if frame.orient == "index" else ("inner", "index")
    note = f'The {side} keys were taken to label the rows. Set `orient` to "{other}" if they name the columns.'
    frame.remarks = [Remark(note, ambiguous=True)]
    return frame


def _by_index(node: Outline) -> Frame:
    has_index = not counts_rows(list(node.parts), node.last[0], node.size)
    return Frame("index", node.size, has_index=has_index, remarks=[Remark("Each key labels a row.")])


def _are_labels(node: Outline) -> bool:
    return all(IDENTIFIER.fullmatch(key[:100]) or _TUPLE.fullmatch(key[:100]) for key in node.parts)


def _is_mixed(cells: Iterable[Outline]) -> bool:
    return len({(cell.kind, type(cell.value)) for cell in cells if cell.parts or cell.value is not None}) > 1
