"""An OpenID Connect provider on loopback: `oidc-provider-mock`, which also checks PKCE and can be told to misbehave."""

import threading
import time
from contextlib import contextmanager
from operator import attrgetter
from unittest.mock import patch

import flask
import httpx
import oidc_provider_mock
from authlib.oauth2 import OAuth2Request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server


def new_key(name):
    return RSAKey.generate_key(2048, {"kid": name})


class Provider:
    """`claims` are laid over those of each ID token, where None removes one. `forged` signs in place of `key`."""

    def __init__(self):
        self.key, self.claims, self.forged, self.challenges, self.key_requests = new_key("first"), {}, None, set(), 0
        self.app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        self.app.before_request(self._check_pkce)
        self.app.after_request(self._sign)

    def register(self, callback):
        made = httpx.post(f"{self.url}/oauth2/clients", json={"redirect_uris": [callback]}, trust_env=False).json()
        self.client_id, self.secret = made["client_id"], made["client_secret"]

    def add_user(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims, trust_env=False).raise_for_status()

    def bearer(self, subject, key=None, **claims):
        """The mock's own access tokens are opaque, so this signs one as most providers do."""
        now = int(time.time())
        usual = {"iss": self.url, "aud": self.client_id, "sub": subject, "iat": now, "exp": now + 300}
        return self._signed(usual | claims, key or self.key)

    def _signed(self, claims, key):
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "RS256", "kid": key.kid}, given, key)

    def _check_pkce(self):
        asked = flask.request
        if asked.path == "/oauth2/authorize" and asked.args.get("code_challenge_method") == "S256":
            self.challenges.add(asked.args["code_challenge"])
        if asked.path == "/jwks":
            self.key_requests += 1
            return {"keys": [self.key.as_dict(private=False)]}
        verifier = asked.form.get("code_verifier", "")
        if asked.path == "/oauth2/token" and create_s256_code_challenge(verifier) not in self.challenges:
            return {"error": "invalid_grant"}, 400
        return None

    def _sign(self, reply):
        if reply.is_json and "id_token" in reply.json:
            claims = flask.json.loads(jws.extract_compact(reply.json["id_token"].encode()).payload)
            token = self._signed(claims | self.claims, self.forged or self.key)
            reply.set_data(flask.json.dumps(reply.json | {"id_token": token}))
        return reply


@contextmanager
def _fitted_to_authlib(provider):
    """Version 0.3.4 of the mock uses server hooks that Authlib 1.10 has dropped. The client's side is untouched."""
    moved = {name: property(attrgetter(f"payload.{name}")) for name in ("redirect_uri", "data")}
    with (
        patch.multiple(OAuth2Request, create=True, **moved),
        patch.multiple(
            oidc_provider_mock._app.OpenIDCode,
            get_client_claims=lambda *_: {"iss": provider.url},
            resolve_client_private_key=lambda *_: provider.key,
        ),
    ):
        yield


@contextmanager
def running_provider():
    provider = Provider()
    server = make_server("127.0.0.1", 0, provider.app, threaded=True)
    provider.url = f"http://localhost:{server.server_port}"  # another site than 127.0.0.1, as cookies see it
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        with _fitted_to_authlib(provider):
            yield provider
    finally:
        server.shutdown()
        server.server_close()
