"""Finding and understanding data."""

from kg.client.connection import Connection, DatasetName
from kg.model.profile import DatasetProfile
from kg.model.usage import Interactions, UsedDatasets


class Exploring(Connection):
    def show(self, dataset: DatasetName) -> DatasetProfile:
        """The profile of a Dataset, named by IRI, file path or `kg:path`."""
        return self._link.get("/api/dataset", DatasetProfile, dataset=self._name(dataset))

    def most_used(self, *, days: float | None = None, limit: int = 20) -> UsedDatasets:
        """The Datasets that were viewed most, and then changed most."""
        return self._link.get("/api/usage", UsedDatasets, days=days, limit=limit)

    def usage_history(self, user: str | None = None, *, days: float | None = None, limit: int = 100) -> Interactions:
        """What a user did, newest first; by default the caller. Only an administrator may name another."""
        return self._link.get("/api/usage/history", Interactions, user=user, days=days, limit=limit)
