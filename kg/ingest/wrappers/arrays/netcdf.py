"""Read NetCDF, classic or built on HDF5."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from kg.ingest.wrappers.arrays import hdf5
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

if TYPE_CHECKING:
    from kg.ingest.wrappers.arrays.variables import Variable

_CLASSIC = re.compile(rb"CDF[\x01\x02\x05]")
_EAST, _NORTH = re.compile(r"degrees?_?(east|E)"), re.compile(r"degrees?_?(north|N)")
# The library reads a header in whole blocks, and refuses one that runs past the end of a buffer.
_PADDING = bytes(8192)


class NetCdf(Wrapper):
    name = "netcdf"
    extensions = ("nc", "nc4", "netcdf")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        if source.head.startswith(hdf5.MAGIC):
            return source.extension in self.extensions or b"_NCProperties" in source.head
        return bool(_CLASSIC.match(source.head))

    def read(self, source: Source) -> Reading:
        import netCDF4

        from kg.ingest.wrappers.arrays.variables import variables_reading

        try:
            with ExitStack() as held:
                held.enter_context(warnings.catch_warnings(action="ignore"))
                stream = held.enter_context(source.in_place())
                size = stream.seek(0, io.SEEK_END)
                if source.head.startswith(hdf5.MAGIC):
                    _refuse_outside(stream)
                if isinstance(stream, io.BytesIO):
                    file = held.enter_context(netCDF4.Dataset("memory", memory=stream.getvalue() + _PADDING))
                else:
                    file = held.enter_context(netCDF4.Dataset(held.enter_context(source.on_disk())))
                if _CLASSIC.match(source.head) and size < sum(
                    int(each.size) * each.dtype.itemsize for each in file.variables.values()
                ):
                    raise Unreadable("the NetCDF file is cut short: its variables need more bytes than it has")
                reading = variables_reading("netcdf", _variables(file), _attributes(file), source.options)
        except OSError as error:
            raise Unreadable(f"not a readable NetCDF file: {error.strerror or error}") from error
        _locate(reading)
        return reading


def _refuse_outside(stream: Any) -> None:
    """Refuse a file that refers to others, since the NetCDF library would follow the references."""
    import h5py

    with h5py.File(stream, "r") as file:
        if hdf5.refers_outside(file):
            raise Unreadable("it refers to other files")


def _variables(group: Any, prefix: str = "") -> Iterator["Variable"]:
    import netCDF4
    import numpy as np

    from kg.ingest.wrappers.arrays.variables import Variable, fields_of

    for name, each in group.variables.items():
        stated, dtype = _attributes(each), np.dtype(each.dtype)
        each.set_auto_chartostring(False)
        if dtype.kind in "iu" and ("scale_factor" in stated or "add_offset" in stated):
            dtype = np.dtype(float)
        elif isinstance(each.datatype, netCDF4.VLType) and dtype.kind != "U":
            dtype = np.dtype(object)
        sizes = list(zip(each.dimensions, each.shape, strict=True))
        yield from fields_of(Variable(prefix + name, dtype, sizes, stated, each.__getitem__))
    for name, below in group.groups.items():
        yield from _variables(below, f"{prefix}{name}/")


def _attributes(item: Any) -> dict[str, Any]:
    return {key: item.getncattr(key) for key in item.ncattrs()}


def _locate(reading: Reading) -> None:
    """Set the bounding box from longitude and latitude, which the CF conventions identify by their units."""
    from kg.ingest.wrappers.arrays.statistics import box_of

    # A lone number with such a unit is some landmark, such as the point below a satellite.
    numeric = [each for each in reading.tables[0].columns if each.dimensions and each.datatype in ("integer", "double")]
    xs, ys = (
        [
            float(end)
            for each in numeric
            if unit.fullmatch(each.unit or "")
            for end in (each.minimum, each.maximum)
            if end
        ]
        for unit in (_EAST, _NORTH)
    )
    reading.bounds = box_of(xs, ys)
    reading.crs = "EPSG:4326" if reading.bounds else None
