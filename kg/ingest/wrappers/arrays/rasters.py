"""Read pictures and GeoTIFF. As in MOSES, the bands, the EPSG code and the extent are attributes."""

import io
import re
import struct
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Column, Reading, ReadOptions, Remark, Table, polygon
from kg.values.term_hashes import hashed

_TIFF = re.compile(rb"II[*+]\x00|MM\x00[*+]")
_GEO_TAGS = {33550, 33922, 34264, 34735}
# One driver, and no file beside this one: nothing that a file says can send GDAL elsewhere.
_ALONE = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "PROJ_NETWORK": "OFF",
    "GDAL_CACHEMAX": 128 << 20,
}
_MAGIC = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM.{12}[\x0c\x28\x34\x38\x6c\x7c]\x00\x00\x00|" + _TIFF.pattern,
    re.DOTALL,
)
# Pillow knows others, some of which it hands to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MEANINGS = {"R": "red", "G": "green", "B": "blue", "A": "alpha", "P": "palette", **dict.fromkeys("L1IF", "gray")}
_MOST_PIXELS = 25_000_000
_KNOWN = {
    **{colour: colour for colour in ("red", "green", "blue", "alpha", "gray", "palette", "infrared")},
    **dict.fromkeys(("nir", "swir", "ir", "near infrared"), "infrared"),
    "grey": "gray",
}
_SIDE = 64
"""The width and height of a thumbnail, in pixels."""
_CELLS = 8


class GeoTiff(Wrapper):
    name = "geotiff"
    extensions = ("tif", "tiff", "geotiff", "gtiff")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        return bool(_TIFF.match(source.head)) and not _GEO_TAGS.isdisjoint(_tags(source))

    def read(self, source: Source) -> Reading:
        return _read_raster(source, "geotiff")


def _read_raster(source: Source, format: str) -> Reading:
    import rasterio

    from kg.ingest.wrappers.arrays.statistics import facets_of

    try:
        with ExitStack() as held:
            held.enter_context(warnings.catch_warnings(action="ignore"))
            held.enter_context(rasterio.Env(**_ALONE))
            if isinstance(stream := held.enter_context(source.in_place()), io.BytesIO):
                place = held.enter_context(rasterio.MemoryFile(stream.getvalue())).name
            else:
                place = held.enter_context(source.on_disk())
            raster = held.enter_context(rasterio.open(place, driver="GTiff"))
            reading = Reading(format=format, tables=[_raster_bands(raster, source.options)])
            reading.facets = facets_of(raster.tags(), source.options)
            reading.facets |= {"width": str(raster.width), "height": str(raster.height)}
            _locate(reading, raster, source.options)
            was_read = reading.tables[0].columns[0].nulls is not None
            thumbnail = raster.read(1, out_shape=(_SIDE, _SIDE)) if was_read else None
            reading.tokens = _scene_hashes(reading, thumbnail, source.options)
    except rasterio.errors.RasterioError as error:
        cause = re.sub(r"(/vsimem/)?\S*[0-9a-f-]{36}\S*", "", str(error.__cause__ or error))
        raise Unreadable(f"not a readable TIFF file: {cause}") from error
    return reading


def _tags(source: Source) -> set[int]:
    """Read the tags of the first TIFF directory, which may lie anywhere in the file."""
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


def _raster_bands(raster: Any, options: ReadOptions) -> Table:
    from kg.ingest.wrappers.arrays import statistics

    stated = [statistics.text_of(text) for text in raster.descriptions]
    # GDAL calls the first of any bands gray.
    colours = [each.name if each.name != "gray" or raster.count <= 2 else "" for each in raster.colorinterp]
    names = _band_names([text or colour for text, colour in zip(stated, colours, strict=True)])
    table, is_complex = Table(), raster.dtypes[0].startswith("complex")
    for name, text, dtype, unit in zip(names, stated, raster.dtypes, raster.units, strict=True):
        column = Column(name=name, datatype="string" if is_complex else statistics.datatype_of(dtype), description=text)
        column.unit, column.dimensions = statistics.text_of(unit), f"y={raster.height}, x={raster.width}"
        table.columns.append(column)
    if options.statistics and raster.count * raster.height * raster.width > statistics.MOST_CELLS:
        table.remarks.append(statistics.TOO_MANY_CELLS)
    elif options.statistics and not is_complex:
        ranges = [statistics.Range() for _ in names]
        for rows, columns, bands in statistics.blocks((raster.height, raster.width, raster.count)):
            window = (rows.start, rows.stop), (columns.start, columns.stop)
            block = raster.read(raster.indexes[bands], window=window, masked=raster.nodata is not None)
            for seen, values in zip(ranges[bands], block, strict=True):
                seen.add(values)
        for seen, column in zip(ranges, table.columns, strict=True):
            seen.describe(column, options)
    return table


