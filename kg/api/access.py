"""Tokens and sessions, as they are asked for and listed, and who did what with the catalog."""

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

    @property
    def writable(self) -> frozenset[str]:
        return frozenset((*self.write, *self.administer))

    @property
    def has_rights(self) -> bool:
        return self.admin or bool(self.catalogs)


class Token(Grant, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """A token as it is listed: everything but its secret."""

    id: str
    created: datetime
    created_by: str
    issuer: str | None = None
    """The id of the token that issued it, and with which it ends."""
    status: Literal["active", "expired", "revoked"] = "active"
    provider: str | None = None
    """This and the rest are set for a person who uses single sign-on, whose rights come from their groups."""
    subject: str | None = None
    groups: tuple[str, ...] = ()
    vouched: datetime | None = None
    """When the provider last named their groups."""
    not_before: datetime | None = None
    """When they were last revoked. The provider's tokens from before that do not count."""


class Identity(Struct, frozen=True, kw_only=True):
    """What one of the provider's tokens says of a person. `groups` is None if it is silent on them."""

    provider: str
    subject: str
    name: str | None
    groups: tuple[str, ...] | None
    issued: datetime
    expires: datetime


class Session(Struct, frozen=True, kw_only=True):
    """A signed-in browser."""

    id: str
    name: str
    token: str
    """The id of the token or person whose rights it has, and with which it ends."""
    started: datetime
    expires: datetime


class Sessions(Listing[Session]):
    pass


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
