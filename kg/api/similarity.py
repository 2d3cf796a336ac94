"""Replies about similar Datasets."""

from msgspec import Struct

from kg.api.tabular import Listing


class Alignment(Struct, frozen=True):
    """A column of the Dataset asked about, and its counterpart in a similar one."""

    column: str
    other_column: str
    score: float


class SimilarDataset(Struct, kw_only=True):
    iri: str
    path: str | None
    score: float
    metric: str
    date: str | None
    """When the score was measured."""
    schema_score: float | None = None
    value_score: float | None = None
    duplicate: bool = False
    pushed: bool = False
    columns: list[Alignment] = []


class SimilarDatasets(Listing[SimilarDataset]):
    pass


class ClusterMember(Struct):
    iri: str
    path: str | None


class Cluster(Struct):
    """Datasets that a chain of similarities connects."""

    size: int
    columns: list[str]
    """The names that most of its members have."""
    members: list[ClusterMember]


class Clusters(Listing[Cluster]):
    total: int
