"""Read GeoJSON. A row is a feature: its properties, and the type of its geometry."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.nested.fields import elements_of, members_of, whole
from kg.ingest.wrappers.nested.json_values import parse_values
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

_OPENING = re.compile(r"[\s\x1e]*\{")
# The type may come anywhere among the members, but not within one.
_TYPED = re.compile(
    r'[^{]*\{[^{\[]*"type"\s*:\s*"Feature(Collection)?"|[^{]*\{[^{\[]*"features"\s*:\s*\[[^\]]*"geometry"'
)
_EPSG = re.compile(r"EPSG\W+(?:[\d.]+\W)?(\d{4,6})$", re.IGNORECASE)


class GeoJson(Wrapper):
    name = "geojson"
    extensions = ("geojson", "geojsonl", "geojsons")
    specificity = Specificity.REFINEMENT

    def applies(self, source: Source) -> bool:
        text = decode_head(source.head)
        return bool(_OPENING.match(text) and (source.extension in self.extensions or _TYPED.match(text, 0, 4096)))

    def read(self, source: Source) -> Reading:
        from kg.ingest.wrappers.nested.profiler import profile_documents

        features = _Features(source)
        table = profile_documents(features.rows, source.options)
        reading = Reading(format="geojson", structure="semi-structured", tables=[table], remarks=features.remarks)
        west, south, east, north = features.box
        reading.crs = features.crs
        if source.options.statistics and all(map(math.isfinite, features.box)):
            reading.bounds = float(west), float(south), float(east), float(north)
        if features.has_strays:
            reading.remarks.append(Remark("Positions that are not numbers are left out of the bounding box."))
        return reading


class _Features:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.crs = "EPSG:4326"
        self.box = math.inf, math.inf, -math.inf, -math.inf
        self.has_strays = False
        self.remarks: list[Remark] = []

    def rows(self, flush: Callable[[], None]) -> Iterator[dict[str, Any]]:
        stream, self.remarks = open_text(self._source)
        with stream:
            for document in parse_values(stream, flush):
                yield from self._rows(document)

    def _rows(self, document: Any) -> Iterator[dict[str, Any]]:
        row: dict[str, Any] = {}
        own: dict[str, Any] = {}
        is_collection = False
        for name, value in members_of(document):
            if name == "features":
                is_collection = True
                for feature in elements_of(value):
                    yield from self._rows(feature)
            elif name == "properties":
                row = dict(members_of(whole(value)))
            elif name == "geometry":
                own[name] = self._geometry(value)
            elif name == "id":
                own[name] = whole(value)
            elif name == "crs" and isinstance(value := whole(value), dict):
                self._name_crs(str(dict(members_of(value.get("properties"))).get("name", "")))
        if is_collection:
            return
        if "geometry" not in own:
            raise Unreadable("it holds something other than GeoJSON features")
        yield row | {f"feature.{name}" if name in row else name: value for name, value in own.items()}

    def _name_crs(self, name: str) -> None:
        if code := _EPSG.search(name):
            self.crs = f"EPSG:{code[1]}"
        elif name and not name.endswith("CRS84"):
            self.crs = name[:200].encode(errors="replace").decode()

    def _geometry(self, geometry: Any) -> str | None:
        kind = None
        for name, value in members_of(geometry):
            if name == "type" and isinstance(value, str):
                kind = value
            elif name == "coordinates":
                self._cover(whole(value))
            elif name == "geometries":
                for each in elements_of(value):
                    self._geometry(each)
        return kind

    def _cover(self, value: Any) -> None:
        if type(value) is list and len(value) > 1 and _is_number(value[0]) and _is_number(value[1]):
            (west, south, east, north), x, y = self.box, value[0], value[1]
            self.box = min(west, x), min(south, y), max(east, x), max(north, y)
        elif type(value) is list:
            for each in value:
                self._cover(each)
        elif value is not None:
            self.has_strays = True


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300
