"""Profile the leaves of nested documents as the columns of one table."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from kg.ingest.profile.kept import KeptCells, array_of
from kg.ingest.profile.leaves import arrow_arrays
from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.nested.fields import MAX_DEPTH, MAX_FIELDS, Field, FieldPath, FieldTree, find_maps
from kg.model.preview import ROWS
from kg.model.reading import Column, ReadOptions, Remark, Shape, Table, Wanted

MAX_SHAPES = 16
_MAX_PASSES = 6

Parser = Callable[[Callable[[], None]], Iterable[Any]]


class FieldProfiler:
    """Moves the values that a tree has gathered into a profile, as often as memory requires."""

    def __init__(self, tree: FieldTree, options: ReadOptions) -> None:
        self._tree = tree
        self._options = options
        # Values reach the profiler field by field, so the rows come from the documents that the tree keeps.
        self._profiler = TableProfiler(replace(options, wanted=options.wanted and Wanted(rows=0)), strings="dates")
        if options.wanted:
            tree.most_kept = math.inf if options.wanted.rows is None else options.wanted.rows
        self._types: dict[Field, pa.DataType] = {}
        self._names: dict[Field, str] = {}
        self._taken: set[str] = set()

    def declare(self, field: Field, arrow_type: pa.DataType) -> None:
        """Give a field the type that a schema states."""
        field.is_declared = True
        self._types[field] = arrow_type
        self._profiler.declare(self._name(field), arrow_type)

    def flush(self) -> None:
        for field in self._tree.root.descendants():
            if scalars := len(field.pending) - field.pending.count(None):
                field.scalars += scalars
                declared = self._types.get(field)
                for array in arrow_arrays(field.pending, declared):
                    self._profiler.add(self._name(field), array)
            field.pending.clear()

    def finish(self, rows: int) -> Table:
        self.flush()
        leaves = list(self._tree.leaves())
        table = self._profiler.finish(rows)
        profiled = {column.name: column for column in table.columns}
        table.columns = []
        for field, places in leaves:
            name = self._name(field)
            column = profiled.get(name) or Column(name=name, distinct=0 if self._options.statistics else None)
            if column.datatype == "decimal" and not field.is_declared:
                column.datatype = "integer"  # Arrow holds an integer beyond 64 bits as a decimal.
            if field.is_opaque:
                column = Column(name=name)
            elif self._options.statistics:
                column.nulls = max(places - self._profiler.present(name), 0)
                column.first = [field.first.get(row) for row in range(min(rows, ROWS)) if self._options.values]
            if self._options.wanted:
                column.cells = self._cells(field, column, self._options.wanted)
            table.columns.append(column)
        dotted = sorted(step for step in self._tree.root.children if step and "." in step)
        has_paths = all(self._has_plain_path(field) for field, _ in leaves)
        obstacle = None if has_paths else "its documents have maps, or fields that their names do not lead to"
        table.layout = replace(table.layout, dotted=tuple(dotted), obstacle=obstacle)
        if self._tree.too_deep:
            table.remarks.append(Remark(f"Values nested deeper than {MAX_DEPTH} levels are not described."))
        if self._tree.too_wide:
            table.remarks.append(Remark(f"Only the first {MAX_FIELDS:,} fields are described."))
        return table

    def add_shapes(self, table: Table) -> None:
        """List the commonest sets of columns among the documents, where there is more than one."""
        leaves = [field for field, _ in self._tree.leaves()]
        columns = sum(field.bit for field in leaves)
        shapes: Counter[int] = Counter()
        for shape, documents in self._tree.shapes.items():
            shapes[shape & columns] += documents
        if len(shapes) > 1:
            table.shapes = [
                Shape(tuple(self._names[field] for field in leaves if field.bit & shape), documents)
                for shape, documents in shapes.most_common(MAX_SHAPES)
            ]
        if len(shapes) > MAX_SHAPES:
            listed = sum(shape.documents for shape in table.shapes)
            text = f"The documents have more than {MAX_SHAPES} shapes; those listed cover {listed:,} of {table.rows:,}."
            table.remarks.append(Remark(text))

    def _has_plain_path(self, leaf: Field) -> bool:
        """Tell whether a leaf's name spells the way to it from an object."""
        field = self._tree.root
        for depth, step in enumerate(leaf.path):
            is_plain = depth > 0 if step is None else step.strip() and "[]" not in step and not (depth and "." in step)
            if field.is_map or not is_plain:
                return False
            field = field.children[step]
        return bool(leaf.path) and self._name(leaf) == leaf.name

    def _cells(self, field: Field, column: Column, wanted: Wanted) -> KeptCells:
        cells = dataclasses.replace(column.cells or KeptCells(), chunks=[], rows=0, datatype=column.datatype)
        if wanted.has_column(column.name):
            cells.add(array_of(self._tree.column(field), self._types.get(field), field.path.count(None)), None)
        return cells

    def _name(self, field: Field) -> str:
        """Name a field uniquely. A member `a.b` and a member `b` of `a` are spelt alike, so the later is numbered."""
        if field not in self._names:
            name, number = field.name, 1
            while name in self._taken:
                number += 1
                name = f"{field.name}_{number}"
            self._names[field] = name
            self._taken.add(name)
        return self._names[field]


class _MapsFound(Exception):
    """Reading must start again, since values that were profiled as fields cannot be merged into a map's."""


def profile_documents(documents: Parser, options: ReadOptions) -> Table:
    """Profile the documents that a parser yields, calling it again whenever an object turns out to be a map.

    The parser is given a function `flush`, which it calls now and then to bound the values in memory.
    """
    maps: dict[FieldPath, str] = {}
    for _ in range(_MAX_PASSES - 1):
        with suppress(_MapsFound):
            return _profile_once(documents, options, maps, seek_maps=True)
    return _profile_once(documents, options, maps, seek_maps=False)


def _profile_once(documents: Parser, options: ReadOptions, maps: dict[FieldPath, str], seek_maps: bool) -> Table:
    tree = FieldTree(maps)
    profiler = FieldProfiler(tree, options)

    def flush() -> None:
        if seek_maps and (found := {field.path: field.name for field in find_maps(tree.root)}):
            maps.update(found)
            raise _MapsFound
        profiler.flush()

    for document in documents(flush):
        tree.add(document)
    flush()
    table = profiler.finish(tree.documents)
    profiler.add_shapes(table)
    if maps:
        names = ", ".join(list(maps.values())[:5]) + (", ..." if len(maps) > 5 else "")
        table.remarks.append(Remark(f"Objects whose keys look like data are read as keys and values: {names}."))
    return table
