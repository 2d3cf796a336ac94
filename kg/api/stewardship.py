"""Who answers for a Dataset, whether it is to be relied on, and who changed its notes."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing, Moment

Status = Literal["certified", "deprecated"]


class Owner(Struct, kw_only=True, frozen=True):
    """A person or a team."""

    iri: str
    name: str
    contact: str | None = None
    """An email address, a URL, a chat channel or other text."""

    def __str__(self) -> str:
        return f"{self.name} <{self.contact}>" if self.contact else self.name


class Successor(Struct, kw_only=True, frozen=True):
    iri: str
    name: str
    """Its path, or else its label."""


class Stewardship(Struct, kw_only=True, frozen=True):
    """The owners and status that hold for a Dataset: its own, or else those of the nearest thing around it."""

    owners: list[Owner] = []
    owners_from: str | None = None
    """The IRI of the file, folder or Project that they are inherited from."""
    status: Status | None = None
    status_from: str | None = None
    successor: Successor | None = None
    """What to use in place of deprecated data."""

    @property
    def standing(self) -> str | None:
        """The status in words, with the successor."""
        return f"{self.status}: use {self.successor.name}" if self.successor else self.status

    @property
    def remarks(self) -> list[str]:
        """The status and the owners, in a few words each."""
        owned = [f"owned by {' and '.join(owner.name for owner in self.owners)}"] if self.owners else []
        return [self.standing, *owned] if self.standing else owned


class DataReader(Struct, kw_only=True):
    """A process that reads a Dataset, or a Dataset that is made from it by no known process."""

    iri: str
    name: str
    kind: Literal["process", "operation", "dataset"]
    """An operation is a run of no known process."""
    last_read: Moment | None
    """When its last such run was. A declared process may never have run."""
    writes: list[str]
    owners: list[Owner]
    """Its own, and those of what it writes."""


class DataReaders(Listing[DataReader], kw_only=True):
    total: int
    unknown: list[str]
    """The processes that may read it although nothing says so."""
    restricted: bool
    """Whether the caller's rights confine the answer to some Catalogs."""


class NoteChange(Struct, kw_only=True):
    time: Moment
    user: str
    column: str | None
    note: str
    """Such as `description`, `owners` or `facet:priority`."""
    action: Literal["added", "changed", "removed"]
    inherited_from: str | None = None
    """The IRI of the folder or file that was changed, if the Dataset has the note from there."""


class NoteChanges(Listing[NoteChange]):
    """Newest first."""


class Edited(Struct, kw_only=True):
    iri: str
    name: str
    column: str | None
    notes: list[str]
    """The names of those that differ afterwards."""


class Edits(Listing[Edited], kw_only=True):
    """What a write to many Datasets changed, or in a dry run would. `commit` is `None` if nothing was written."""

    unchanged: int
    commit: int | None
    warnings: list[str]
