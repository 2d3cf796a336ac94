"""Read HDF5 and NetCDF. Links, virtual datasets and external storage are not followed: they may name any file."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

if TYPE_CHECKING:
    from kg.ingest.wrappers.arrays.variables import Variable

_HDF5 = b"\x89HDF\r\n\x1a\n"
_AFTER_USER_BLOCK = (0, 512, 1024, 2048, 4096)
_CLASSIC = re.compile(rb"CDF[\x01\x02\x05]")
_EAST, _NORTH = re.compile(r"degrees?_?(east|E)"), re.compile(r"degrees?_?(north|N)")
# The library reads a header in whole blocks, and refuses one that runs past the end of a buffer.
_PADDING = bytes(8192)


class Hdf5(Wrapper):
    name = "hdf5"
    extensions = ("h5", "hdf5", "he5")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return any(source.head.startswith(_HDF5, at) for at in _AFTER_USER_BLOCK)

    def read(self, source: Source) -> Reading:
        import h5py

        from kg.ingest.wrappers.arrays.variables import variables_reading

        try:
            with source.in_place() as stream, h5py.File(stream, "r") as file:
                reading = variables_reading("hdf5", _hdf5_variables(file), _hdf5_attributes(file), source.options)
                if _refers_outside(file):
                    reading.remarks.append(Remark("What the file keeps in other files is not read."))
        except OSError as error:
            raise Unreadable(f"not a readable HDF5 file: {error}") from error
        return reading


def _refers_outside(file: Any) -> bool:
    import h5py

    def is_outside(name: bytes) -> bool | None:
        kind = file.id.links.get_info(name).type
        return kind == h5py.h5l.TYPE_EXTERNAL or (kind == h5py.h5l.TYPE_HARD and _lies_outside(file[name])) or None

    return bool(file.id.links.visit(is_outside))


def _lies_outside(item: Any) -> bool:
    return bool(getattr(item, "is_virtual", False) or getattr(item, "external", None))


def _hdf5_variables(file: Any) -> Iterator["Variable"]:
    import h5py

    from kg.ingest.wrappers.arrays.variables import Variable, fields_of

    names: list[str | bytes] = []
    file.visit(names.append)
    for name in names:
        if isinstance(item := file[name], h5py.Dataset):
            stated, outside = _hdf5_attributes(item), _lies_outside(item)
            # Asking a virtual dataset for its extent may open its sources.
            shape = () if item.is_virtual else item.shape or ()
            sizes = [(item.dims[at].label, size) for at, size in enumerate(shape)]
            dtype = "U" if h5py.check_string_dtype(item.dtype) else item.dtype.base
            read = None if outside or item.shape is None else partial(_hdf5_values, item, stated.get("_FillValue"))
            label = name if isinstance(name, str) else name.decode(errors="replace")
            yield from fields_of(Variable(label, dtype, sizes, stated, read))


def _hdf5_values(item: Any, fill: Any, where: tuple[slice, ...]) -> Any:
    import numpy as np

    block = np.asarray(item[where])
    is_filled = block.dtype.kind in "iuf" and np.size(fill) == 1 and np.asarray(fill).dtype.kind in "iuf"
    return np.ma.masked_equal(block, np.ravel(fill)[0]) if is_filled else block


def _hdf5_attributes(item: Any) -> dict[str, Any]:
    found = {}
    for key in item.attrs:
        with suppress(OSError, TypeError):  # of a type that NumPy lacks
            found[key] = item.attrs[key]
    return found


class NetCdf(Wrapper):
    name = "netcdf"
    extensions = ("nc", "nc4", "netcdf")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        if source.head.startswith(_HDF5):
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
                if source.head.startswith(_HDF5):
                    _refuse_outside(stream)
                if isinstance(stream, io.BytesIO):
                    file = held.enter_context(netCDF4.Dataset("memory", memory=stream.getvalue() + _PADDING))
                else:
                    file = held.enter_context(netCDF4.Dataset(held.enter_context(source.on_disk())))
                if _CLASSIC.match(source.head) and size < sum(
                    int(each.size) * each.dtype.itemsize for each in file.variables.values()
                ):
                    raise Unreadable("the NetCDF file is cut short: its variables need more bytes than it has")
                reading = variables_reading("netcdf", _netcdf_variables(file), _netcdf_attributes(file), source.options)
        except OSError as error:
            raise Unreadable(f"not a readable NetCDF file: {error.strerror or error}") from error
        _locate(reading)
        return reading


def _refuse_outside(stream: Any) -> None:
    """Refuse a file that refers to others, since the NetCDF library would follow the references."""
    import h5py

    with h5py.File(stream, "r") as file:
        if _refers_outside(file):
            raise Unreadable("it refers to other files")


def _netcdf_variables(group: Any, prefix: str = "") -> Iterator["Variable"]:
    import netCDF4
    import numpy as np

    from kg.ingest.wrappers.arrays.variables import Variable, fields_of

    for name, each in group.variables.items():
        stated, dtype = _netcdf_attributes(each), np.dtype(each.dtype)
        each.set_auto_chartostring(False)
        if dtype.kind in "iu" and ("scale_factor" in stated or "add_offset" in stated):
            dtype = np.dtype(float)
        elif isinstance(each.datatype, netCDF4.VLType) and dtype.kind != "U":
            dtype = np.dtype(object)
        sizes = list(zip(each.dimensions, each.shape, strict=True))
        yield from fields_of(Variable(prefix + name, dtype, sizes, stated, each.__getitem__))
    for name, below in group.groups.items():
        yield from _netcdf_variables(below, f"{prefix}{name}/")


def _netcdf_attributes(item: Any) -> dict[str, Any]:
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
