"""Issuing and revoking tokens."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec

from kg.api.access import Grant, Issued, Tokens
from kg.client.connection import Connection
from kg.client.link import Request, decode


class Granting(Connection):
    def create_token(
        self,
        name: str,
        *,
        read: str | Iterable[str] = (),
        write: str | Iterable[str] = (),
        administer: str | Iterable[str] = (),
        admin: bool = False,
        expires: datetime | timedelta | None = None,
    ) -> str:
        """A new token for a user or service account. From the first one on, the server asks for tokens."""
        if isinstance(expires, timedelta):
            expires = datetime.now(UTC) + expires
        read, write, administer = (
            (each,) if isinstance(each, str) else tuple(each) for each in (read, write, administer)
        )
        until = expires and expires.astimezone(UTC)
        grant = Grant(name=name, read=read, write=write, administer=administer, admin=admin, expires=until)
        content, headers = msgspec.json.encode(grant), {"Content-Type": "application/json"}
        request = Request("POST", "/api/tokens", content=content, headers=headers, writes=True, repeatable=False)
        return decode(self._link.send(request), Issued).token

    def tokens(self) -> Tokens:
        """The tokens that the caller administers, without their secrets."""
        return self._link.get("/api/tokens", Tokens)

    def revoke_token(self, name: str) -> Tokens:
        """Revoke one token by its id, or all of a holder's by name."""
        return decode(self._link.send(Request("DELETE", "/api/tokens", {"name": name})), Tokens)
