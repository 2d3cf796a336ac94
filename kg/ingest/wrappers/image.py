"""Pictures, with their bands as attributes."""

import re
import warnings
from typing import Any

from kg.ingest.wrappers.bands import band_names
from kg.ingest.wrappers.geotiff import TIFF, read_raster
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Column, Reading, ReadOptions, Remark, Table

_MAGIC = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM.{12}[\x0c\x28\x34\x38\x6c\x7c]\x00\x00\x00|" + TIFF.pattern,
    re.DOTALL,
)
# Pillow knows others, some of which it hands to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_MEANINGS = {"R": "red", "G": "green", "B": "blue", "A": "alpha", "P": "palette", **dict.fromkeys("L1IF", "gray")}
_MOST_PIXELS = 25_000_000


class Image(Wrapper):
    name = "image"
    extensions = ("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_MAGIC.match(source.head))

    def read(self, source: Source) -> Reading:
        from PIL import Image, UnidentifiedImageError

        from kg.ingest.wrappers.scenes import SIDE, scene_tokens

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
                reading = Reading(format=kind, tables=[_bands(picture, source.options)], facets=facets)
                thumbnail = None
                if reading.tables[0].columns[0].nulls is not None:  # its pixels were read
                    small = picture.resize((SIDE, SIDE), Image.Resampling.NEAREST)
                    thumbnail = small.getchannel(0) if len(small.getbands()) > 1 else small
                reading.tokens = scene_tokens(reading, thumbnail, source.options)
                return reading
        except UnidentifiedImageError as error:
            if TIFF.match(source.head):  # Pillow lacks the many bands and wide numbers of scientific pictures.
                return read_raster(source, "tiff")
            raise Unreadable("not a readable image: its header is damaged or of another format") from error
        except (OSError, SyntaxError) as error:
            raise Unreadable(f"not a readable image: {error}") from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _bands(picture: Any, options: ReadOptions) -> Table:
    import numpy as np

    from kg.ingest.wrappers.arrays import Range

    letters = picture.getbands()
    names = band_names(["" if picture.mode == "LAB" else _MEANINGS.get(letter, "") for letter in letters])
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
