"""Datasets that have a value in common."""

from msgspec import Struct

from kg.api.tabular import Listing


class GroupMember(Struct):
    iri: str
    path: str | None


class Grouping(Struct, kw_only=True):
    value: str
    equivalents: list[str]
    """The other tags and terms that were merged into it."""
    size: int
    members: list[GroupMember]
    """The first few, by IRI."""


class Groupings(Listing[Grouping], kw_only=True):
    """Largest first."""

    by: str
    total: int
    ungrouped: int
    """How many Datasets have no value."""
