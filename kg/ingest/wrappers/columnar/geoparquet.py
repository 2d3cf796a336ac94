"""Find the CRS and bounding box of a GeoParquet file."""

import json
import struct
from typing import Any

import numpy as np

from kg.ingest.wrappers.arrays.statistics import box_of, text_of
from kg.model.reading import Reading, ReadOptions, Remark

_POINT, _LINE, _POLYGON = 1, 2, 3


def locate(reading: Reading, file: Any, options: ReadOptions) -> None:
    """Set the box that the footer states for the primary geometry or, failing that, compute it from the WKB."""
    try:
        stated = json.loads(file.schema_arrow.metadata[b"geo"])
        name = stated["primary_column"]
        column = stated["columns"][name]
        reading.crs = _crs(column["crs"]) if "crs" in column else "EPSG:4326"
        if box := column.get("bbox"):
            west, south, east, north = map(float, (*box[:2], *box[len(box) // 2 :][:2]))
            # A box that crosses the antimeridian has its west beyond its east.
            reading.bounds = box_of([west, east] if west <= east else [-180, 180], [south, north])
        elif options.statistics and options.values and column["encoding"] == "WKB":
            for batch in file.iter_batches(1024, columns=[name], use_threads=False):
                runs = [np.reshape(reading.bounds or (), (-1, 2))]
                for geometry in filter(None, batch.column(0).to_pylist()):
                    _walk(geometry, 0, runs)
                points = np.concatenate(runs)
                if len(points := points[np.isfinite(points).all(axis=1)]):
                    reading.bounds = box_of(*np.transpose([points.min(axis=0), points.max(axis=0)]).tolist())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error) as error:
        reading.bounds = None
        reading.remarks.append(Remark(f"The GeoParquet metadata or geometry is malformed ({type(error).__name__})."))


def _crs(stated: Any) -> str | None:
    if isinstance(stated, dict):
        code = stated.get("id")
        stated = f"{code['authority']}:{code['code']}" if code else stated.get("name")
    return "EPSG:4326" if stated == "OGC:CRS84" else text_of(stated)


def _walk(wkb: bytes, at: int, runs: list[Any]) -> int:
    """Gather the points of the geometry that starts at an offset, and return where it ends."""
    order = "<" if wkb[at] else ">"
    more, kind = divmod(struct.unpack_from(f"{order}I", wkb, at + 1)[0], 1000)
    width = (2, 3, 3, 4)[more]

    def counted(at: int) -> tuple[int, int]:
        return struct.unpack_from(f"{order}I", wkb, at)[0], at + 4

    def points(count: int, at: int) -> int:
        runs.append(np.frombuffer(wkb, f"{order}f8", count * width, at).reshape(-1, width)[:, :2])
        return at + 8 * count * width

    if kind == _POINT:
        return points(1, at + 5)
    count, at = counted(at + 5)
    if kind == _LINE:
        return points(count, at)
    for _ in range(count):
        at = points(*counted(at)) if kind == _POLYGON else _walk(wkb, at, runs)
    return at
