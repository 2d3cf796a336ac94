"""Issues, checks and revokes access tokens. Only their hashes are stored."""

import hashlib
import re
import secrets
import threading
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict, replace

from kg.api.access import Grant, Issued, Token
from kg.model.caller import ANONYMOUS, Caller
from kg.model.errors import BadInput, Conflict, Forbidden, NotFound, Unauthorized
from kg.store.state.database import Database

_NAME = re.compile(r"\w[\w.@+ -]{0,99}")


class TokenStore:
    """A revoked token stays on record, so a store that ever had one never falls open."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        rows = database.select("SELECT hash, token FROM access_tokens ORDER BY rowid")
        self._tokens = {digest: msgspec.json.decode(token, type=Token) for digest, token in rows}

    @property
    def requires_auth(self) -> bool:
        return bool(self._tokens)

    def authenticate(self, secret: str) -> Caller:
        token = self._tokens.get(_digest(secret))
        if token is None or (token := _as_of_now(token)).status != "active":
            cause = f"the token is {token.status if token else 'not known to this store'}"
            raise Unauthorized(cause, "Ask an administrator for a new one: `kg token create`.")
        writes = frozenset((*token.write, *token.administer))
        return Caller(token.name, token.admin, token.catalogs, writes, frozenset(token.administer))

    def issue(self, issuer: Caller, grant: Grant, catalogs: frozenset[str]) -> Issued:
        """`catalogs` are those that exist."""
        if not _governs(issuer, grant):
            raise Forbidden(f"{issuer.name} may not grant these rights", "Ask an administrator of the store.")
        _check(grant, catalogs)
        secret, now = f"kg_{secrets.token_urlsafe(32)}", datetime.now(UTC).replace(microsecond=0)
        token = Token(**asdict(grant), id=secrets.token_hex(6), created=now, created_by=issuer.name)
        with self._lock:
            # Writes are attributed by name, so a Catalog's administrator may not borrow somebody else's.
            if any(held.name == grant.name and not _governs(issuer, held) for held in self._tokens.values()):
                raise Conflict(f"the name {grant.name!r} is taken", "Choose another.")
            self._keep({_digest(secret): token})
        return Issued(token.id, secret)

    def listed(self, caller: Caller) -> list[Token]:
        return [_as_of_now(token) for token in self._tokens.values() if _governs(caller, token)]

    def revoke(self, caller: Caller, name: str) -> list[Token]:
        """Revoke one token by its id, or all of a holder's."""
        with self._lock:
            revoked = {
                digest: replace(token, status="revoked")
                for digest, token in self._tokens.items()
                if name in (token.id, token.name) and _governs(caller, token)
            }
            if not revoked:
                raise NotFound(f"no token has the name or id {name!r}", "`kg token list` shows them.")
            self._keep(revoked)
        return list(revoked.values())

    def _keep(self, tokens: dict[str, Token]) -> None:
        upsert = "INSERT INTO access_tokens VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET token = excluded.token"
        self._database.execute_many(upsert, [(digest, msgspec.json.encode(token)) for digest, token in tokens.items()])
        self._tokens = self._tokens | tokens  # a new dict, since readers take no lock


def _digest(secret: str) -> str:
    """256 random bits cannot be guessed, so a slow hash would protect nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _as_of_now(token: Token) -> Token:
    lapsed = token.status == "active" and token.expires is not None and token.expires <= datetime.now(UTC)
    return replace(token, status="expired") if lapsed else token


def _governs(caller: Caller, grant: Grant) -> bool:
    return caller.admin or (bool(caller.administers) and not grant.admin and grant.catalogs <= caller.administers)


def _check(grant: Grant, catalogs: frozenset[str]) -> None:
    if not _NAME.fullmatch(grant.name) or grant.name in (ANONYMOUS, "lake-kg"):
        remedy = "Use up to 100 letters, digits, spaces and . @ + - _, other than `anonymous` and `lake-kg`."
        raise BadInput(f"{grant.name!r} cannot name the holder of a token", remedy)
    if not (grant.admin or grant.catalogs):
        raise BadInput("the token would have no rights", "Give --read CATALOG, --write CATALOG or --admin.")
    if unknown := sorted(grant.catalogs - catalogs):
        remedy = f"Make it with `kg catalog create`, or name one of: {', '.join(sorted(catalogs))}."
        raise NotFound(f"there is no Catalog {unknown[0]!r}", remedy)
    if grant.expires is not None and (grant.expires.tzinfo is None or grant.expires <= datetime.now(UTC)):
        raise BadInput(f"a token cannot expire at {grant.expires}", "Give a time in the future, with its zone.")
