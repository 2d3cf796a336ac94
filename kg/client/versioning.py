"""Versions and their differences."""

import msgspec

from kg.api.versions import Diff, StableMark, VersionEntry, Versions
from kg.client.connection import Connection, DatasetName
from kg.client.link import Request, decode


class Versioning(Connection):
    def versions(self, dataset: DatasetName) -> Versions:
        """A Dataset's versions, with those of its earlier places, its series and its branches."""
        return self._link.get("/api/versions", Versions, dataset=self._name(dataset))

    def diff(self, version: DatasetName, to: DatasetName | None = None) -> Diff:
        """What changed from `version` to `to`; or, given one, since the version before it."""
        other = None if to is None else self._version(to)
        return self._link.get("/api/diff", Diff, version=self._version(version), to=other)

    def mark_stable(self, version: DatasetName, stable: bool = True) -> VersionEntry:
        """Mark a version as one to rely on, or take the mark away."""
        body = msgspec.json.encode(StableMark(version=self._version(version), stable=stable))
        request = Request("POST", "/api/versions/stable", content=body, headers={"Content-Type": "application/json"})
        return decode(self._link.send(request), VersionEntry)
