"""What `kg show` says of a Dataset."""

from msgspec import Struct


class Notes(Struct, kw_only=True):
    """What has been said of a Dataset or a column."""

    description: str | None = None
    keywords: list[str] = []
    facets: list[tuple[str, str]] = []
    terms: list[str] = []


class ColumnProfile(Notes, kw_only=True):
    iri: str
    name: str
    datatype: str | None
    domain: str | None
    domain_confidence: float | None
    """`None` where someone stated the Domain."""
    nulls: int | None
    distinct: int | None
    minimum: str | None
    maximum: str | None
    frequent: list[tuple[str, int]]


class Version(Struct, kw_only=True):
    iri: str
    modified: str | None
    size: int | None
    rows: int | None
    checksum: str | None


class Part(Struct, kw_only=True):
    """A table in a file, or a partition."""

    iri: str
    name: str
    rows: int | None


class DatasetProfile(Notes, kw_only=True):
    """The facts of the current version or, for a deleted Dataset, of its last."""

    iri: str
    name: str
    path: str | None
    deleted: str | None
    catalog: str | None
    area: str | None
    projects: list[str]
    object_type: str | None
    part_of: str | None
    describes: list[str]
    described_by: list[str]
    format: str | None
    compression: str | None
    category: str | None
    storage: str | None
    structure: str | None
    size: int | None
    rows: int | None
    modified: str | None
    checksum: str | None
    wrapper: str | None
    read_error: str | None
    assumptions: list[str]
    ambiguities: list[str]
    columns: list[ColumnProfile]
    shapes: int
    """How many distinct document shapes are recorded."""
    parts: list[Part]
    versions: list[Version]
    """Newest first."""
