"""What producers register, and what readers find."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from kg.api.tabular import Listing

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Name = Annotated[str, Meta(pattern=r"\S")]
DeclaredDatatype = Literal["string", "boolean", "integer", "decimal", "double", "date", "dateTime", "time"]


class RegisteredColumn(Struct, forbid_unknown_fields=True):
    name: Name
    datatype: DeclaredDatatype = "string"
    nulls: Count | None = None
    distinct: Count | None = None


class Registration(Struct, forbid_unknown_fields=True, kw_only=True):
    """A file or a directory that is available. Within a Data Collection it is a Data Unit."""

    location: Name
    partitioned_by: list[Name] = []
    facets: dict[Name, str] = {}
    columns: list[RegisteredColumn] = []
    loader: Name | None = None
    format: Name | None = None
    rows: Count | None = None
    size: Count | None = None
    expires: datetime | None = None


class Registered(Struct):
    iri: str
    warnings: list[str]


class FoundColumn(Struct):
    name: str
    datatype: str | None
    nulls: int | None
    distinct: int | None


class Holding(Struct):
    """Available data, with all that it inherits."""

    iri: str
    kind: Literal["dataset", "collection", "unit"]
    catalog: str
    part_of: str | None
    partitioned_by: list[str]
    facets: dict[str, list[str]]
    columns: list[FoundColumn]
    loader: str | None
    format: str | None
    rows: int | None
    size: int | None
    expires: datetime | None


class Holdings(Listing[Holding]):
    next: str | None = None
    """Pass this as `after` for the next page."""
