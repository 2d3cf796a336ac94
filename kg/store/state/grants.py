"""Compares and combines rights: those of tokens, and those that single sign-on gives to groups."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import asdict, replace

from kg.api.access import Grant, Token
from kg.model.caller import Caller
from kg.model.settings import EVERYONE, SsoSettings


def group_grants(sso: SsoSettings | None) -> list[Grant]:
    return [Grant(name=name, **asdict(rights)) for name, rights in sso.groups.items()] if sso else []


def with_group_rights(person: Token, sso: SsoSettings | None) -> Token:
    """Give a person what the settings now grant to their groups, until the provider's word on those is too old."""
    vouched = person.vouched or person.created
    if sso is None or sso.issuer != person.provider:
        return replace(person, expires=vouched)
    held = [each for each in group_grants(sso) if each.name == EVERYONE or each.name in person.groups]
    return replace(
        person,
        read=_ordered(name for each in held for name in each.read),
        write=_ordered(name for each in held for name in each.write),
        administer=_ordered(name for each in held for name in each.administer),
        admin=any(each.admin for each in held),
        expires=vouched + timedelta(days=sso.token_days),
    )


def narrowed(token: Token, limit: Token) -> Token:
    """Cut a token down to the rights and the life of another."""
    token = replace(token, expires=min(filter(None, (token.expires, limit.expires)), default=None))
    if limit.admin:
        return token
    if token.admin:
        return replace(token, admin=False, read=limit.read, write=limit.write, administer=limit.administer)
    administer = set(token.administer) & set(limit.administer)
    write = token.writable & limit.writable
    read = token.catalogs & limit.catalogs
    return replace(
        token, read=_ordered(read - write), write=_ordered(write - administer), administer=_ordered(administer)
    )


def includes(own: Grant, grant: Grant) -> bool:
    """Tell whether one grant has every right of another."""
    return own.admin or (
        not grant.admin
        and grant.catalogs <= own.catalogs
        and grant.writable <= own.writable
        and set(grant.administer) <= set(own.administer)
    )


def governs(caller: Caller, grant: Grant) -> bool:
    """Tell whether a caller may issue and revoke such a token for anybody."""
    if isinstance(grant, Token) and grant.subject:
        return caller.admin
    return caller.admin or (bool(caller.administers) and not grant.admin and grant.catalogs <= caller.administers)


def caller_of(token: Token) -> Caller:
    return Caller(token.name, token.admin, token.catalogs, token.writable, frozenset(token.administer), token.id)


def _ordered(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
