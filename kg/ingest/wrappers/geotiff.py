"""GeoTIFF. As in MOSES, the bands, the EPSG code and the extent are attributes."""

import io
import re
import struct
import warnings
from contextlib import ExitStack
from typing import Any

from kg.ingest.wrappers.bands import band_names
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Column, Reading, ReadOptions, Table, polygon

TIFF = re.compile(rb"II[*+]\x00|MM\x00[*+]")
_GEO_TAGS = {33550, 33922, 34264, 34735}
# One driver, and no file beside this one: nothing that a file says can send GDAL elsewhere.
_ALONE = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "PROJ_NETWORK": "OFF",
    "GDAL_CACHEMAX": 128 << 20,
}


class GeoTiff(Wrapper):
    name = "geotiff"
    extensions = ("tif", "tiff", "geotiff", "gtiff")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        return bool(TIFF.match(source.head)) and not _GEO_TAGS.isdisjoint(_tags(source))

    def read(self, source: Source) -> Reading:
        return read_raster(source, "geotiff")


def read_raster(source: Source, format: str) -> Reading:
    import rasterio

    from kg.ingest.wrappers.arrays import facets_of
    from kg.ingest.wrappers.scenes import SIDE, scene_tokens

    try:
        with ExitStack() as held:
            held.enter_context(warnings.catch_warnings(action="ignore"))
            held.enter_context(rasterio.Env(**_ALONE))
            if isinstance(stream := held.enter_context(source.in_place()), io.BytesIO):
                place = held.enter_context(rasterio.MemoryFile(stream.getvalue())).name
            else:
                place = held.enter_context(source.on_disk())
            raster = held.enter_context(rasterio.open(place, driver="GTiff"))
            reading = Reading(format=format, tables=[_bands(raster, source.options)])
            reading.facets = facets_of(raster.tags(), source.options)
            reading.facets |= {"width": str(raster.width), "height": str(raster.height)}
            _locate(reading, raster, source.options)
            was_read = reading.tables[0].columns[0].nulls is not None
            thumbnail = raster.read(1, out_shape=(SIDE, SIDE)) if was_read else None
            reading.tokens = scene_tokens(reading, thumbnail, source.options)
    except rasterio.errors.RasterioError as error:
        cause = re.sub(r"(/vsimem/)?\S*[0-9a-f-]{36}\S*", "", str(error.__cause__ or error))
        raise Unreadable(f"not a readable TIFF file: {cause}") from error
    return reading


def _tags(source: Source) -> set[int]:
    """Those of the first directory, which may lie anywhere in the file."""
    order, is_big = "<" if source.head.startswith(b"II") else ">", b"+" in source.head[:4]
    offset, count, width = ("8xQ", "Q", 20) if is_big else ("4xI", "H", 12)
    with source.in_place() as stream:
        try:
            stream.seek(struct.unpack_from(order + offset, source.head)[0])
            [entries] = struct.unpack(order + count, stream.read(struct.calcsize(count)))
            listed = stream.read(min(entries, 4096) * width)
            return {tag for (tag,) in struct.iter_unpack(f"{order}H{width - 2}x", listed)}
        except (struct.error, OverflowError, ValueError):
            return set()


def _bands(raster: Any, options: ReadOptions) -> Table:
    from kg.ingest.wrappers import arrays

    stated = [arrays.text_of(text) for text in raster.descriptions]
    # GDAL calls the first of any bands gray.
    colours = [each.name if each.name != "gray" or raster.count <= 2 else "" for each in raster.colorinterp]
    names = band_names([text or colour for text, colour in zip(stated, colours, strict=True)])
    table, is_complex = Table(), raster.dtypes[0].startswith("complex")
    for name, text, dtype, unit in zip(names, stated, raster.dtypes, raster.units, strict=True):
        column = Column(name=name, datatype="string" if is_complex else arrays.datatype_of(dtype), description=text)
        column.unit, column.dimensions = arrays.text_of(unit), f"y={raster.height}, x={raster.width}"
        table.columns.append(column)
    if options.statistics and raster.count * raster.height * raster.width > arrays.MOST_CELLS:
        table.remarks.append(arrays.TOO_MANY_CELLS)
    elif options.statistics and not is_complex:
        ranges = [arrays.Range() for _ in names]
        for rows, columns, bands in arrays.blocks((raster.height, raster.width, raster.count)):
            window = (rows.start, rows.stop), (columns.start, columns.stop)
            block = raster.read(raster.indexes[bands], window=window, masked=raster.nodata is not None)
            for seen, values in zip(ranges[bands], block, strict=True):
                seen.add(values)
        for seen, column in zip(ranges, table.columns, strict=True):
            seen.describe(column, options)
    return table


def _locate(reading: Reading, raster: Any, options: ReadOptions) -> None:
    from kg.ingest.wrappers.arrays import box_of

    points, crs = ([], raster.crs) if raster.crs or not raster.transform.is_identity else raster.gcps
    corners = [(point.x, point.y) for point in points]
    if not raster.transform.is_identity:
        corners = [raster.transform * (x, y) for x in (0, raster.width) for y in (0, raster.height)]
    reading.bounds = box_of([x for x, _ in corners], [y for _, y in corners])
    code = crs.to_epsg() if crs else None
    reading.crs = f"EPSG:{code}" if code else crs.to_wkt() if crs else None
    for name, value in (("epsg", code and reading.crs), ("extent", reading.bounds and polygon(reading.bounds))):
        if value:
            shown = value if options.values and options.statistics else None
            reading.tables[0].columns.append(Column(name=name, minimum=shown, maximum=shown, sample=[value]))
