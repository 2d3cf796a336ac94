"""Who is asking, and what they may do."""

import getpass
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cache

ANONYMOUS = "anonymous"


@dataclass(frozen=True)
class Caller:
    """An administrator may do anything. Anyone else has rights on the Catalogs named here."""

    name: str
    admin: bool = False
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    administers: frozenset[str] = frozenset()
    """The Catalogs for which they may issue and revoke tokens."""
    token: str | None = None
    """The id of the token that they came with."""
    publishes: bool = True
    """Whether they have agreed that this write may publish withheld values."""
    until: datetime | None = None
    """When the provider's bearer token ends, if they came with one."""

    def may_write(self, catalog: str) -> bool:
        return self.admin or catalog in self.writes

    def document(self, name: str) -> str:
        """What a pushed document's name is filed under. Administrators share their names; others have their own."""
        return name if self.admin else f"{self.name}\n{name}"


@cache
def local_user() -> str:
    """Name the account that this process runs under."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


SYSTEM_CALLER = Caller("lake-kg", admin=True)
