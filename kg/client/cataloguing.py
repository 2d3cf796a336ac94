"""Catalogs."""

import os
from collections.abc import Iterable, Mapping

import msgspec

from kg.api.catalogs import Catalog, CatalogChange, Catalogs, Requirement, parse_requirement
from kg.client.connection import Connection
from kg.client.link import Request, decode
from kg.model.errors import BadInput
from kg.rdf.locations import normalise

Place = str | os.PathLike[str]
Places = Place | Iterable[Place]
Requirements = str | Iterable[str | Requirement]


class Cataloguing(Connection):
    def catalogs(self) -> Catalogs:
        """The Catalogs that you may read."""
        return self._link.get("/api/catalogs", Catalogs)

    def create_catalog(
        self,
        name: str,
        dirs: Places,
        *,
        require: Requirements = (),
        facets: Mapping[str, str] | None = None,
        public: bool = False,
    ) -> Catalog:
        """Create a Catalog over directories, and move their metadata into it.

        A requirement is a `Requirement`, or text: `KEY`, `KEY=ONE,OTHER`, `KEY~PATTERN` or `KEY^^DATATYPE`.
        """
        return self._define("POST", name, CatalogChange(_places(dirs), _required(require), dict(facets or {}), public))

    def change_catalog(
        self,
        name: str,
        *,
        dirs: Places = (),
        require: Requirements = (),
        facets: Mapping[str, str] | None = None,
        public: bool | None = None,
        remove_dirs: Places = (),
        remove_require: Iterable[str] = (),
        remove_facets: Iterable[str] = (),
    ) -> Catalog:
        """Add to a Catalog and take from it. A requirement or a Facet replaces that of the same key."""
        keys = ([each] if isinstance(each, str) else list(each) for each in (remove_require, remove_facets))
        added = (_places(dirs), _required(require), dict(facets or {}))
        return self._define("PATCH", name, CatalogChange(*added, public, _places(remove_dirs), *keys))

    def remove_catalog(self, name: str) -> None:
        """Its metadata goes to the Catalog of the next directory up, or to `default`, and so to their readers."""
        self._link.send(Request("DELETE", "/api/catalogs", {"name": name}, repeatable=False))

    def _define(self, method: str, name: str, change: CatalogChange) -> Catalog:
        request = json_request(method, "/api/catalogs", change, name=name)
        request.repeatable = False
        return decode(self._link.send(request), Catalog)


def json_request(method: str, path: str, body: object, **parameters: str) -> Request:
    try:
        content = msgspec.json.encode(body)
    except UnicodeEncodeError as error:
        raise BadInput(f"{error.object!r} is not valid Unicode text") from error
    return Request(method, path, parameters, content, {"Content-Type": "application/json"}, writes=True)


def location_of(place: Place) -> str:
    """Only this process knows what a relative path means."""
    if not os.fspath(place).strip() or "\0" in os.fspath(place):
        raise BadInput(f"{place!r} is no location", "Give a path or a URL.")
    return normalise(place)


def _places(places: Places) -> list[str]:
    return list(map(location_of, [places] if isinstance(places, str | os.PathLike) else places))


def _required(given: Requirements) -> list[Requirement]:
    several = [given] if isinstance(given, str) else given
    return [parse_requirement(each) if isinstance(each, str) else each for each in several]
