"""Delivers events to subscribers: at least once and in order, each from a thread and a cursor of its own."""

import base64
import hmac
import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from typing import Protocol
from urllib.parse import urlsplit

import msgspec

from kg.api.events import NewSubscriber, Subscriber, cloud_event
from kg.events.reading import read_events
from kg.model.errors import BadInput, KgError, StoreError
from kg.model.settings import Settings
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView
from kg.store.state.state import State
from kg.values.secrets import MASK, mask_known, mask_secrets

FIRST_REST, LONGEST_REST = 0.5, 300.0
_AT_ONCE = 100
_IDLE = 30.0
_SECRET_PREFIX = "whsec_"
_WEBHOOKS = ("http", "https")
_SHORTEST_SECRET = 8
_THREAD = "kg-delivery"

# httpx logs the whole URL of each request.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != _THREAD)


class Destination(Protocol):
    def send(self, identifier: str, kind: str, body: bytes) -> None: ...
    def close(self) -> None: ...


class Deliveries:
    def __init__(
        self, log: CommitLog, view: Callable[[], GraphView], state: State, settings: Callable[[], Settings]
    ) -> None:
        self._log, self._view, self._settings = log, view, settings
        self._registry = state.subscribers(Subscriber)
        self._tokens = state.tokens
        self._stopped = threading.Event()

    def listed(self) -> list[Subscriber]:
        return [
            msgspec.structs.replace(
                each, url=_shown(each.url), error=each.error and _masked(each.error, each.url), secret=None
            )
            for each in self._registry.all().values()
        ]

    def add(self, new: NewSubscriber, token: str | None = None) -> Subscriber:
        secret = _checked_secret(new.url)
        cursor = self._log.last if new.after is None else new.after
        read_events(self._view(), self._log, cursor, 1, new.filter)
        subscriber = Subscriber(
            name=new.name, url=new.url, filter=new.filter, cursor=cursor, secret=secret, token=token
        )
        self._start(self._registry.add(new.name, subscriber))
        return msgspec.structs.replace(subscriber, url=_shown(new.url))

    def remove(self, name: str) -> None:
        self._registry.remove(self._registry.number_of(name))

    def hand_over(self, ended: Collection[str], token: str | None) -> None:
        """Let the subscribers that some tokens added last as long as another."""
        for number, subscriber in self._registry.all().items():
            if subscriber.token in ended:
                self._registry.update(number, lambda each: setattr(each, "token", token))

    def start(self) -> None:
        for number in self._registry.all():
            self._start(number)

    def stop(self) -> None:
        """Stop delivering. A delivery under way is not waited for, since it will be made again."""
        self._stopped.set()

    def _start(self, number: int) -> None:
        threading.Thread(target=self._run, args=(number,), name=_THREAD, daemon=True).start()

    def _run(self, number: int) -> None:
        rest = FIRST_REST
        while not self._stopped.is_set():
            try:
                if (subscriber := self._registry.get(number)) is None:
                    return
                if self._log.wait(subscriber.cursor, _IDLE):
                    self._deliver(number, subscriber)
                    rest = FIRST_REST
            except Exception as error:  # noqa: BLE001 (whatever it is, it is shown and tried again)
                with suppress(StoreError):
                    failed = self._registry.update(number, partial(_fail, error))
                    rest = FIRST_REST if failed and failed.failures == 1 else min(2 * rest, LONGEST_REST)
                self._stopped.wait(rest)

    def _deliver(self, number: int, subscriber: Subscriber) -> None:
        page = read_events(self._view(), self._log, subscriber.cursor, _AT_ONCE, subscriber.filter)
        if subscriber.token and not self._tokens.is_administrator(subscriber.token):
            raise KgError(f"the token that added it has ended; remove it, and add it with --after {subscriber.cursor}")
        if page.results:
            with closing(self._open(subscriber)) as destination:
                for event in page:
                    body = msgspec.json.encode(cloud_event(event, page.source))
                    destination.send(f"{page.source.rpartition(':')[2]}-{event.seq}", event.type, body)
                    if self._stopped.is_set() or not self._registry.update(number, partial(_advance, event.seq)):
                        return
        self._registry.update(number, partial(_advance, page.cursor))

    def _open(self, subscriber: Subscriber) -> Destination:
        timeout = self._settings().events.delivery_timeout
        if subscriber.secret:
            return Webhook(subscriber.url, subscriber.secret, timeout)
        from kg.events.jetstream import JetStream

        return JetStream(subscriber.url, timeout)


def _advance(cursor: int, subscriber: Subscriber) -> None:
    subscriber.cursor, subscriber.failures, subscriber.error = cursor, 0, None


def _fail(error: Exception, subscriber: Subscriber) -> None:
    cause = _masked(str(error) or type(error).__name__, subscriber.url)
    subscriber.failures += 1
    subscriber.error = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())}: {cause}"


def _checked_secret(url: str) -> str | None:
    """Check a subscriber's URL, and return a new signing key if it is a webhook's."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.scheme in _WEBHOOKS:
            return new_secret()
        if parts.hostname and parts.scheme in ("nats", "tls"):
            from kg.events.jetstream import subject_of

            subject_of(url)
            return None
    raise BadInput("a subscriber needs a webhook's or a NATS server's URL", "Give http://, https:// or nats://.")


def _shown(url: str) -> str:
    """Strip a URL of the parts that may hold a credential. For many webhooks, the path is one."""
    parts = urlsplit(url)
    path = f"/{MASK}" if parts.scheme in _WEBHOOKS and parts.path.strip("/") else parts.path
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query="", fragment="").geturl()


def _masked(error: str, url: str) -> str:
    """Mask a subscriber's URL in an error, where a library or the receiver may have quoted all or part of it."""
    parts = urlsplit(url)
    error = mask_secrets(error.replace(url, _shown(url)))
    hidden = f"{parts.path}?{parts.query}" if parts.scheme in _WEBHOOKS else parts.query
    return mask_known(error, (word for word in re.split("[/?&=]", hidden) if len(word) >= _SHORTEST_SECRET))


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook:
    """Delivers by HTTP, signed as the Standard Webhooks specification says."""

    def __init__(self, url: str, secret: str, timeout: float) -> None:
        import httpx

        self._url, self._key = url, base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
        far = httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1")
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
        with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
            if not reply.is_success:
                note = "; redirects are not followed" if reply.is_redirect else ""
                raise KgError(f"the receiver answered {reply.status_code}{note}")
            # Reading a short reply to its end keeps the connection; a long one is not worth it.
            if int(reply.headers.get("Content-Length", 1 << 20)) < 1 << 16:
                reply.read()

    def close(self) -> None:
        self._client.close()
