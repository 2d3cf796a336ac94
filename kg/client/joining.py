"""Finding how Datasets join."""

from kg.api.joins import JoinPath, Joins
from kg.client.connection import Connection, DatasetName


class Joining(Connection):
    def joins(self, dataset: DatasetName, *, limit: int = 20) -> Joins:
        """The columns that join a Dataset's: foreign keys first, then by score."""
        return self._link.get("/api/joins", Joins, dataset=self._name(dataset), limit=limit)

    def join_path(self, dataset: DatasetName, to: DatasetName) -> JoinPath:
        """The shortest chain of joins between two Datasets, with its SQL."""
        return self._link.get("/api/joins/path", JoinPath, dataset=self._name(dataset), to=self._name(to))
