"""Describes Datasets: their profiles, groups, usage and versions."""

from kg.api.profile import DatasetProfile, Groupings, GroupProfile
from kg.api.usage import Interactions, UsedDatasets
from kg.api.versions import Diff, StableMark, VersionEntry, Versions
from kg.client.connection import Connection, DatasetName
from kg.client.transport import Request


class Datasets(Connection):
    def show(self, dataset: DatasetName) -> DatasetProfile:
        """Return the profile of a Dataset, named by IRI, file path or `kg:path`."""
        return self._transport.get("/api/dataset", DatasetProfile, dataset=self._name(dataset))

    def group(self, by: str, *, limit: int = 100, members: int = 100) -> Groupings:
        """Group Datasets by a property, by `tag` or by `facet:KEY`, with equivalent tags merged."""
        return self._transport.get("/api/groups", Groupings, by=by, limit=limit, members=members)

    def show_group(self, by: str, value: str) -> GroupProfile:
        """Describe a group: by `type`, `project`, `area`, a stored `grouping`, or anything that `group` takes."""
        return self._transport.get("/api/groups/profile", GroupProfile, by=by, value=value)

    def most_used(self, *, days: float | None = None, limit: int = 20) -> UsedDatasets:
        """List the Datasets that were viewed most, and then changed most."""
        return self._transport.get("/api/usage", UsedDatasets, days=days, limit=limit)

    def usage_history(self, user: str | None = None, *, days: float | None = None, limit: int = 100) -> Interactions:
        """List what a user did, newest first; by default the caller. Only an administrator may name another."""
        return self._transport.get("/api/usage/history", Interactions, user=user, days=days, limit=limit)

    def versions(self, dataset: DatasetName) -> Versions:
        """List a Dataset's versions, with those of its earlier places, its series and its branches."""
        return self._transport.get("/api/versions", Versions, dataset=self._name(dataset))

    def diff(self, version: DatasetName, to: DatasetName | None = None) -> Diff:
        """Compare `version` with `to`; or, given only one, with the version before it."""
        other = None if to is None else self._version(to)
        return self._transport.get("/api/diff", Diff, version=self._version(version), to=other)

    def mark_stable(self, version: DatasetName, stable: bool = True) -> VersionEntry:
        """Mark a version as one to rely on, or take the mark away."""
        mark = StableMark(version=self._version(version), stable=stable)
        return self._transport.call(Request("POST", "/api/versions/stable", json=mark), VersionEntry)
