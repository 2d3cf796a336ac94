"""Finds Datasets: by words and filters, by similarity, and by the columns that join them."""

from collections.abc import Iterable, Mapping
from typing import Any

from kg.api import related as api
from kg.api.related import Clusters, JoinPath, SimilarDatasets
from kg.api.search import Hits, SearchSparql, Subgraph
from kg.client.connection import Connection, DatasetName, listed
from kg.client.transport import Request


class Search(Connection):
    def search(self, text: str = "", *, limit: int = 10, offset: int = 0, diverse: bool = False) -> Hits:
        """Find a page of what matches words and filters, such as `"orders area:landing size>1MB"`, best first.

        `diverse` gives one hit for each group of similar Datasets.
        """
        return self._transport.get("/api/search", Hits, q=text, limit=limit, offset=offset, diverse=diverse)

    def search_sparql(self, text: str = "") -> str:
        """Translate a search into a SPARQL query whose `?entity` is every hit."""
        return self._transport.get("/api/search/sparql", SearchSparql, q=text).query

    def search_graph(
        self, classes: Iterable[str], filters: Iterable[Mapping[str, Any]] = (), *, limit: int = 100, offset: int = 0
    ) -> Subgraph:
        """Find the nodes of some classes that pass any of the filters, and the relationships among them."""
        body = {"classes": listed(classes), "filters": list(filters), "limit": limit, "offset": offset}
        return self._transport.call(Request("POST", "/api/search", json=body), Subgraph)

    def similar(self, dataset: DatasetName, *, limit: int = 10) -> SimilarDatasets:
        """List the Datasets most like one, best first, with the columns that align."""
        return self._transport.get("/api/similar", SimilarDatasets, dataset=self._name(dataset), limit=limit)

    def clusters(self, *, threshold: float = 0.4, limit: int = 100) -> Clusters:
        """Cluster the Datasets that similarities of at least `threshold` connect, the largest cluster first."""
        return self._transport.get("/api/clusters", Clusters, threshold=threshold, limit=limit)


class Joins(Connection):
    def joins(self, dataset: DatasetName, *, limit: int = 20) -> api.Joins:
        """List the columns that join a Dataset's: foreign keys first, then by score."""
        return self._transport.get("/api/joins", api.Joins, dataset=self._name(dataset), limit=limit)

    def join_path(self, dataset: DatasetName, to: DatasetName) -> JoinPath:
        """Find the shortest chain of joins between two Datasets, with its SQL."""
        return self._transport.get("/api/joins/path", JoinPath, dataset=self._name(dataset), to=self._name(to))
