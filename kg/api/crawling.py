"""What a crawler and the store send each other, and what a crawl reports when it ends."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from kg.api.blocks import Displayed
from kg.api.tabular import Day
from kg.model.domains import Domain, PersonalOverride
from kg.model.parts import ConventionEvidence, Conventions, PartRecord
from kg.model.reading import Reading
from kg.model.settings import Settings
from kg.rdf.moves import Move

GROUP_PARTS = 32
GROUP_BYTES = 4 << 20
"""A feed's parts are read in groups of up to this number and size. When one changes, its group is read again."""


class KnownFeed(Struct):
    """What the store remembers of how a feed was recognised and read."""

    folder: str
    signature: str
    """Empty where only the graph knows the feed, as after a restore."""
    conventions: Conventions = Conventions()
    patterns: tuple[str, ...] = ()
    reason: str = ""


class Verdict(Struct, frozen=True):
    """What the content of some files showed, where their names would make them a feed."""

    kind: Literal["feed", "copies", "apart", "doubtful"]
    """Partitions are `doubtful` if what repeats would do so in copies and in daily totals alike."""
    reason: str
    evidence: str = ""
    """Opaque. It stands for the files that were read; when others would be read, the verdict is reached anew."""
    is_lasting: bool = False
    """Whether it holds for files to come as well."""


class KnownFiles(Struct):
    """What the store knows under a root, before a crawl. Locations are normalised IRIs."""

    base: str
    """The outermost crawled root that holds this one. `kg:path` is relative to it."""
    settings: Settings
    datasets: dict[str, str]
    """The fingerprint of each current file and partitioned folder at or under the root, or that holds the root."""
    parts: dict[str, str]
    """The fingerprint of each part file whose reading the store holds."""
    feeds: dict[str, KnownFeed] = {}
    """By location, the feeds whose folder is at, under or above the root."""
    domains: list[Domain] = []
    overrides: dict[str, list[PersonalOverride]] = {}
    """By the location of a file or partitioned folder."""
    unreadable: dict[str, str] = {}
    """The cause for each of `datasets` that could not be read."""
    bases: list[str] = []
    """The roots that were the outermost when they were first crawled, so that a `kg:path` has started from each."""
    mounts: list[str] = []
    """The folders that crawls have found to be mount points."""
    boundaries: list[str] = []
    """The locations at which another Catalog begins. No feed reaches across one."""
    verdicts: dict[str, Verdict] = {}
    """The runs of files at or under the root that make no feed, by their folder, a space and their signature."""
    moves: list[Move] = []
    directories: dict[str, str] = {}
    """The Catalog of each directory that has one."""


class Placement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a Dataset sits in the lake, by the rules of `kg.toml`."""

    path: str
    area: str | None = None
    projects: tuple[str, ...] = ()
    object_type: str | None = None
    inference_off: tuple[str, ...] = ()
    arrives_as: str | None = None
    """`copies` or `increments`, if a rule says which dated files are."""
    sensitivity: float | None = None


class PartGroup(Struct):
    """Some parts of a feed, which were read together. Their report has one reading of them all."""

    feed: str
    parts: list[PartRecord]
    conventions: Conventions = Conventions()
    """Those by which they were read."""
    evidence: ConventionEvidence = field(default_factory=ConventionEvidence)


class FileReport(Struct, kw_only=True):
    """One file as it was read."""

    location: str
    fingerprint: str
    """Opaque. While it stays the same the file is not read again, so it covers the options and placement too."""
    size: int
    modified: datetime
    checksum: str | None
    """`sha256:` and hexadecimal digits, or `None` if the bytes were not read."""
    reading: Reading
    snapshot: str | None = None
    """What the storage or the table format calls this state."""
    whole: str | None = None
    """Of a table on a database server: the location of its database."""
    members: list[str] | None = None
    """Of a database on a server: the locations of its tables, which are reported on their own."""
    group: PartGroup | None = None


class FileDataset(Struct):
    """A file that is a Dataset of its own."""

    placement: Placement
    file: FileReport
    statistics: bool = True
    values: bool = True


class Partition(Struct):
    """The part files of one Data Unit. Parts that belong to none are given the location of their feed."""

    location: str
    keys: list[tuple[str, str | None]]
    """The `key=value` folders from the feed down, decoded. `None` is Hive's null partition."""
    parts: list[str]
    date: str | None = None
    """The day that its names give, in ISO form. A month is given as `2024-03`."""
    time: str | None = None
    """The time of that day, as `HH:MM:SS`, if its names give one."""


