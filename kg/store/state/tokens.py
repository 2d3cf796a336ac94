"""Issues, checks and revokes access tokens. Only their hashes are stored.

A person who uses single sign-on is on record as a token with no secret. So their sessions, and the tokens and
subscribers that they make, depend on that record as they would on any token.
"""

import dataclasses
import hashlib
import re
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict, replace

from kg.api.access import Grant, Identity, Issued, Token
from kg.model.caller import ANONYMOUS, SYSTEM_CALLER, Caller
from kg.model.errors import BadInput, Conflict, Forbidden, NotFound, Unauthorized
from kg.model.settings import EVERYONE, Settings
from kg.store.state.database import Database
from kg.store.state.grants import caller_of, governs, group_grants, includes, narrowed, with_group_rights
from kg.values.closure import closure

SECRET_PREFIX = "kg_"
_NAME = re.compile(r"\w[\w.@+ -]{0,99}")
_RESERVED = (ANONYMOUS, SYSTEM_CALLER.name)
_MOST_OWN = 100
_ASK = "Ask an administrator for a new one. `kg token create` makes it."


class TokenStore:
    """A revoked token stays on record, so a store that ever had one never falls open."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._database, self._settings = database, settings
        self._lock = threading.Lock()
        rows = database.select("SELECT hash, token FROM access_tokens ORDER BY rowid")
        self._hold({digest: msgspec.json.decode(token, type=Token) for digest, token in rows})

    @property
    def requires_auth(self) -> bool:
        """Tell whether the store is guarded. Settings that cannot be read may ask for single sign-on, so they guard."""
        try:
            return bool(self._tokens) or self._settings().sso is not None
        except BadInput:
            return True

    def authenticate(self, secret: str) -> Caller:
        token = self._tokens.get(digest_of(secret))
        if token is None:
            raise Unauthorized("the token is not known to this store", _ASK)
        return self.holder(token.id)

    def holder(self, token_id: str) -> Caller:
        """Return the caller that a token stands for, with the rights that it has now."""
        token = self._as_of_now(self._by_id[token_id])
        if token.status != "active":
            if token.subject:
                raise Unauthorized(f"the access of {token.name} is {token.status}", "Sign in again.")
            raise Unauthorized(f"the token is {token.status}", _ASK)
        return caller_of(token)

    def sign_on(self, identity: Identity) -> Caller:
        """Record what the provider says of a person who is signing in, and return them."""
        return self._admitted(self._record(identity), identity)

    def accept_bearer(self, identity: Identity) -> Caller:
        """Return the holder of one of the provider's tokens. It gives no group that a later one has taken away."""
        person = self._people.get((identity.provider, identity.subject))
        if person and person.not_before and identity.issued <= person.not_before:
            raise Unauthorized(f"the access of {person.name} was revoked after this token was made", "Get a new one.")
        is_news = person and identity.groups is not None and identity.issued > (person.vouched or person.created)
        if person is None or person.status == "revoked" or is_news:
            person = self._record(identity)
        shared = tuple(group for group in person.groups if group in (identity.groups or ()))
        return dataclasses.replace(self._admitted(replace(person, groups=shared), identity), until=identity.expires)

    def issue(self, issuer: Caller, grant: Grant, catalogs: frozenset[str]) -> Issued:
        """Issue a token that ends no later than its issuer's. `catalogs` are those that exist."""
        secret, now = SECRET_PREFIX + secrets.token_urlsafe(32), datetime.now(UTC).replace(microsecond=0)
        token = Token(**asdict(grant), id=secrets.token_hex(6), created=now, created_by=issuer.name)
        with self._lock:
            own = self.token_of(issuer)
            if own and grant.name == own.name:
                self._check_own(issuer, own, grant)
            else:
                self._check_for_another(issuer, grant)
            _check(grant, catalogs)
            if own and own.expires and grant.expires and grant.expires > own.expires:
                ends = f"the {'access' if own.subject else 'token'} of {own.name} ends at {own.expires.isoformat()}"
                remedy = "Give no expiry, so that both end together, or an earlier one."
                raise Forbidden(f"{ends}, and cannot issue one that outlives it", remedy)
            self._keep({digest_of(secret): _issued_by(own, token)})
        return Issued(token.id, secret)

    def listed(self, caller: Caller) -> list[Token]:
        """List the tokens that a caller administers, their own, and those that stem from their own."""
        own = self._family([caller.token]) if caller.token else set()
        return [self._as_of_now(each) for each in self._tokens.values() if each.id in own or governs(caller, each)]

    def readers(self) -> list[Grant]:
        """List whoever has rights now: the holders of tokens, and the groups of single sign-on."""
        held = [each for each in self.listed(SYSTEM_CALLER) if each.status == "active" and not each.subject]
        groups = [
            replace(each, name="everyone who signs in" if each.name == EVERYONE else f"the group {each.name}")
            for each in group_grants(self._settings().sso)
        ]
        return [*held, *groups]

    def is_administrator(self, token_id: str) -> bool:
        token = self._by_id.get(token_id)
        return token is not None and (token := self._as_of_now(token)).status == "active" and token.admin

    def token_of(self, caller: Caller) -> Token | None:
        """Return the token that a caller came with, which may have ended since it was checked."""
        if caller.token is None:
            return None
        token = self._as_of_now(self._by_id[caller.token])
        if token.status != "active":
            raise Unauthorized("the token has ended", _ASK)
        # One of the provider's tokens may carry fewer groups than its person has, and ends sooner.
        rights = tuple(caller.reads), tuple(caller.writes), tuple(caller.administers)
        limit = replace(token, read=rights[0], write=rights[1], administer=rights[2], admin=caller.admin)
        return narrowed(token, replace(limit, expires=caller.until))

    def ending(self, caller: Caller, name: str, keep_issued: bool = False) -> set[str]:
        """Return the ids of the tokens that `revoke` would end."""
        named = [each.id for each in self.listed(caller) if name in (each.id, each.name)]
        if not named:
            raise NotFound(f"no token has the name or id {name!r}", "`kg token list` shows them.")
        return set(named) if keep_issued else self._family(named)

    def revoke(self, caller: Caller, name: str, keep_issued: bool = False) -> list[Token]:
        """Revoke one token by its id, or all of a holder's, with those that stem from them.

        With `keep_issued`, those count as issued by the caller instead.
        """
        with self._lock:
            ended, family = self.ending(caller, name, keep_issued), self.ending(caller, name)
            if keep_issued and caller.token in family:
                cause = f"your own token would end with that of {name!r}, so it cannot take over what that issued"
                raise Forbidden(cause, "Ask another administrator, or run the command on the store's folder.")
            own, changed = self.token_of(caller), {}
            for digest, token in self._tokens.items():
                if token.id in ended and token.status != "revoked" and token.subject:
                    changed[digest] = replace(token, status="revoked", not_before=datetime.now(UTC))
                elif token.id in ended:
                    changed[digest] = replace(token, status="revoked")
                elif token.id in family:
                    changed[digest] = _issued_by(own, self._as_of_now(token), directly=token.issuer in ended)
            self._keep(changed)
        return [token for token in changed.values() if token.id in ended]

    def _check_own(self, issuer: Caller, own: Token, grant: Grant) -> None:
        if not includes(own, grant):
            raise Forbidden(f"{issuer.name} may not grant these rights", "Ask only for rights that you have.")
        if sum(each.name == own.name for each in self.readers()) >= _MOST_OWN and not issuer.admin:
            raise Conflict(f"{own.name} has {_MOST_OWN} live tokens", "Revoke one first.")

    def _check_for_another(self, issuer: Caller, grant: Grant) -> None:
        if not governs(issuer, grant):
            remedy = f"Ask an administrator of the store, or issue a token to yourself, as {issuer.name}."
            raise Forbidden(f"{issuer.name} may not grant these rights", remedy)
        if not _NAME.fullmatch(grant.name) or grant.name in _RESERVED:
            remedy = "Use up to 100 letters, digits, spaces and . @ + - _, other than `anonymous` and `lake-kg`."
            raise BadInput(f"{grant.name!r} cannot name the holder of a token", remedy)
        # Writes are attributed by name, so a Catalog's administrator may not borrow somebody else's.
        if any(held.name == grant.name and not governs(issuer, held) for held in self._tokens.values()):
            raise Conflict(f"the name {grant.name!r} is taken", "Choose another.")

    def _record(self, identity: Identity) -> Token:
        """Bring a person's record up to date. Somebody who never had a right is not recorded."""
        with self._lock:
            known = self._people.get((identity.provider, identity.subject))
            renewed = known if known and known.status != "revoked" else None
            person = Token(
                name=self._name_for(identity),
                id=renewed.id if renewed else secrets.token_hex(6),
                created=renewed.created if renewed else datetime.now(UTC).replace(microsecond=0),
                created_by="single sign-on",
                provider=identity.provider,
                subject=identity.subject,
                groups=identity.groups or (),
                vouched=identity.issued,
                not_before=known.not_before if known else None,
            )
            if renewed or with_group_rights(person, self._settings().sso).has_rights:
                self._keep({f"person {person.id}": person})  # no secret has such a digest
        return person

    def _name_for(self, identity: Identity) -> str:
        """Choose a name that no other person has, since writes and pushed documents go by name."""
        own = identity.provider, identity.subject
        taken = {each.name for key, each in self._people.items() if key != own and each.status != "revoked"}
        names = (each for each in (identity.name, identity.subject) if each and each.isprintable() and len(each) < 256)
        free = (each for each in names if each not in taken and each not in _RESERVED)
        return next(free, f"person {digest_of(' '.join(own))[:12]}")

    def _admitted(self, person: Token, identity: Identity) -> Caller:
        person = _lapsed(with_group_rights(person, self._settings().sso))
        if not person.has_rights:
            groups = ", ".join((identity.groups or ())[:20]) or "none"
            cause = f"no group of {person.name} has a right here. The provider named these groups: {groups}"
            raise Forbidden(cause, "Ask an administrator to add one of yours under [sso.groups] in kg.toml.")
        if person.status != "active":
            raise Unauthorized(f"the provider's word on {person.name} is too old", "Get a new token from it.")
        return caller_of(person)

    def _as_of_now(self, token: Token) -> Token:
        """Apply the clock and, to a person and the tokens that stem from them, what their groups may do now."""
        root = token
        while root.issuer:
            root = self._by_id[root.issuer]
        if root.subject and token.status == "active":
            person = with_group_rights(root, self._settings().sso)
            token = person if root is token else narrowed(token, person)
        return _lapsed(token)

    def _family(self, ids: list[str]) -> set[str]:
        issued = defaultdict(list)
        for token in self._tokens.values():
            if token.issuer and _lapsed(token).status == "active":
                issued[token.issuer].append(token.id)
        return set(closure(ids, issued.__getitem__))

    def _keep(self, tokens: dict[str, Token]) -> None:
        upsert = "INSERT INTO access_tokens VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET token = excluded.token"
        self._database.execute_many(upsert, [(digest, msgspec.json.encode(token)) for digest, token in tokens.items()])
        self._hold(self._tokens | tokens)

    def _hold(self, tokens: dict[str, Token]) -> None:
        # New dicts, and this one first, since readers take no lock.
        self._by_id = {each.id: each for each in tokens.values()}
        self._people = {(each.provider, each.subject): each for each in tokens.values() if each.subject}
        self._tokens: dict[str, Token] = tokens


