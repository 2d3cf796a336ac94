"""Asks an OpenID Connect provider who somebody is, through Authlib: by the code flow, or from a bearer token."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct

from kg.api.access import Identity
from kg.model.errors import KgError, Unauthorized, Unavailable
from kg.model.settings import SsoSettings

try:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
    from authlib.oauth2.claims import ClaimsOption, JWTClaims
    from requests import RequestException
except ImportError:
    raise KgError("single sign-on needs Authlib", "Where the server runs: pip install 'lake-kg[sso]'") from None

SECRET_VARIABLE = "KG_SSO_CLIENT_SECRET"
_TIMEOUT, _CLOCK_SKEW = 10, 30
_KEYS_KEPT = 300
"""Seconds for which the provider's keys are trusted without asking again."""
_KEYS_ASKED_EVERY = 5
"""Tokens with an unknown key cause no more requests to the provider than one in so many seconds."""


class Attempt(Struct):
    """What the browser keeps while it is at the provider."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str
    next: str


def begin(sso: SsoSettings, redirect_uri: str, onward: str) -> tuple[str, Attempt]:
    """Return the provider's address to send a browser to, and what is needed when it returns."""
    with _asking(sso):
        made = _client(sso).create_authorization_url(redirect_uri)
    return made["url"], Attempt(made["state"], made["nonce"], made["code_verifier"], redirect_uri, onward)


def finish(sso: SsoSettings, attempt: Attempt, code: str) -> Identity:
    """Exchange the code that a browser brought back, and check the ID token that it buys."""
    with _asking(sso):
        client = _client(sso)
        token = client.fetch_access_token(attempt.redirect_uri, code=code, code_verifier=attempt.code_verifier)
        client.fetch_jwk_set(force=True)
        claims = client.parse_id_token(token, attempt.nonce, _required(sso, sso.client_id), leeway=_CLOCK_SKEW)
        if claims is None:
            raise Unauthorized("the provider sent no ID token", "Allow this client the scope `openid` there.")
        is_partial = _claim(claims, sso.groups_claim) is None or _claim(claims, sso.name_claim) is None
        if is_partial and client.load_server_metadata().get("userinfo_endpoint"):
            claims.update({**client.userinfo(token={**token, "userinfo": claims}), **claims})
        return _identity(sso, claims)


def verify(sso: SsoSettings, bearer: str) -> Identity:
    """Check a JSON Web Token that the provider signed for this server."""
    if bearer.count(".") != 2:
        remedy = "Send the provider's ID token or a signed access token, or issue yourself a token at /account."
        raise Unauthorized("this is neither a token of this store nor a JSON Web Token", remedy)
    with _asking(sso):
        required = _required(sso, sso.audience or sso.client_id)
        claims = _client(sso).parse_id_token({"id_token": bearer}, None, required, JWTClaims, _CLOCK_SKEW)
        return _identity(sso, claims or {})


def _required(sso: SsoSettings, audience: str) -> dict[str, ClaimsOption]:
    present: dict[str, ClaimsOption] = {name: {"essential": True} for name in ("sub", "exp", "iat")}
    return present | {"iss": {"essential": True, "value": sso.issuer}, "aud": {"essential": True, "value": audience}}


def _identity(sso: SsoSettings, claims: Mapping[str, Any]) -> Identity:
    name, groups = _claim(claims, sso.name_claim), _claim(claims, sso.groups_claim)
    if sso.name_claim == "email" and claims.get("email_verified") in (False, "false"):
        name = None  # anyone can type another's address
    listed = groups if isinstance(groups, list) else [groups]
    return Identity(
        provider=sso.issuer,
        subject=str(claims["sub"]),
        name=name if isinstance(name, str) else None,
        groups=None if groups is None else tuple(each for each in listed if isinstance(each, str)),
        issued=datetime.fromtimestamp(claims["iat"], UTC),
        expires=datetime.fromtimestamp(claims["exp"], UTC),
    )


def _claim(claims: Any, name: str) -> Any:
    """Return a claim by its name, which may be a URL, or else by a path such as `realm_access.roles`."""
    if not isinstance(claims, Mapping):
        return None
    outer, _, inner = name.partition(".")
    return claims.get(name) if name in claims or not inner else _claim(claims.get(outer), inner)


def _client(sso: SsoSettings) -> FlaskOAuth2App:
    scope = " ".join(dict.fromkeys(("openid", *sso.scopes)))
    secret = os.environ.get(SECRET_VARIABLE, "").strip() or None
    return _client_for(sso.issuer, sso.client_id, secret, scope, period=int(time.monotonic() // _KEYS_KEPT))


@lru_cache(maxsize=1)
def _client_for(issuer: str, client_id: str, secret: str | None, scope: str, period: int) -> FlaskOAuth2App:
    """Make a client for each period, since Authlib would keep a key that the provider has withdrawn."""
    client = FlaskOAuth2App(
        FlaskIntegration("sso"),
        client_id=client_id,
        client_secret=secret,
        issuer=issuer,
        server_metadata_url=f"{issuer.removesuffix('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": scope, "code_challenge_method": "S256", "default_timeout": _TIMEOUT},
    )
    client.jwks_refresh_interval = _KEYS_ASKED_EVERY
    return client


@contextmanager
def _asking(sso: SsoSettings) -> Iterator[None]:
    try:
        yield
    except RequestException as error:
        cause = f"the provider at {sso.issuer} gave no usable answer ({type(error).__name__})"
        raise Unavailable(cause, "Try again, or check `issuer` under [sso] in kg.toml. Tokens still work.") from error
    except AuthlibBaseError as error:
        remedy = "Sign in again, or get a new token. If that fails too, an administrator should check [sso] in kg.toml."
        if error.error in ("invalid_client", "unauthorized_client"):
            remedy = f"An administrator should check `client_id` in kg.toml, and {SECRET_VARIABLE} on the server."
        raise Unauthorized(f"single sign-on failed: {str(error).rstrip(': .')[:300]}", remedy) from error
    except (ValueError, TypeError, OverflowError) as error:
        raise Unauthorized("single sign-on failed: the token is malformed", "Get a new one.") from error
