"""Tokens, as they are asked for and listed."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing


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
    status: Literal["active", "expired", "revoked"] = "active"


class Issued(Struct):
    id: str
    token: str


class Tokens(Listing[Token]):
    pass