class FeedLayout(Struct, frozen=True):
    """How a feed's files were recognised."""

    name: str
    folder: str
    """The location of the innermost folder that holds all its files, now and to come."""
    signature: str = ""
    """Opaque. It tells the feeds of one folder apart, so that each keeps its IRI."""
    patterns: tuple[str, ...] = ()
    """Globs, relative to the folder, that match all its files and no others."""
    reason: str = ""
    """Why the files are taken for one table, for people."""
    uncounted: str | None = None
    """Why the rows of its files do not add up to the table's, if they do not."""
    doubt: str | None = None
    """Why its partitions may be full copies, if they may."""


class FeedDataset(Struct):
    """A table that comes in many files, which were sent as groups in this batch or an earlier one."""

    layout: FeedLayout
    placement: Placement
    location: str
    fingerprint: str
    partitions: list[Partition]
    statistics: bool = True
    values: bool = True
    overrides: list[PersonalOverride] = []
    """For the partition keys, which are in no part file, so that the store screens them itself."""
    folded: list[str] = []
    """The Datasets whose files are now among its parts. They are not among those that are gone."""
    is_final: bool = False
    """Whether to take the parts as they were read, though other conventions now seem to hold."""


class CrawlBatch(Struct, kw_only=True):
    """One commit of a crawl."""

    root: str
    files: list[FileDataset] = []
    groups: list[FileReport] = []
    feeds: list[FeedDataset] = []
    gone: list[str] = []
    """Locations of Datasets that no longer exist."""
    mounts: dict[str, bool] = {}
    """The folders to remember as mount points, and those to forget."""
    verdicts: dict[str, Verdict | None] = {}
    """The verdicts to remember, and those to forget."""


class Reread(Struct):
    parts: list[str]
    conventions: Conventions


class BatchOutcome(Struct):
    """How many files and folders of a batch met each fate."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    folded: int = 0
    """The Datasets that became parts of a feed."""
    refused: dict[str, str] = {}
    """The cause, by location, for each file or feed whose commit failed."""
    unsettled: dict[str, Reread] = {}
    """By location, the feeds that were not committed, since some of their parts must be read again first."""
    ambiguous: dict[str, list[str]] = {}
    """By location, what all the parts of a feed together leave open."""


class Fault(Struct, frozen=True):
    """A problem with one file, which is named by its `kg:path`."""

    path: str
    cause: str


class CrawlSummary(Displayed, Struct):
    """The result of crawling one root. The first four counts are of Datasets, and a partitioned folder is one."""

    root: str
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    folded: int = 0
    """The Datasets that became parts of a feed."""
    files_read: int = 0
    bytes_read: int = 0
    seconds: float = 0.0
    unreadable: list[Fault] = []
    ambiguous: list[Fault] = []
    warnings: list[str] = []
    refused: list[Fault] = []
    """The files whose commit failed, so that the catalog lacks them or holds an older state."""


class PlannedGroup(Struct):
    """Some files whose names belong together, and what a crawl would make of them."""

    kind: Literal["feed", "copies", "apart"]
    """One Dataset; a series of full copies; or unrelated Datasets."""
    path: str
    files: int
    patterns: list[str]
    """Globs for the files, which start where `path` does."""
    reason: str
    iri: str | None = None
    partitions: int = 0
    keys: list[str] = []
    first_date: Day | None = None
    last_date: Day | None = None
    folded: int = 0
    """The Datasets of the catalog that the feed would take in."""


class CrawlPreview(Struct):
    """How a crawl would group the files under a root."""

    root: str
    groups: list[PlannedGroup] = []
    single: int = 0
    """The Datasets that are in no feed, copies included."""
    deleted: int = 0
    warnings: list[str] = []
