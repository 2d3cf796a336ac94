"""Anomalies in a table's data, and the history that they were found in."""

from typing import Literal

from msgspec import Struct, field

from kg.api.tabular import Day, Listing, Moment

AnomalyKind = Literal["late", "missing", "volume", "duplicate", "nulls", "values", "schema"]
AnomalyStatus = Literal["open", "acknowledged", "expected", "mended"]
AnomalyVerdict = Literal["acknowledged", "expected", "open"]
Basis = Literal["partitions", "versions", "copies"]


class Anomaly(Struct, kw_only=True):
    iri: str
    """That of its Dataset."""
    path: str | None
    date: Day
    """The partition's own, or the day on which a version was written."""
    kind: AnomalyKind
    column: str | None
    expected: str
    found: str
    status: AnomalyStatus
    score: float
    """1 is the edge of what is usual."""
    breaking: bool
    """Whether it is a change of schema that breaks readers."""
    time: str | None
    source: str | None
    """The partition or the version, unless it never came."""
    note: str | None
    id: str
    """The IRI of its measurement."""

    @property
    def title(self) -> str:
        return f"{self.kind} of {self.column} on {self.date}" if self.column else f"{self.kind} on {self.date}"

    def __str__(self) -> str:
        return f"{self.title}: expected {self.expected}, found {self.found}"


class Anomalies(Listing[Anomaly]):
    """The open ones come first, and among those the worst."""

    total: int
    notices: list[str] = field(default_factory=list)
    """What is not watched, such as a table with too little history."""


class AnomalyReview(Struct, kw_only=True, forbid_unknown_fields=True):
    """A verdict on the anomalies of a Dataset that fit every part that is given."""

    dataset: str
    verdict: AnomalyVerdict
    date: str | None = None
    kind: AnomalyKind | None = None
    column: str | None = None
    note: str | None = None


class Point(Struct, kw_only=True):
    """One figure of one arrival. It has no band while there is too little history."""

    date: Day
    time: str | None
    value: float | None
    expected: float | None = None
    low: float | None = None
    high: float | None = None


class Health(Struct, kw_only=True):
    """A table's newest arrivals, oldest first, with what was expected of each."""

    iri: str
    path: str | None
    basis: Basis
    notices: list[str]
    due: Moment | None
    """When the next data will count as missing."""
    rows: list[Point]
    arrival: list[Point]
    """Hours from the start of the data's own date or, for versions, since the one before."""
    nulls: dict[str, list[Point]]
    """The share of each column, from 0 to 1."""
    anomalies: list[Anomaly]