def digest_of(secret: str) -> str:
    """Hash a secret. 256 random bits cannot be guessed, so a slow hash would protect nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _lapsed(token: Token) -> Token:
    lapsed = token.status == "active" and token.expires is not None and token.expires <= datetime.now(UTC)
    return replace(token, status="expired") if lapsed else token


def _issued_by(issuer: Token | None, token: Token, directly: bool = True) -> Token:
    """Tie a token to an issuer, so that it expires no later."""
    expires = min(filter(None, (token.expires, issuer.expires if issuer else None)), default=None)
    return replace(token, expires=expires, issuer=(issuer.id if issuer else None) if directly else token.issuer)


def _check(grant: Grant, catalogs: frozenset[str]) -> None:
    if not grant.has_rights:
        raise BadInput("the token would have no rights", "Let it read, write or administer a Catalog, or the store.")
    if unknown := sorted(grant.catalogs - catalogs):
        remedy = f"Name one of: {', '.join(sorted(catalogs))}; or make it with `kg catalog create`."
        raise NotFound(f"there is no Catalog {unknown[0]!r}", remedy)
    if grant.expires is not None and (grant.expires.tzinfo is None or grant.expires <= datetime.now(UTC)):
        raise BadInput(f"a token cannot expire at {grant.expires}", "Give a time in the future, with its zone.")
