"""Read HDF5. Links, virtual datasets and external storage are not followed, since they may name any other file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

if TYPE_CHECKING:
    from kg.ingest.wrappers.arrays.variables import Variable

MAGIC = b"\x89HDF\r\n\x1a\n"
_AFTER_USER_BLOCK = (0, 512, 1024, 2048, 4096)


class Hdf5(Wrapper):
    name = "hdf5"
    extensions = ("h5", "hdf5", "he5")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return any(source.head.startswith(MAGIC, at) for at in _AFTER_USER_BLOCK)

    def read(self, source: Source) -> Reading:
        import h5py

        from kg.ingest.wrappers.arrays.variables import variables_reading

        try:
            with source.in_place() as stream, h5py.File(stream, "r") as file:
                reading = variables_reading("hdf5", _variables(file), _attributes(file), source.options)
                if refers_outside(file):
                    reading.remarks.append(Remark("What the file keeps in other files is not read."))
        except OSError as error:
            raise Unreadable(f"not a readable HDF5 file: {error}") from error
        return reading


def refers_outside(file: Any) -> bool:
    import h5py

    def is_outside(name: bytes) -> bool | None:
        kind = file.id.links.get_info(name).type
        return kind == h5py.h5l.TYPE_EXTERNAL or (kind == h5py.h5l.TYPE_HARD and _lies_outside(file[name])) or None

    return bool(file.id.links.visit(is_outside))


def _lies_outside(item: Any) -> bool:
    return bool(getattr(item, "is_virtual", False) or getattr(item, "external", None))


def _variables(file: Any) -> Iterator["Variable"]:
    import h5py

    from kg.ingest.wrappers.arrays.variables import Variable, fields_of

    names: list[str | bytes] = []
    file.visit(names.append)
    for name in names:
        if isinstance(item := file[name], h5py.Dataset):
            stated, outside = _attributes(item), _lies_outside(item)
            # Asking a virtual dataset for its extent may open its sources.
            shape = () if item.is_virtual else item.shape or ()
            sizes = [(item.dims[at].label, size) for at, size in enumerate(shape)]
            dtype = "U" if h5py.check_string_dtype(item.dtype) else item.dtype.base
            read = None if outside or item.shape is None else partial(_values, item, stated.get("_FillValue"))
            label = name if isinstance(name, str) else name.decode(errors="replace")
            yield from fields_of(Variable(label, dtype, sizes, stated, read))


def _values(item: Any, fill: Any, where: tuple[slice, ...]) -> Any:
    import numpy as np

    block = np.asarray(item[where])
    is_filled = block.dtype.kind in "iuf" and np.size(fill) == 1 and np.asarray(fill).dtype.kind in "iuf"
    return np.ma.masked_equal(block, np.ravel(fill)[0]) if is_filled else block


def _attributes(item: Any) -> dict[str, Any]:
    found = {}
    for key in item.attrs:
        with suppress(OSError, TypeError):  # of a type that NumPy lacks
            found[key] = item.attrs[key]
    return found
