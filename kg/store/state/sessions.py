"""Keeps the sessions of signed-in browsers. Each stands for a token or a person, and has no right of its own."""

import secrets
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import msgspec

from kg.api.access import Session
from kg.model.caller import Caller
from kg.model.errors import NotFound, Unauthorized
from kg.model.settings import Settings
from kg.store.state.database import Database
from kg.store.state.tokens import TokenStore, digest_of

_MOST_OF_ONE_TOKEN = 100


class SessionStore:
    def __init__(self, database: Database, tokens: TokenStore, settings: Callable[[], Settings]) -> None:
        self._database, self._tokens, self._settings = database, tokens, settings
        self._lock = threading.Lock()
        rows = database.select("SELECT hash, session FROM sessions ORDER BY rowid")
        self._sessions = {digest: msgspec.json.decode(session, type=Session) for digest, session in rows}

    def start(self, name: str, token_id: str) -> str:
        """Start a session, and return the secret for its cookie. Only a hash of that is stored."""
        secret, now = secrets.token_urlsafe(32), datetime.now(UTC)
        expires = now + timedelta(hours=self._settings().sessions.hours)
        session = Session(id=secrets.token_hex(6), name=name, token=token_id, started=now, expires=expires)
        with self._lock:
            same = [digest for digest, each in self._sessions.items() if each.token == token_id]
            lapsed = [digest for digest, each in self._sessions.items() if each.expires <= now]
            self._delete({*lapsed, *same[: 1 - _MOST_OF_ONE_TOKEN]})
            self._database.execute(
                "INSERT INTO sessions VALUES (?, ?)", digest_of(secret), msgspec.json.encode(session)
            )
            self._sessions = self._sessions | {digest_of(secret): session}
        return secret

    def find(self, secret: str) -> Session | None:
        return self._sessions.get(digest_of(secret))

    def authenticate(self, secret: str) -> Caller:
        session = self.find(secret)
        if session is None or session.expires <= datetime.now(UTC):
            raise Unauthorized("your session has ended", "Sign in again.")
        return self._tokens.holder(session.token)

    def listed(self, caller: Caller) -> list[Session]:
        """List the live sessions of the tokens and people that a caller may list."""
        live, now = {each.id for each in self._tokens.listed(caller) if each.status == "active"}, datetime.now(UTC)
        return [each for each in self._sessions.values() if each.token in live and each.expires > now]

    def end(self, caller: Caller, name: str) -> list[Session]:
        """End one session by its id, or all of a user's."""
        ended = [each for each in self.listed(caller) if name in (each.id, each.name)]
        if not ended:
            raise NotFound(f"no session has the name or id {name!r}", "`kg session list` shows them.")
        with self._lock:
            self._delete({digest for digest, each in self._sessions.items() if each in ended})
        return ended

    def sign_out(self, secret: str) -> None:
        with self._lock:
            self._delete({digest_of(secret)} & self._sessions.keys())

    def _delete(self, digests: set[str]) -> None:
        if digests:
            self._database.execute_many("DELETE FROM sessions WHERE hash = ?", [(each,) for each in digests])
            # A new dict, since readers take no lock.
            self._sessions = {digest: each for digest, each in self._sessions.items() if digest not in digests}
