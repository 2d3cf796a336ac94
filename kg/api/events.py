"""Events as they are read, and the triggers and subscribers that follow them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from kg.api.tabular import Listing, Moment, Table

TRIGGER_FIRED = "trigger.fired"
EVENT_TYPES = (
    *("dataset.created", "dataset.updated", "dataset.deleted", "dataset.folded", "data.available", "data.withdrawn"),
    *("schema.changed", "anomaly.opened", "anomaly.closed", "contract.broken", "contract.mended", "quality.dropped"),
    *("operation.started", "operation.completed", "operation.failed", "operation.aborted", "transfer.requested"),
    *("metadata.changed", "graph.changed", "catalog.created", "catalog.changed", "catalog.removed"),
    *("location.moved", "history.pruned", TRIGGER_FIRED),
)
SubscriberFormat = Literal["cloudevents", "slack", "teams", "email"]
Label = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]


class LoggedEvent(Struct, kw_only=True):
    seq: int
    type: str
    subject: str
    time: Moment
    user: str
    commit: int
    catalog: str | None = None
    path: str | None = None
    trigger: str | None = None
    match: dict[str, str] | None = None
    changes: list[str] | None = None
    """Of a `schema.changed`: what changed, such as `removed channel`."""
    about: str | None = None
    """Of an `anomaly.opened` or `anomaly.closed`: the anomaly's `id`."""
    history: bool | None = None
    """True for an anomaly that was no news when it was found, as by a first crawl, and for its end."""


class Events(Listing[LoggedEvent]):
    cursor: int
    """Pass it as `after` to read on. It moves past the events that were filtered out."""
    source: str
    """Names the store, and stays the same."""


class EventFilter(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Selects the events that meet every part that is given."""

    types: tuple[str, ...] = ()
    """Whole types such as `dataset.created`, or families such as `dataset`."""
    catalog: str | None = None
    project: str | None = None
    path: str | None = None
    trigger: str | None = None
    owner: str | None = None
    """A name or a contact. Inherited owners count."""


class Condition(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Either a SPARQL SELECT, whose rows are the matches, or the words and filters of a search."""

    query: str | None = None
    search: str | None = None

    def __post_init__(self) -> None:
        if (self.query is None) == (self.search is None):
            raise ValueError("give either `query` or `search`")


class NewTrigger(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Label
    condition: Condition
    existing: bool = False
    """Whether what matches already fires too."""


class Trigger(Struct, kw_only=True):
    name: str
    condition: Condition
    fired: int = 0
    error: str | None = None
    """Why it is failing."""
    skipped: int = 0
    """How many commits it was not checked after. A match that came and went within those did not fire."""
    notice: str | None = None
    """Names a misspelt filter of its search, or a value that nothing has yet."""


class NewSubscriber(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Label
    url: str
    filter: EventFilter = EventFilter()
    after: Annotated[int, Meta(ge=0)] | None = None
    format: SubscriberFormat | None = None
    """By default `email` for a `mailto:` URL, and `cloudevents` for any other."""


class Subscriber(Struct, kw_only=True):
    name: str
    url: str
    filter: EventFilter
    cursor: int
    """Every event up to this one has been delivered or filtered out."""
    format: SubscriberFormat = "cloudevents"
    failures: int = 0
    error: str | None = None
    secret: str | None = None
    """A webhook's signing key. It is shown once, when the subscriber is added."""
    token: str | None = None
    """The id of the token that added it, and with which delivery ends."""
    warning: str | None = None
    """Says, when it is added, that nothing lies at its path yet."""


class TriggerList(Listing[Trigger]):
    pass


class SubscriberList(Listing[Subscriber]):
    pass


class TriggerMatches(Listing[dict[str, str]]):
    notice: str | None = None

    def _table(self) -> Table:
        names = list(dict.fromkeys(name for match in self for name in match))
        return names, [[match.get(name) for name in names] for match in self]


def cloud_event(event: LoggedEvent, source: str) -> dict[str, Any]:
    """Wrap an event as CloudEvents 1.0. Its `source` and `id` are the same however often it is delivered."""
    return {
        "specversion": "1.0",
        "id": str(event.seq),
        "source": source,
        "type": event.type,
        "subject": event.subject,
        "time": event.time,
        "datacontenttype": "application/json",
        "data": event,
    }
