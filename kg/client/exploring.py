"""Finding and understanding data."""

import os
from pathlib import Path

import msgspec

from kg.api.profile import DatasetProfile, GroupProfile, NewRepresentation
from kg.api.pushing import Pushed
from kg.api.usage import Interactions, UsedDatasets
from kg.client.connection import Connection, DatasetName
from kg.client.link import Request, decode
from kg.model.errors import BadInput


class Exploring(Connection):
    def show(self, dataset: DatasetName) -> DatasetProfile:
        """The profile of a Dataset, named by IRI, file path or `kg:path`."""
        return self._link.get("/api/dataset", DatasetProfile, dataset=self._name(dataset))

    def show_group(self, by: str, value: str) -> GroupProfile:
        """The profile of a group: by `type`, `project`, `area`, a stored `grouping`, or anything that `group` takes."""
        return self._link.get("/api/groups/profile", GroupProfile, by=by, value=value)

    def represent(
        self,
        dataset: DatasetName,
        name: str,
        transformation: str,
        *,
        made_from: str | None = None,
        script: str | None = None,
        location: str | os.PathLike[str] | None = None,
        format: str | None = None,
        size: int | None = None,
    ) -> Pushed:
        """Record a Representation of the current version. One without a `location` is computed on demand."""
        place = None if location is None else os.fspath(location)
        if place is not None and "://" not in place and not place.startswith("file:"):
            path = Path(place).absolute()
            place, size = str(path), path.stat().st_size if size is None and path.is_file() else size
        new = NewRepresentation(
            dataset=self._name(dataset),
            name=name,
            transformation=transformation,
            made_from=made_from,
            script=script,
            location=place,
            format=format,
            size=size,
        )
        try:
            content = msgspec.json.encode(new)
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object!r} is not valid Unicode text") from error
        request = Request("POST", "/api/representations", {}, content, {"Content-Type": "application/json"})
        return decode(self._link.send(request), Pushed)

    def most_used(self, *, days: float | None = None, limit: int = 20) -> UsedDatasets:
        """The Datasets that were viewed most, and then changed most."""
        return self._link.get("/api/usage", UsedDatasets, days=days, limit=limit)

    def usage_history(self, user: str | None = None, *, days: float | None = None, limit: int = 100) -> Interactions:
        """What a user did, newest first; by default the caller. Only an administrator may name another."""
        return self._link.get("/api/usage/history", Interactions, user=user, days=days, limit=limit)
