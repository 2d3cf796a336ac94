"""Similar Datasets, and their clusters. What answers them needs numpy, so it is loaded on first use."""

from typing import Annotated

from msgspec import Meta

from kg.api.related import Clusters, SimilarDatasets
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset

routes = Routes()

Limit = Annotated[int, Meta(ge=1, le=1_000_000)]


@routes.add("GET", "/api/similar", "read")
def similar(call: Call, dataset: str, limit: Limit = 10) -> SimilarDatasets:
    """List the Datasets most like one, best first, with the columns that align."""
    from kg.explore.similar import similar_datasets

    return similar_datasets(call.view, call.services.indexes, find_dataset(call.view, dataset), limit)


@routes.add("GET", "/api/clusters", "read")
def clusters(call: Call, threshold: Annotated[float, Meta(ge=0.2, le=1)] = 0.4, limit: Limit = 100) -> Clusters:
    """List clusters of similar Datasets, the largest first."""
    from kg.explore.similar_clusters import find_clusters

    return find_clusters(call.view, call.services.indexes, threshold, limit)
