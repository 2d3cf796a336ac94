"""Shows the home page, and what needs attention."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, NamedTuple

from flask import Response
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.events import EventFilter, LoggedEvent
from kg.api.filters import Filter, Search
from kg.api.stewardship import Owner
from kg.display.names import told_apart
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.rendering import render
from kg.endpoint.web.search import Page, page_of
from kg.events.reading import events_at
from kg.explore.attention import Kind, by_dataset, concerns
from kg.explore.names import path_of
from kg.explore.stewardship import Stewards
from kg.rdf.iris import owner_of
from kg.store.graph.log_entry import METADATA_CHANGED
from kg.store.graph.note_history import history_of
from kg.store.graph.view import GraphView

routes = Routes()
_WORST, _PAGE, _EVENTS_SEARCHED = 6, 50, 5000
_SHOWN_EVENTS = EventFilter(types=("dataset", "data", "schema", "quality", "metadata", "operation.failed"))


class Ailing(NamedTuple):
    iri: str
    name: str
    owners: list[Owner]
    faults: dict[Kind, list[str]]


class RecentChange(NamedTuple):
    time: datetime
    type: str
    user: str
    subject: NamedNode


@routes.add("GET", "/", "read")
def home(call: Call, changes: Annotated[int, Meta(ge=1)] = 10) -> Response:
    from kg.explore.search.hits import find

    view = call.view
    found, recent = concerns(view), _recent_changes(call, changes + 1)
    ailing = by_dataset(found)
    return render(
        call,
        "home.html",
        lake=find(view, call.services.indexes, Search(filters=(Filter("kind", ("dataset",)),)), 0),
        changes=[(each, page_of(view, each.subject)) for each in recent[:changes]],
        has_earlier=len(recent) > changes,
        names=_names(view, (each.subject for each in recent)),
        concerns=found,
        worst=_described(view, dict(islice(ailing.items(), _WORST))),
        ailing=len(ailing),
    )


@routes.add("GET", "/attention", "read")
def attention(call: Call, kind: Kind | None = None, page: Page = 1) -> Response:
    """List one kind of fault: the one asked for, or else the gravest that any Dataset has."""
    found = concerns(call.view)
    kind = kind or next((name for name, each in found.items() if each.datasets), None)
    listed = list(found[kind].datasets.items()) if kind else []
    pages = -(-len(listed) // _PAGE)
    page = max(min(page, pages), 1)
    shown = {dataset: {kind: faults} for dataset, faults in listed[(page - 1) * _PAGE : page * _PAGE] if kind}
    return render(
        call, "attention.html", concerns=found, kind=kind, shown=_described(call.view, shown), page=page, pages=pages
    )


def _described(view: GraphView, faults: dict[NamedNode, dict[Kind, list[str]]]) -> list[Ailing]:
    names, stewards = _names(view, faults), Stewards(view)
    return [Ailing(node.value, names[node.value], stewards.owners(node), each) for node, each in faults.items()]


def _names(view: GraphView, nodes: Iterable[NamedNode]) -> dict[str, str]:
    return told_apart({node.value: path_of(view, node) or view.label(node) for node in nodes})


def _recent_changes(call: Call, limit: int) -> list[RecentChange]:
    """List the last change of each subject, newest first."""
    log, latest = call.services.log, dict[NamedNode, RecentChange]()
    for event in events_at(
        call.view, range(log.last, max(log.expired, log.last - _EVENTS_SEARCHED), -1), _SHOWN_EVENTS
    ):
        if (change := _change(call, event)) is None:
            continue
        latest[change.subject] = max(change, latest.get(change.subject, change), key=lambda each: each.time)
        reached = datetime.fromisoformat(event.time)
        if len(latest) >= limit and sum(each.time >= reached for each in latest.values()) >= limit:
            break
    return sorted(latest.values(), key=lambda each: each.time, reverse=True)[:limit]


def _change(call: Call, event: LoggedEvent) -> RecentChange | None:
    """Say what an event did. Runs and inference change metadata too, so only the history of notes tells of an edit."""
    subject = owner_of(NamedNode(event.subject))
    if event.type != METADATA_CHANGED:
        return RecentChange(datetime.fromisoformat(event.time), event.type, event.user, subject)
    edit = next(iter(history_of(call.services.writer.view(), subject)), None)
    return edit and RecentChange(datetime.fromtimestamp(edit.time, UTC), event.type, edit.user, subject)
