"""Defines the contextualisation types, which give an output's id and metadata in the terms of its field."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kg.capture.process import warn_once
from kg.capture.provenance_type import Metadata, ProvenanceType
from kg.model.errors import BadInput


def _require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise BadInput(f"this Provenance Type needs {module}", f"Install it with: pip install 'lake-kg[{extra}]'")


def _file(data: Any) -> Path | None:
    if isinstance(data, str | os.PathLike) and os.path.isfile(data):  # noqa: PTH113 (Path's own raises on long text)
        return Path(data).resolve()
    return None


class NetCDFType(ProvenanceType):
    """Describes an open `netCDF4.Dataset` or the path of a NetCDF file. The id in a file is the id of its Data."""

    id_attributes: tuple[str, ...] = ("uuid", "tracking_id", "id")
    """The global attributes that may hold the id, best first."""

    def __init__(self) -> None:
        super().__init__()
        _require("netCDF4", "netcdf")

    def extract_data_source_id(self, data: Any, port: str) -> str | None:
        return self._id_in(data) or super().extract_data_source_id(data, port)

    def make_unique_id(self, data: Any, port: str) -> str:
        found, invocation = self._id_in(data), self._invocation()
        if found and invocation and any(found == source for _, source in invocation.flow):
            warn_once(f"a NetCDF output of {invocation.component_name} has the id of its input", "give it its own")
            found = None
        return found or super().make_unique_id(data, port)

    def extract_item_metadata(self, data: Any, port: str) -> Metadata:
        with _netcdf(data) as dataset:
            if dataset is None:
                return super().extract_item_metadata(data, port)
            sizes = {f"dim_{name}": len(dimension) for name, dimension in dataset.dimensions.items()}
            variables = [
                {**variable.__dict__, "variable": name, "dimensions": list(variable.dimensions)}
                for name, variable in dataset.variables.items()
            ]
            return [{**dataset.__dict__, **sizes}, *variables]

    def _id_in(self, data: Any) -> str | None:
        with _netcdf(data) as dataset:
            if dataset is None:
                return None
            attributes = dataset.__dict__
        for name in self.id_attributes:
            if found := str(attributes.get(name, "")).strip():
                authority = name == "id" and attributes.get("naming_authority")
                return f"{authority}/{found}" if authority else found
        if path := _file(data):
            # Writer and reader of a file that has no id still agree on this one.
            status = path.stat()
            return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{path.as_uri()} {status.st_size} {status.st_mtime_ns}"))
        return None


@contextmanager
def _netcdf(data: Any) -> Iterator[Any]:
    import netCDF4

    if isinstance(data, netCDF4.Dataset):
        yield data if data.isopen() else None
    elif (path := _file(data)) and _starts_as_netcdf(path):
        with netCDF4.Dataset(path) as dataset:
            yield dataset
    else:
        yield None


def _starts_as_netcdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


class SeismoType(ProvenanceType):
    """Describes an ObsPy Stream or Trace, alone or in a tuple, list or dict, with a SEIS-PROV granule per trace."""

    def __init__(self) -> None:
        super().__init__()
        _require("obspy", "seismo")
        self.add_namespace_prefix("seis_prov", "http://seisprov.org/seis_prov/0.1/#")

    def extract_item_metadata(self, data: Any, port: str) -> Metadata:
        return [_waveform(trace) for trace in _traces(data)] or super().extract_item_metadata(data, port)


def _traces(data: Any, depth: int = 2) -> Iterator[Any]:
    from obspy import Stream, Trace

    if isinstance(data, Trace):
        yield data
    elif isinstance(data, Stream):
        yield from data
    elif depth and isinstance(data, tuple | list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _traces(item, depth - 1)


def _waveform(trace: Any) -> dict[str, Any]:
    stats = trace.stats
    return {
        "prov:type": "seis_prov:waveform_trace",
        "seis_prov:seed_id": trace.id,
        "seis_prov:component": stats.channel[-1:],
        "seis_prov:start_time": str(stats.starttime),
        "seis_prov:number_of_samples": stats.npts,
        "seis_prov:sampling_rate": stats.sampling_rate,
        # SEIS-PROV has no terms for these, yet they are what people search by.
        "network": stats.network,
        "station": stats.station,
        "channel": stats.channel,
        "end_time": str(stats.endtime),
    }
