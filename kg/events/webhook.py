"""Delivers by HTTP, signed as the Standard Webhooks specification says."""

import base64
import hmac
import secrets
import time

from kg.model.errors import KgError
from kg.model.hosts import is_loopback

_SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook:
    """Signs what it posts if it has a secret. A chat service's webhook has none but its URL."""

    def __init__(self, url: str, secret: str | None, timeout: float) -> None:
        import httpx

        self._url, self._key = url, base64.b64decode((secret or "").removeprefix(_SECRET_PREFIX))
        far = not is_loopback(httpx.URL(url).host)
        self._client = httpx.Client(timeout=timeout, follow_redirects=False, trust_env=far)

    def send(self, identifier: str, kind: str, body: bytes) -> None:
        now = str(int(time.time()))
        signature = hmac.digest(self._key, f"{identifier}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/cloudevents+json",
            "webhook-id": identifier,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        self.post(body, headers)

    def post(self, body: bytes, headers: dict[str, str]) -> None:
        with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
            if not reply.is_success:
                note = "; redirects are not followed" if reply.is_redirect else ""
                raise KgError(f"the receiver answered {reply.status_code}{note}")
            # Reading a short reply to its end keeps the connection; a long one is not worth it.
            if int(reply.headers.get("Content-Length", 1 << 20)) < 1 << 16:
                reply.read()

    def close(self) -> None:
        self._client.close()
