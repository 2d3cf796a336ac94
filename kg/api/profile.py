"""The profile of a Dataset or of a group, and its versions and their differences."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from kg.api.blocks import Displayed
from kg.api.personal import Personal
from kg.api.stewardship import Stewardship
from kg.api.tabular import Listing, Moment
from kg.model.preview import Preview
from kg.model.reading import GraphSummary


class Notes(Struct, kw_only=True):
    """What has been said of a Dataset or a column."""

    description: str | None = None
    keywords: list[str] = []
    facets: list[tuple[str, str]] = []
    terms: list[str] = []
    implied_terms: list[str] = []
    """The superclasses, superproperties and equivalents of `terms`. Their origins are under `terms:` too."""
    origins: dict[str, str] = {}
    """`extracted`, `pushed` or `inferred`, by field; for a value in a list by `FIELD:VALUE`, or `facets:KEY`."""


class ColumnProfile(Notes, kw_only=True):
    iri: str
    name: str
    datatype: str | None
    unit: str | None = None
    dimensions: str | None = None
    domain: str | None
    domain_confidence: float | None
    """`None` where someone stated the Domain."""
    nulls: int | None
    distinct: int | None
    minimum: str | None
    maximum: str | None
    frequent: list[tuple[str, int]]
    histogram: list[int]
    """Counts in bins of equal width from the minimum to the maximum, for numbers and dates."""
    mean: float | None = None
    deviation: float | None = None
    """The standard deviation of a sample, with n − 1."""
    quartiles: list[float] = []
    """The first, the median and the third."""
    quartiles_estimated: bool = False
    personal: Personal | None = None


class Representation(Struct, kw_only=True):
    iri: str
    name: str
    made_from: str
    """The IRI of its version, at depth 1, or of another Representation."""
    depth: int
    transformation: str | None
    script: str | None
    on_demand: bool
    location: str | None
    format: str | None
    size: int | None
    origin: str


class NewRepresentation(Struct, kw_only=True, forbid_unknown_fields=True):
    """A Representation to record. One without a location is computed on demand."""

    dataset: str
    name: str
    transformation: str
    made_from: str | None = None
    """The name of another Representation of the current version."""
    script: str | None = None
    location: str | None = None
    format: str | None = None
    size: Annotated[int, Meta(ge=0)] | None = None


class Version(Struct, kw_only=True):
    iri: str
    number: str | None
    modified: Moment | None
    size: int | None
    rows: int | None
    checksum: str | None
    changes: list[str]
    """How its schema differs from that of the version before."""
    representations: list[Representation]
    """Its tree, each after what it is made from."""
    status: str | None = None
    """That of the run that wrote it. A failed or aborted one left only an attempt."""


class Neighbour(Struct, kw_only=True):
    """The far end of a link. Its name is its path, if it has one."""

    iri: str
    name: str
    origin: str
    score: float | None = None
    evidence: str | None = None


class JoinedColumn(Neighbour, kw_only=True):
    column: str
    other_column: str
    foreign_key: bool
    """Whether `column` references `other_column`."""
    referenced: bool


class LastRun(Struct, kw_only=True):
    iri: str
    name: str
    status: str | None
    started: Moment | None
    ended: Moment | None
    error: str | None
    parameters: dict[str, str] = {}
    measures: dict[str, str] = {}
    """Its own, such as accuracy, and those of the version that it wrote."""


class TestResult(Struct, kw_only=True):
    name: str
    outcome: str
    """`passed`, `failed`, `error` where it could not be evaluated, or `skipped`."""
    kind: str | None
    column: str | None
    severity: str | None
    expected: str | None
    actual: str | None
    message: str | None
    time: Moment | None
    run: str | None

    @property
    def fails(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def finding(self) -> str:
        figures = (f"{word} {value}" for word, value in (("found", self.actual), ("expected", self.expected)) if value)
        return "; ".join(filter(None, (", ".join(figures), self.message)))


class Tests(Struct, kw_only=True):
    """The results of the newest version that has any."""

    version: str
    current: bool
    """False where a later version has been written and not yet tested."""
    counts: dict[str, int]
    """How many tests had each outcome."""
    results: list[TestResult]
    """Those that did not pass come first."""

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in self.counts.items())
        return counts if self.current else f"{counts}, on an earlier version; this one is not tested"


class Part(Struct, kw_only=True):
    """A table in a file, a member of an archive, or a partition."""

    iri: str
    name: str
    rows: int | None


class DatasetProfile(Displayed, Notes, kw_only=True):
    """The facts of the current version or, for a deleted Dataset, of its last."""

    iri: str
    name: str
    title: str | None
    path: str | None
    deleted: str | None
    newest_copy: str | None = None
    """Of an older full copy: the IRI of the one that stands for it."""
    older_copies: int = 0
    catalog: str | None
    area: str | None
    projects: list[str]
    owners: list[str]
    """The names of those in `stewardship`."""
    stewardship: Stewardship = Stewardship()
    licenses: list[str] = []
    creators: list[str] = []
    object_type: str | None
    part_of: str | None
    describes: list[str]
    described_by: list[str]
    version_count: int | None
    representation_count: int | None
    total_size: int | None
    profiled: str | None
    """The IRI of the version that the following facts are of."""
    stale: bool
    """Whether runs have written a later version, which no crawl has read yet."""
    format: str | None
    compression: str | None
    category: str | None
    storage: str | None
    structure: str | None
    size: int | None
    rows: int | None
    modified: Moment | None
    checksum: str | None
    wrapper: str | None
    crs: str | None = None
    bounding_box: str | None = None
    """A WKT polygon."""
    read_error: str | None
    assumptions: list[str]
    ambiguities: list[str]
    preview: Preview | None
    excerpt: str | None
    """A pushed preview that is no table."""
    words: list[tuple[str, int]]
    """A document's bag of words."""
    graph: GraphSummary | None = None
    """What an RDF file holds."""
    columns: list[ColumnProfile]
    shapes: int
    """How many distinct document shapes are recorded."""
    parts: list[Part]
    versions: list[Version]
    """Newest first."""
    similar: list[Neighbour]
    duplicates: list[Neighbour]
    joins: list[JoinedColumn]
    upstream: list[Neighbour]
    downstream: list[Neighbour]
    last_run: LastRun | None
    quality: float | None = None
    tests: Tests | None = None
    more: list[str]
    """The names of the lists that were cut short."""


