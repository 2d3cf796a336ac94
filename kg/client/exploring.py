"""Finding and understanding data."""

from kg.client.connection import Connection, DatasetName
from kg.model.profile import DatasetProfile


class Exploring(Connection):
    def show(self, dataset: DatasetName) -> DatasetProfile:
        """The profile of a Dataset, named by IRI, file path or `kg:path`."""
        return self._link.get("/api/dataset", DatasetProfile, dataset=self._name(dataset))
