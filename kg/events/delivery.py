"""Delivers events to subscribers: at least once and in order, each from a thread and a cursor of its own."""

import logging
import re
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from typing import Protocol
from urllib.parse import urlsplit

import msgspec

from kg.api.events import NewSubscriber, Subscriber, SubscriberFormat, cloud_event
from kg.events.alerts.alerter import Alerter, Subscription, remember
from kg.events.alerts.incidents import USUAL_TYPES
from kg.events.alerts.mail import mail_server, recipients
from kg.events.filters import check_filter, path_warning
from kg.events.reading import read_events
from kg.events.webhook import Webhook, new_secret
from kg.model.errors import BadInput, KgError, StoreError
from kg.model.settings import Settings
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import ReadableGraphsCache
from kg.store.state.state import State
from kg.values.secrets import MASK, mask_known, mask_secrets

FIRST_REST, LONGEST_REST = 0.5, 300.0
_AT_ONCE = 100
_IDLE = 30.0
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
        self, log: CommitLog, views: ReadableGraphsCache, state: State, settings: Callable[[], Settings]
    ) -> None:
        self._log, self._view, self._settings = log, views.view, settings
        self._registry = state.subscribers(Subscription)
        self._tokens = state.tokens
        self._stopped = threading.Event()
        self._alerter, self._address = Alerter(log, views, state.tokens, settings), ""
        self._may_alert = threading.Event()

    def listed(self) -> list[Subscriber]:
        return [msgspec.structs.replace(_listed(each), secret=None) for each in self._registry.all().values()]

    def add(self, new: NewSubscriber, triggers: Collection[str], token: str | None = None) -> Subscriber:
        form, wanted = _checked_format(new, self._settings()), new.filter
        if form != "cloudevents" and not (wanted.types or wanted.trigger):
            wanted = msgspec.structs.replace(wanted, types=USUAL_TYPES)
        check_filter(self._view(), wanted, triggers)
        cursor = self._log.last if new.after is None else new.after
        read_events(self._view(), self._log, cursor, 1, wanted)
        secret = new_secret() if form == "cloudevents" and urlsplit(new.url).scheme in _WEBHOOKS else None
        subscriber = Subscription(
            name=new.name, url=new.url, filter=wanted, cursor=cursor, format=form, secret=secret, token=token
        )
        self._start(self._registry.add(new.name, subscriber))
        return msgspec.structs.replace(_listed(subscriber), warning=path_warning(self._view(), wanted.path))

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

    def start_alerts(self, address: str) -> None:
        """Say where this process serves the pages that messages link to. Until then, messages wait for a server."""
        self._address = address
        self._may_alert.set()

    def stop(self) -> None:
        """Stop delivering. A delivery under way is not waited for, since it will be made again."""
        self._stopped.set()
        self._may_alert.set()  # wakes the threads that wait for it

    def _start(self, number: int) -> None:
        threading.Thread(target=self._run, args=(number,), name=_THREAD, daemon=True).start()

    def _run(self, number: int) -> None:
        rest = FIRST_REST
        while not self._stopped.is_set():
            try:
                if (subscriber := self._registry.get(number)) is None:
                    return
                if subscriber.format != "cloudevents" and not self._address:
                    self._may_alert.wait()
                elif self._log.wait(subscriber.cursor, _IDLE):
                    (self._deliver if subscriber.format == "cloudevents" else self._alert)(number, subscriber)
                    rest = FIRST_REST
            except Exception as error:  # noqa: BLE001 (whatever it is, it is shown and tried again)
                with suppress(StoreError):
                    failed = self._registry.update(number, partial(_fail, error))
                    rest = FIRST_REST if failed and failed.failures == 1 else min(2 * rest, LONGEST_REST)
                self._stopped.wait(rest)

    def _check_token(self, subscriber: Subscriber) -> None:
        if subscriber.token and not self._tokens.is_administrator(subscriber.token):
            raise KgError(f"the token that added it has ended; remove it, and add it with --after {subscriber.cursor}")

    def _deliver(self, number: int, subscriber: Subscription) -> None:
        page = read_events(self._view(), self._log, subscriber.cursor, _AT_ONCE, subscriber.filter)
        self._check_token(subscriber)
        if page.results:
            with closing(self._open(subscriber)) as destination:
                for event in page:
                    body = msgspec.json.encode(cloud_event(event, page.source))
                    destination.send(f"{page.source.rpartition(':')[2]}-{event.seq}", event.type, body)
                    if self._stopped.is_set() or not self._registry.update(number, partial(_advance, event.seq)):
                        return
        self._registry.update(number, partial(_advance, page.cursor))

    def _alert(self, number: int, subscriber: Subscription) -> None:
        page = self._alerter.gather(subscriber, self._stopped)
        if page is None or self._registry.get(number) is None:
            return
        self._check_token(subscriber)
        refusal = None
        for told, refused in self._alerter.send(subscriber, page, self._address):
            refusal = refused or refusal
            if self._stopped.is_set() or not self._registry.update(number, partial(remember, told)):
                return
        if page.results or not subscriber.error:
            self._registry.update(number, partial(_advance, page.cursor))
        else:  # the last refusal stays on show until another message is tried
            self._registry.update(number, lambda each: setattr(each, "cursor", page.cursor))
        if refusal:
            self._registry.update(number, partial(_fail, refusal))

    def _open(self, subscriber: Subscriber) -> Destination:
        timeout = self._settings().events.delivery_timeout
        if subscriber.secret:
            return Webhook(subscriber.url, subscriber.secret, timeout)
        from kg.events.jetstream import JetStream

        return JetStream(subscriber.url, timeout)


def _listed(stored: Subscription) -> Subscriber:
    listed = Subscriber(**{name: getattr(stored, name) for name in Subscriber.__struct_fields__})
    listed.url, listed.error = _shown(stored.url), stored.error and _masked(stored.error, stored.url)
    return listed


def _advance(cursor: int, subscriber: Subscriber) -> None:
    subscriber.cursor, subscriber.failures, subscriber.error = cursor, 0, None


def _fail(error: Exception, subscriber: Subscriber) -> None:
    cause = _masked(str(error) or type(error).__name__, subscriber.url)
    subscriber.failures += 1
    subscriber.error = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())}: {cause}"


def _checked_format(new: NewSubscriber, settings: Settings) -> SubscriberFormat:
    formats = _formats_of(new.url)
    if new.format not in (None, *formats):
        raise BadInput(f"{new.format} cannot be sent to this address", f"Its formats are: {', '.join(formats)}.")
    if "email" in formats:
        mail_server(settings)
    return new.format or formats[0]


def _formats_of(url: str) -> tuple[SubscriberFormat, ...]:
    """Check a subscriber's URL, and list the formats that it takes, the default first."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.scheme in _WEBHOOKS:
            return "cloudevents", "slack", "teams"
        if parts.hostname and parts.scheme in ("nats", "tls"):
            from kg.events.jetstream import subject_of

            subject_of(url)
            return ("cloudevents",)
        if parts.scheme == "mailto" and recipients(url):
            return ("email",)
    remedy = "Give http://, https://, nats:// or mailto:."
    raise BadInput("a subscriber needs a webhook's or a NATS server's URL, or an e-mail address", remedy)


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