class Trait(Struct):
    name: str
    share: float
    """Of the group's Datasets that have it."""
    elsewhere: float
    """The share of the other Datasets that have it."""


class GroupMember(Struct):
    iri: str
    path: str | None


class GroupProfile(Displayed, Struct, kw_only=True):
    """A summary of a group of Datasets. Size, rows, times and formats are of their current versions."""

    by: str
    value: str
    datasets: int
    size: int
    rows: int
    oldest: Moment | None
    newest: Moment | None
    formats: list[tuple[str, int]]
    attributes: list[Trait]
    domains: list[Trait]
    tags: list[Trait]
    sampled: bool
    """Whether the shares are estimates."""
    members: list[GroupMember]
    """The first few, by IRI."""


class Grouping(Struct, kw_only=True):
    value: str
    equivalents: list[str]
    """The other tags and terms that were merged into it."""
    size: int
    members: list[GroupMember]
    """The first few, by IRI."""


class Groupings(Listing[Grouping], kw_only=True):
    """The groups of Datasets that share a value, largest first."""

    by: str
    total: int
    ungrouped: int
    """How many Datasets have no value."""


class SchemaChange(Struct, frozen=True):
    kind: Literal["added", "removed", "renamed", "retyped", "reordered", "reformatted"]
    column: str | None
    before: str | None = None
    after: str | None = None
    breaking: bool = False
    table: str | None = None
    """The table that a database or a workbook has gained or lost."""

    def __str__(self) -> str:
        if self.table:
            return f"{self.kind} table {self.table}"
        detail = f" from {self.before} to {self.after}" if self.before else f" ({self.after})" if self.after else ""
        return f"{self.kind}{' ' + self.column if self.column and self.kind != 'renamed' else ''}{detail}"


class VersionEntry(Struct, kw_only=True):
    """One version of a Dataset, which is an Object in the graph."""

    iri: str
    dataset: str
    path: str | None
    semantic_version: str | None
    previous: str | None
    stable: bool
    modified: Moment | None
    rows: int | None
    size: int | None
    status: str | None = None
    """That of the run that wrote it. A failed or aborted one left only an attempt."""


class Versions(Listing[VersionEntry]):
    pass


class Diff(Struct, kw_only=True):
    old: VersionEntry
    new: VersionEntry
    changes: list[SchemaChange]
    breaking: bool
    same_bytes: bool


class StableMark(Struct, kw_only=True):
    version: str
    stable: bool = True
