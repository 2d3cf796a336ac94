"""The JSON of the REST API: nodes, relationships, and the three regions of metadata."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from kg.api.registry import DeclaredDatatype
from kg.model.settings import Count, Name


class Strict(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Refuses unknown fields, since ignoring a misspelt one would drop what it says."""


class TermValue(Strict, kw_only=True):
    """An IRI, or a literal with a language or a datatype."""

    iri: str | None = None
    value: str | None = None
    language: str | None = None
    datatype: str | None = None


Scalar = str | bool | int | float | TermValue
Properties = dict[Name, Scalar | list[Scalar]]


class NewNode(Strict, kw_only=True):
    iri: Name | None = None
    type: Name | list[Name] = []
    name: str | None = None
    properties: Properties = {}


class NewRelationship(Strict, kw_only=True):
    source: Name
    type: Name
    target: Name
    properties: Properties = {}


class Created(Struct):
    id: str
    iri: str
    warnings: list[str] = []


class Relationship(Struct):
    id: str
    source: str
    type: str
    target: str
    properties: Properties


class Node(Struct):
    id: str
    iri: str
    type: list[str]
    name: str | None
    properties: Properties
    relationships: list[Relationship]
    """Those that start here."""


class Nodes(Struct):
    results: list[Node]
    total: int


class Transaction(Struct):
    id: str
    expires: datetime


class NewObject(Strict, kw_only=True):
    """One state of the data at a location."""

    location: Name
    name: Name | None = None
    format: Name | None = None
    size: Count | None = None
    checksum: Name | None = None
    rows: Count | None = None
    modified: Annotated[datetime, Meta(tz=True)] | None = None
    area: Name | None = None
    projects: list[Name] = []
    object_type: Name | None = None
    properties: Properties = {}


class CreatedObject(Created, kw_only=True):
    dataset: str
    """The id of its Dataset."""


class NewAttribute(Strict, kw_only=True):
    name: Name
    datatype: DeclaredDatatype = "string"
    properties: Properties = {}


class NewSchema(Strict, kw_only=True):
    """The attributes of a Dataset's current Object, in order."""

    dataset: Name
    attributes: Annotated[list[NewAttribute], Meta(min_length=1)]


class NewOperation(Strict, kw_only=True):
    """One run. An input or output that names a Dataset stands for its current Object. An output may be new."""

    iri: Name | None = None
    name: Name | None = None
    operation_type: Name | None = None
    agent: Name | None = None
    inputs: list[Name] = []
    outputs: list[Name] = []
    started: Annotated[datetime, Meta(tz=True)] | None = None
    ended: Annotated[datetime, Meta(tz=True)] | None = None
    status: Literal["running", "completed", "failed", "aborted"] = "completed"
    properties: Properties = {}
