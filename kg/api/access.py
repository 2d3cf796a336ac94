"""Tokens, as they are asked for and listed, and who did what with the catalog."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing, Moment

Action = Literal["sign-in", "create", "change", "view", "search"]


class Grant(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The rights of a token. To administer a Catalog includes writing, and writing includes reading."""

    name: str
    """The user or service account."""
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    administer: tuple[str, ...] = ()
    admin: bool = False
    """Every right on the whole store."""
    expires: datetime | None = None

    @property
    def catalogs(self) -> frozenset[str]:
        return frozenset((*self.read, *self.write, *self.administer))


class Token(Grant, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """A token as it is listed: everything but its secret."""

    id: str
    created: datetime
    created_by: str
    issuer: str | None = None
    """The id of the token that issued it, and with which it ends."""
    status: Literal["active", "expired", "revoked"] = "active"


class Issued(Struct):
    id: str
    token: str


class Tokens(Listing[Token]):
    pass


class Interaction(Struct, kw_only=True):
    time: Moment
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
    last_used: Moment


class UsedDatasets(Listing[UsedDataset]):
    pass
