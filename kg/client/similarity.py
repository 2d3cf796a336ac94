"""Finding data that is like other data."""

from kg.api.similarity import Clusters, SimilarDatasets
from kg.client.connection import Connection, DatasetName


class Similarity(Connection):
    def similar(self, dataset: DatasetName, *, limit: int = 10) -> SimilarDatasets:
        """The Datasets most like one, best first, with the columns that align."""
        return self._link.get("/api/similar", SimilarDatasets, dataset=self._name(dataset), limit=limit)

    def clusters(self, *, threshold: float = 0.4, limit: int = 100) -> Clusters:
        """The Datasets that similarities of at least `threshold` connect, the largest cluster first."""
        return self._link.get("/api/clusters", Clusters, threshold=threshold, limit=limit)
