"""Who did what with the catalog."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing

Action = Literal["sign-in", "create", "change", "view", "search"]


class Interaction(Struct, kw_only=True):
    time: str
    user: str
    action: Action
    iri: str | None = None
    path: str | None = None
    text: str | None = None
    """The words of a search."""


class Interactions(Listing[Interaction]):
    """What one user did, newest first."""


class UsedDataset(Struct, kw_only=True):
    iri: str
    path: str | None
    views: int
    changes: int
    """Its creation is one."""
    users: int
    last_used: str


class UsedDatasets(Listing[UsedDataset]):
    pass
