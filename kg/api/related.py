"""Datasets that are related to one: those that are similar, and those that join it."""

from typing import Literal

from msgspec import Struct, field

from kg.api.blocks import Displayed
from kg.api.profile import GroupMember
from kg.api.tabular import Listing, Moment, Tabular

Cardinality = Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many", "unknown"]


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
    date: Moment | None
    """When the score was measured."""
    schema_score: float | None = None
    value_score: float | None = None
    duplicate: bool = False
    pushed: bool = False
    columns: list[Alignment] = []


class SimilarDatasets(Listing[SimilarDataset]):
    pass


class Cluster(Struct):
    """Datasets that a chain of similarities connects."""

    size: int
    columns: list[str]
    """The names that most of its members have."""
    members: list[GroupMember]


class Clusters(Listing[Cluster]):
    total: int


class Join(Struct, kw_only=True):
    """`column` of the Dataset that was asked about joins `other_column` of the Dataset at `iri`."""

    column: str
    iri: str
    path: str | None
    other_column: str
    score: float
    foreign_key: bool
    """Whether `column` is judged to reference `other_column`."""
    referenced: bool = False
    """Whether `other_column` is judged to reference `column`."""
    containment: float | None = None
    """The share of the contained column's values that the other holds; `None` if the join was stated, not measured."""
    reason: str = ""


class CompositeKey(Struct, kw_only=True):
    """`columns` of the Dataset that was asked about together join `other_columns` of the Dataset at `iri`, in order."""

    columns: list[str]
    iri: str
    path: str | None
    other_columns: list[str]
    score: float
    foreign_key: bool
    """Whether `columns` reference `other_columns`, which name one row. If not, the reverse holds."""
    link: str
    """The IRI of the key, by which it is explained or rejected."""
    reason: str = ""


class Joins(Listing[Join]):
    composite_keys: list[CompositeKey] = field(default_factory=list)


class PathStep(Join, kw_only=True):
    """One join of a path. Where its key has several columns, `column` and `other_column` list them with commas."""

    columns: list[str]
    other_columns: list[str]
    cardinality: Cardinality
    kept: float | None = None
    """With `fan_out` and `rows`, the estimate for the path up to and including this step."""
    kept_is_upper_bound: bool = False
    fan_out: float | None = None
    rows: int | None = None


class JoinChain(Struct, kw_only=True):
    """A chain of joins. Each step starts at the Dataset that the step before it reached. Its figures are estimates."""

    steps: list[PathStep]
    start_rows: int | None = None
    rows_kept: int | None = None
    """How many of the first table's `start_rows` are in the result."""
    kept: float | None = None
    """The same as a share."""
    other_kept: float | None = None
    """The share of the last table's rows that are in the result."""
    kept_is_upper_bound: bool = False
    """Whether far fewer may be kept, because a key of several columns was compared only column by column."""
    other_kept_is_upper_bound: bool = False
    fan_out: float | None = None
    """The rows of the result for each row kept, on average."""
    rows: int | None = None
    no_estimate: str | None = None
    """Why there are no figures, if there are none."""
    sql: str | None = None
    no_sql: str | None = None
    """Why no SQL is offered, if none is."""


class JoinPath(Displayed, JoinChain, Tabular, kw_only=True):
    """The best chain of joins from the Dataset at `iri` to another."""

    iri: str
    path: str | None
    alternatives: list[JoinChain] = []
    """The next best, in order."""

    def _records(self) -> tuple[type, list[PathStep]]:
        return PathStep, self.steps
