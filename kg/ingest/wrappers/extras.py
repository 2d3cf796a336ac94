"""The libraries that only some formats need, and what follows when one is not installed."""

from collections.abc import Iterable
from importlib import invalidate_caches
from importlib.util import find_spec

EXTRAS = {
    "h5py": "hdf5",
    "netCDF4": "netcdf",
    "obspy": "seismo",
    "PIL": "images",
    "pypdf": "pdf",
    "rasterio": "geotiff",
    "yaml": "yaml",
}
"""The extra that installs each module."""
_MARK = " needs "


def install_command(modules: Iterable[str]) -> str:
    return f"pip install 'lake-kg[{','.join(sorted({EXTRAS[module] for module in modules}))}]'"


def marked(stamp: str, modules: Iterable[str]) -> str:
    """The stamp of a file that was read without these modules."""
    return _MARK.join((stamp, *modules))


def unmarked(stamps: dict[str, str]) -> dict[str, str]:
    """A stamp matches its file again only while all that the file needs is still missing."""
    waiting = {location: stamp.split(_MARK) for location, stamp in stamps.items() if _MARK in stamp}
    if not waiting:
        return stamps
    invalidate_caches()
    missing = {module for module in EXTRAS if find_spec(module) is None}
    return stamps | {location: stamp for location, (stamp, *needs) in waiting.items() if missing.issuperset(needs)}
