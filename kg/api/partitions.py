"""A feed's partitions, each with its own record."""

from msgspec import Struct

from kg.api.tabular import Day, Listing, Moment


class PartitionColumn(Struct):
    name: str
    datatype: str | None
    """`None` where the partition has no value to tell by."""
    nulls: int | None
    minimum: str | None
    maximum: str | None
    mean: float | None
    categories: list[str] | None
    """All its values, where it is text with only a few."""


class PartitionRecord(Struct, kw_only=True):
    iri: str
    name: str
    date: Day | None
    time: str | None
    arrived: Moment | None
    """When its newest file was written."""
    rows: int | None
    size: int | None
    read_error: str | None
    columns: list[PartitionColumn]
    changes: list[str]
    """How its columns differ from those of the partition before it, where the two are dated."""


class Partitions(Listing[PartitionRecord]):
    total: int
