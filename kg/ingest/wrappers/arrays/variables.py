"""Profile the variables of a NetCDF or HDF5 file as the columns of one table."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.arrays import statistics
from kg.model.reading import Column, Reading, ReadOptions, Remark, Table

_MOST_VARIABLES = 5000


class Variable(NamedTuple):
    """An array in a file. It has no `read` if its values must not be read."""

    name: str
    dtype: Any
    sizes: list[tuple[str, int]]
    attributes: Mapping[str, Any]
    read: Callable[[tuple[slice, ...]], Any] | None


def variables_reading(
    format: str, variables: Iterable[Variable], attributes: Mapping[str, Any], options: ReadOptions
) -> Reading:
    table, columns, lengths, cells = Table(), dict[str, Column](), set[tuple[int, ...]](), 0
    for variable in variables:
        if len(columns) >= _MOST_VARIABLES:
            table.remarks.append(Remark(f"Only the first {_MOST_VARIABLES:,} variables are described."))
            break
        shape = tuple(size for _, size in variable.sizes)
        lengths.add(shape)
        cells += math.prod(shape)
        column = Column(
            name=statistics.text_of(variable.name) or "(blank)", datatype=statistics.datatype_of(variable.dtype)
        )
        if options.statistics and cells <= statistics.MOST_CELLS:
            try:
                column = _measured(column, variable, shape, options)
            except (OSError, RuntimeError) as error:
                table.remarks.append(Remark(f"The values of {column.name} cannot be read: {error}"))
        stated = variable.attributes
        column.unit = statistics.text_of(stated.get("units", stated.get("unit")))
        column.description = statistics.text_of(stated.get("long_name", stated.get("standard_name")))
        column.dimensions = statistics.dimensions(
            (statistics.text_of(name) or "", size) for name, size in variable.sizes
        )
        columns[column.name] = column
    table.columns = list(columns.values())
    if len(lengths) == 1 and len(shape) == 1:
        table.rows = shape[0]
    if options.statistics and cells > statistics.MOST_CELLS:
        table.remarks.append(statistics.TOO_MANY_CELLS)
    facets = statistics.facets_of(attributes, options)
    return Reading(format=format, structure="structured", tables=[table], facets=facets, title=facets.get("title"))


def fields_of(variable: Variable) -> Iterator[Variable]:
    """Split a variable of records into one variable for each field."""
    dtype, read = np.dtype(variable.dtype), variable.read
    if not dtype.names:
        yield variable
    for name in dtype.names or ():
        part = (lambda where, name=name: read(where)[name]) if read else None
        yield from fields_of(variable._replace(name=f"{variable.name}.{name}", dtype=dtype[name].base, read=part))


def _measured(column: Column, variable: Variable, shape: tuple[int, ...], options: ReadOptions) -> Column:
    """Profile a one-dimensional variable like any column, and give a grid only its range."""
    kind = np.dtype(variable.dtype).kind
    if variable.read is None or kind not in "biufSU" or (kind == "S" and np.dtype(variable.dtype).itemsize == 1):
        return column
    blocks = map(variable.read, statistics.blocks(shape))
    if len(shape) == 1 and shape[0]:
        profiler, cells = TableProfiler(options), 0
        for block in blocks:
            cells += block.size
            profiler.add(column.name, _arrow(block, kind))
        [column] = profiler.finish(cells).columns
        column.first = []
    elif kind in "biuf":
        seen = statistics.Range()
        for block in blocks:
            seen.add(block)
        seen.describe(column, options)
    return column


def _arrow(block: Any, kind: str) -> pa.Array:
    if kind in "SU":
        return pa.array([statistics.text_of(each) for each in np.ravel(block).tolist()], pa.string())
    values = np.ravel(np.ma.getdata(block))
    values = values.astype(values.dtype.newbyteorder("=") if values.itemsize <= 8 else np.float64)
    return pa.array(values, mask=np.ravel(np.ma.getmaskarray(block)) | (values != values))