def _locate(reading: Reading, raster: Any, options: ReadOptions) -> None:
    from kg.ingest.wrappers.arrays.statistics import box_of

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


class Image(Wrapper):
    name = "image"
    extensions = ("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_MAGIC.match(source.head))

    def read(self, source: Source) -> Reading:
        from PIL import Image, UnidentifiedImageError

        # A large picture is never decoded here, so Pillow need not refuse its header.
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                source.in_place() as stream,
                Image.open(stream, formats=_FORMATS) as picture,
            ):
                kind = "jpeg" if picture.format == "MPO" else str(picture.format).lower()
                facets = {"width": str(picture.width), "height": str(picture.height), "mode": picture.mode}
                reading = Reading(format=kind, tables=[_picture_bands(picture, source.options)], facets=facets)
                thumbnail = None
                if reading.tables[0].columns[0].nulls is not None:  # its pixels were read
                    small = picture.resize((_SIDE, _SIDE), Image.Resampling.NEAREST)
                    thumbnail = small.getchannel(0) if len(small.getbands()) > 1 else small
                reading.tokens = _scene_hashes(reading, thumbnail, source.options)
                return reading
        except UnidentifiedImageError as error:
            if _TIFF.match(source.head):  # Pillow lacks the many bands and wide numbers of scientific pictures.
                return _read_raster(source, "tiff")
            raise Unreadable("not a readable image: its header is damaged or of another format") from error
        except (OSError, SyntaxError) as error:
            raise Unreadable(f"not a readable image: {error}") from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _picture_bands(picture: Any, options: ReadOptions) -> Table:
    import numpy as np

    from kg.ingest.wrappers.arrays.statistics import Range

    letters = picture.getbands()
    names = _band_names(["" if picture.mode == "LAB" else _MEANINGS.get(letter, "") for letter in letters])
    table, size = Table(), f"y={picture.height}, x={picture.width}"
    is_small = picture.width * picture.height <= _MOST_PIXELS
    for at, name in enumerate(names):
        column = Column(name=name, datatype="double" if picture.mode == "F" else "integer", dimensions=size)
        if options.statistics and is_small:
            values, seen = np.asarray(picture.getchannel(at) if len(names) > 1 else picture), Range()
            seen.add(values.astype(np.uint8) if picture.mode == "1" else values)
            seen.describe(column, options)
        table.columns.append(column)
    if options.statistics and not is_small:
        table.remarks.append(Remark(f"A picture of over {_MOST_PIXELS:,} pixels has no statistics."))
    return table


def _band_names(meanings: Sequence[str]) -> list[str]:
    """Name bands as the built-in Domains expect: `red_band`, or `raster_band_2` for one of no known colour."""
    names: list[str] = []
    for number, meaning in enumerate(meanings, 1):
        colour = _KNOWN.get(re.sub(r"[\W_\d]+|band", " ", meaning.lower()).strip())
        name = f"{colour}_band" if colour else f"raster_band_{number}"
        names.append(f"{name}_{number}" if name in names else name)
    return names


def _scene_hashes(reading: Reading, thumbnail: Any, options: ReadOptions) -> bytes:
    """Hash a picture's size, place and brightness gradients, since nearly all pictures have the same bands."""
    import numpy as np

    terms = [f"size {reading.facets['width']} {reading.facets['height']}"]
    if options.values:
        terms += [f"place {each}" for each in (reading.crs, reading.bounds) if each]
    if options.values and thumbnail is not None:
        pixels = np.nan_to_num(np.asarray(thumbnail, np.float64)).clip(-1e30, 1e30)
        cells = pixels.reshape(_CELLS, _SIDE // _CELLS, _CELLS, -1).mean((1, 3))
        lines = np.diff(np.concatenate([cells, cells.T])) > 0
        terms += [f"light {at} {line.tolist()}" for at, line in enumerate(lines) if line.any()]
    return hashed(terms)
