"""What every part of the client shares."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from kg.client.link import Link
from kg.model.errors import NotFound
from kg.rdf.locations import normalise

DatasetName = str | os.PathLike[str]
"""An IRI, a file path or a `kg:path`."""


class Connection:
    def __init__(self, link: Link) -> None:
        self._link = link

    def close(self) -> None:
        """Let go of the store. Another process that is using it takes it over."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _name(self, dataset: DatasetName) -> str:
        """A name that the server can resolve: only this process knows what a relative path means."""
        name = os.fspath(dataset)
        file, _, table = (name, "", "") if os.path.lexists(name) else name.partition("#")
        if name.startswith("/") or not os.path.lexists(Path(file).parent) or not file or "://" in name:
            return name
        for location in dict.fromkeys((normalise(file), Path(os.path.abspath(file)).as_uri())):  # noqa: PTH100
            with suppress(NotFound):
                asked = f"{location}#{table}" if table else location
                return self._link.get("/api/resolve", dict[str, str], dataset=asked)["iri"]
        return name

    def _version(self, version: DatasetName) -> str:
        name = os.fspath(version)
        dataset, _, chosen = name.rpartition("@")
        if not dataset or "/" in chosen or os.path.lexists(name):
            return self._name(name)
        return f"{self._name(dataset)}@{chosen}"


def listed(texts: Iterable[str]) -> list[str]:
    """One text counts as a list of one, and not of its letters."""
    return [texts] if isinstance(texts, str) else list(texts)
