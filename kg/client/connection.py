"""Holds the transport that every part of the client uses, and turns users' names for Datasets into the server's."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, Self

from kg.client.transport import Transport
from kg.model.errors import BadInput, Conflict, NotFound
from kg.rdf.globs import has_wildcard
from kg.rdf.locations import normalise


class Record(Protocol):
    """A hit, a profile or any other record of a Dataset."""

    @property
    def iri(self) -> str: ...


Place = str | os.PathLike[str] | Record
"""A path, a URL, or the record of a Dataset that lies there."""
DatasetName = str | os.PathLike[str] | Record | Mapping[str, Any]
"""An IRI, a file path, a `kg:path`, or a record or a row that has one."""
_NAMING_FIELDS = ("dataset", "iri", "root", "subject", "path")
_COLUMN, _VERSION = re.compile("[#&]column="), re.compile("[#&]version=[^&]*$")


class Connection:
    _closed = False

    def __init__(self, link: Transport) -> None:
        self._transport = link

    def close(self) -> None:
        """Close the connection. If this process owns the store, another that is using it takes it over."""
        self._closed = True
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _resolve(self, name: str) -> str:
        return self._transport.get("/api/resolve", dict[str, str], dataset=name)["iri"]

    def _name(self, dataset: DatasetName) -> str:
        """Turn a relative path into a name that the server can resolve, since only this process knows what it means."""
        return self._names(dataset)[1]

    def _exact_name(self, dataset: DatasetName) -> str:
        """Do as `_name` does, but keep the name of a feed's part, so that a write does not pass for one to the feed."""
        return self._names(dataset)[0]

    def _names(self, dataset: DatasetName) -> tuple[str, str]:
        """Return the spelling that the server knows, and the Dataset's IRI if that had to be asked for."""
        name = name_of(dataset)
        file, _, table = (name, "", "") if os.path.lexists(name) else name.partition("#")
        if name.startswith("/") or not os.path.lexists(Path(file).parent) or not file or "://" in name:
            return name, name
        if not os.path.lexists(file) and not has_wildcard(file):
            # Within a feed's folder, the name of another Dataset could pass for that of a part to come.
            with suppress(NotFound, Conflict):
                here = self._resolve(normalise(file))
                if not here.startswith(normalise(file)):
                    return name, self._resolve(name)
        for location in dict.fromkeys((normalise(file), Path(os.path.abspath(file)).as_uri())):  # noqa: PTH100
            with suppress(NotFound):
                spelling = f"{location}#{table}" if table else location
                return spelling, self._resolve(spelling)
        if Path(name).is_dir() and ("/" in name or name == "."):
            name = normalise(name)
        return name, name

    def _version(self, version: DatasetName) -> str:
        """Resolve the Dataset in `DATASET@VERSION` as `_name` does."""
        name = name_of(version, versioned=True)
        dataset, _, chosen = name.rpartition("@")
        if not dataset or "/" in chosen or os.path.lexists(name):
            return self._name(name)
        return f"{self._name(dataset)}@{chosen}"


def name_of(given: object, *, versioned: bool = False) -> str:
    """Return the text that names a Dataset. A version's record names its Dataset, or itself if `versioned`."""
    if isinstance(given, str | os.PathLike):
        return str(os.fspath(given))
    if name := record_name(given, versioned=versioned):
        return name
    remedy = "Give a path, an IRI, or one record of a Dataset, such as `hits[0]`."
    raise BadInput(f"a {type(given).__name__} does not name a Dataset", remedy)


def record_name(record: object, *, versioned: bool = False) -> str | None:
    """Return the name of the Dataset of a record, or of a row of a query or a DataFrame, if it has one."""
    fields = record if isinstance(record, Mapping) else {key: getattr(record, key, None) for key in _NAMING_FIELDS}
    values = [fields.get(key) for key in _NAMING_FIELDS] + (list(fields.values()) if len(fields) == 1 else [])
    if versioned and isinstance(iri := fields.get("iri"), str) and not _COLUMN.search(iri):
        return str(iri)
    name = next((name for value in values if isinstance(name := getattr(value, "iri", value), str) and name), None)
    return name and (str(name) if versioned else _VERSION.sub("", name))


def column_iri(record: object) -> str | None:
    """Return the IRI of a record that is of a column."""
    iri = getattr(record, "iri", None)
    return iri if isinstance(iri, str) and _COLUMN.search(iri) else None


def listed(given: DatasetName | Iterable[Any]) -> list[Any]:
    """Make a list of one name or several. A text or a record counts as one, and not as its letters or fields."""
    is_one = isinstance(given, str) or record_name(given)
    return [given] if is_one or not isinstance(given, Iterable) else list(given)


def location_of(place: Place) -> str:
    """Normalise a path or URL here, since only this process knows what a relative path means."""
    name = name_of(place)
    if not name.strip() or "\0" in name:
        raise BadInput(f"{place!r} is no location", "Give a path or a URL.")
    return normalise(name)
