"""Lineage graphs, and the answers that follow from them."""

from typing import Literal

from msgspec import Struct, field

from kg.api.blocks import Displayed
from kg.api.stewardship import Stewardship
from kg.api.tabular import Listing, Moment, Tabular

Direction = Literal["up", "down", "both"]
LineageFormat = Literal["prov-json", "prov-n", "prov-xml", "ttl", "dot"]
NodeKind = Literal["dataset", "source", "object", "entity", "operation", "column"]
EdgeKind = Literal["upstream", "used", "generated", "derived", "revised", "informed", "member"]
FAILED = ("failed", "aborted")
"""The statuses of a run that did not succeed."""
NODES = 200
"""How many nodes a graph has at most, unless the caller asks for more."""


class LineageNode(Struct, kw_only=True):
    iri: str
    id: str
    kind: NodeKind
    label: str
    depth: int = 0
    """Hops from the root: negative upstream, positive downstream."""
    path: str | None = None
    dataset: str | None = None
    """The Dataset of an Object or a column."""
    column: str | None = None
    """A column's own name."""
    version: str | None = None
    status: str | None = None
    """A run's own; for data, that of the last run that wrote it, or `deleted`."""
    time: Moment | None = None
    quality: float | None = None
    trust: float | None = None
    stewardship: Stewardship = Stewardship()
    """Of a Dataset, or of the one that a version or a column belongs to."""
    more: bool = False
    """Whether it has neighbours, further from the root, that the depth or the limit left out."""


class LineageEdge(Struct, kw_only=True):
    """A flow of data from `source` to `target`."""

    source: str
    target: str
    kind: EdgeKind
    process: str | None = None
    process_label: str | None = None
    operation: str | None = None
    """Between Datasets or columns: a recent run that made the link."""
    status: str | None = None


class UnknownLineage(Struct, kw_only=True):
    """A process, or a run that has none, whose links could not all be worked out."""

    iri: str
    label: str
    causes: list[str]


class Lineage(Displayed, Struct, Tabular, kw_only=True):
    root: str
    direction: Direction
    nodes: list[LineageNode]
    edges: list[LineageEdge]
    truncated: bool
    """Whether the limit left out something within the depth that was asked for."""
    unknown: list[UnknownLineage] = field(default_factory=list)
    """The processes in it that may have more links than are recorded."""

    def _records(self) -> tuple[type, list[LineageNode]]:
        return LineageNode, self.nodes


class QualityPoint(Struct, kw_only=True):
    object: LineageNode
    process: str | None
    previous: float | None
    """The quality of the nearest earlier version that has one."""
    inputs: float | None
    """The lowest quality among the nearest rated Objects that it was made from."""
    dropped: bool


class QualityReport(Struct, kw_only=True):
    pipeline: list[QualityPoint]
    """The Object and those behind it, furthest first."""
    history: list[QualityPoint]
    """The Dataset's versions, oldest first."""
    truncated: bool


class Party(Struct, kw_only=True):
    iri: str
    kind: Literal["source", "agent"]
    label: str
    trust: float | None


class TrustReport(Listing[Party], kw_only=True):
    """The Sources and Agents behind a version: least trusted first, and the unrated last."""

    weakest: Party | None
    truncated: bool
    unknown: list[UnknownLineage]
    """The processes behind it that may read more than is recorded."""
    restricted: bool
    """Whether the caller's rights confine the answer to some Catalogs."""
    hidden: bool = False
    """Whether something behind it is made from data that the caller may not read."""


class Rerun(Struct, kw_only=True):
    operation: str
    label: str
    process: str | None
    reasons: list[str]


class Reruns(Listing[Rerun]):
    pass


class Affected(Struct, kw_only=True):
    iri: str
    label: str
    path: str | None
    columns: list[str]
    certain: bool
    """False where it is made from something affected and no lineage says how, so that `columns` may lack some."""
    owners: list[str]


class Impact(Listing[Affected], kw_only=True):
    owners: list[str]
    truncated: bool
    unknown: list[UnknownLineage]
    """The processes that may read it although nothing says so."""
    readers: list[str]
    """The names of the processes that read it and write nothing that is recorded, such as a test or an export."""
    restricted: bool
    """Whether the caller's rights confine the answer to some Catalogs."""
    unknown_filters: list[str]
    """For a column, the Datasets that it may filter, join or group, since their lineage tells of no such use at all."""


class CanonicalDataset(Struct, kw_only=True):
    iri: str
    label: str
    path: str | None
    dependents: int
    owners: list[str]


class CanonicalDatasets(Listing[CanonicalDataset]):
    pass


class OperationReport(Struct, kw_only=True):
    iri: str
    label: str
    identifier: str | None
    process: str | None
    parent: str | None
    status: str | None
    started: Moment | None
    ended: Moment | None
    error: str | None
    command: str | None = None
    exit_status: int | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory_bytes: int | None = None
    unknown: list[str] = []
    """Why some of its inputs, outputs or links may be missing."""
    agents: list[str]
    inputs: list[LineageNode]
    outputs: list[LineageNode]
    parameters: dict[str, str]
    measures: dict[str, str] = {}
    """Its own, such as accuracy, and those of the versions that it wrote."""
    resources: dict[str, str]
    environment: dict[str, str]
    facets: dict[str, str]


class OperationReports(Listing[OperationReport]):
    total: int
