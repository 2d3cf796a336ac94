"""What the catalog says about versions."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing


class SchemaChange(Struct, frozen=True):
    kind: Literal["added", "removed", "renamed", "retyped", "reordered", "reformatted"]
    column: str | None
    before: str | None = None
    after: str | None = None
    breaking: bool = False

    def __str__(self) -> str:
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
    modified: str | None
    rows: int | None
    size: int | None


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
