"""Gathers a subscriber's pending events into messages, and sends them to a chat or by e-mail."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache

import msgspec

from kg.api.events import Events, Subscriber
from kg.events.alerts.chat import LAYOUTS
from kg.events.alerts.incidents import Incident, Notice, awaits_counts, incidents
from kg.events.alerts.mail import PartlyDelivered, send_mail
from kg.events.alerts.messages import Message, messages
from kg.events.reading import read_events
from kg.events.webhook import Webhook
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.settings import Settings
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView, ReadableGraphsCache
from kg.store.state.tokens import TokenStore

_AT_ONCE = 10_000
_REMEMBERED = 2000
_LONGEST_GATHERING = 12
"""How many times `alert_delay` a message may wait while writes go on."""


class Subscription(Subscriber, kw_only=True):
    """A subscriber as it is stored."""

    told: dict[str, Notice] = {}  # noqa: RUF012 (msgspec copies it)
    """The faults that it has been told of, and that have not ended."""


class Alerter:
    def __init__(
        self, log: CommitLog, views: ReadableGraphsCache, tokens: TokenStore, settings: Callable[[], Settings]
    ) -> None:
        self._log, self._views, self._tokens, self._settings = log, views, tokens, settings

    def gather(self, subscriber: Subscriber, stopped: threading.Event) -> Events | None:
        """Wait for the writes to pause, since one cause often takes several, and return what is pending then."""
        for left in reversed(range(_LONGEST_GATHERING)):
            last = self._log.last
            if stopped.wait(self._settings().events.alert_delay):
                break
            if self._log.last == last or not left:
                page = read_events(
                    view := self._views.view(), self._log, subscriber.cursor, _AT_ONCE, subscriber.filter
                )
                if not (left and awaits_counts(view, page)):
                    return page
        return None

    def send(
        self, subscriber: Subscription, page: Events, address: str
    ) -> Iterator[tuple[list[Incident], PartlyDelivered | None]]:
        """Send a message for each cause. After each, yield what it told of, and which recipients were refused."""
        settings, found = self._settings(), incidents(page, subscriber.told, cache(self._view_of))
        for message, told in messages(found, (settings.network.public_url or address).rstrip("/")):
            refusal = None
            try:
                if message:
                    _send(settings, subscriber, message)
            except PartlyDelivered as error:
                refusal = error
            yield told, refusal

    def _view_of(self, catalog: str | None) -> GraphView:
        """Show what a Catalog's readers see, since a message about it may go to people who can read no other."""
        if catalog is None or not self._tokens.requires_auth:
            return self._views.view()
        return self._views.view(Caller(SYSTEM_CALLER.name, reads=self._views.public_catalogs() | {catalog}))


def _send(settings: Settings, subscriber: Subscriber, message: Message) -> None:
    if subscriber.format == "email":
        send_mail(settings, subscriber.url, message)
        return
    with closing(Webhook(subscriber.url, None, settings.events.delivery_timeout)) as webhook:
        webhook.post(msgspec.json.encode(LAYOUTS[subscriber.format](message)), {"Content-Type": "application/json"})


def remember(told: list[Incident], subscriber: Subscription) -> None:
    ended = {key for incident in told for key in incident.ended}
    began = {key: notice for incident in told for key, notice in incident.began.items()}
    known = subscriber.told | {key: msgspec.structs.replace(each, text=each.gist) for key, each in began.items()}
    subscriber.told = dict([each for each in known.items() if each[0] not in ended][-_REMEMBERED:])
