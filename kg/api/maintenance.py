"""What pruning and moving are asked to do and what they did, and what a check of the store found."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from kg.api.tabular import Listing
from kg.model.errors import Violation

ExportFormat = Literal["nquads", "dcat", "dcat-ap", "croissant", "schema-org"]
Prunable = Literal["runs", "versions", "events", "searches"]


class Pruning(Struct, kw_only=True, forbid_unknown_fields=True):
    older_than: Annotated[float, Meta(ge=0, le=3e9)] | None = None
    """In seconds. Without it nothing is forgotten, and only what was withdrawn is erased."""
    only: tuple[Prunable, ...] = ()
    dry_run: bool = False


class Pruned(Struct, kw_only=True):
    runs: int = 0
    versions: int = 0
    events: int = 0


class NewMove(Struct, kw_only=True, forbid_unknown_fields=True):
    old: str
    """An absolute path or a URL, as is `new`."""
    new: str
    overwrite: bool = False
    """Whether to forget the versions that were crawled only at the new place."""
    dry_run: bool = False


class Moved(Struct, kw_only=True):
    old: str
    new: str
    datasets: int
    merged: int = 0
    """How many files and feeds were known at both places."""
    directories: dict[str, str] = {}
    """The Catalog of each directory that is added."""
    warnings: list[str] = []
    dry_run: bool = False


class NewModel(Struct, kw_only=True, forbid_unknown_fields=True):
    folder: str
    """An absolute path on the server's machine."""
    name: str | None = None


class Embedding(Struct, kw_only=True):
    """The store's model for search by meaning, if it has one."""

    model: str | None = None
    folder: str | None = None
    waiting: int = 0
    """How many vectors are yet to be made."""
    fault: str | None = None
    """Why the model cannot be used."""


class CheckReport(Listing[Violation]):
    """The violations that a check found. `faults` and `warnings` count all; `results` may hold only the first."""

    faults: int
    warnings: int
