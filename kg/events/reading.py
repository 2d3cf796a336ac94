"""Reads the event log as one caller may see it."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import cast

from pyoxigraph import NamedNode

from kg.api.events import EventFilter, Events, LoggedEvent
from kg.explore.names import path_of
from kg.explore.stewardship import Stewards
from kg.model.errors import BadInput, Expired
from kg.model.graphs import catalogs_of
from kg.rdf import iris
from kg.rdf.locations import holds, normalise
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCT, KG, RDFS
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView

_DEEPEST_NESTING = 16


def read_events(view: GraphView, log: CommitLog, after: int | None, limit: int, wanted: EventFilter) -> Events:
    """Read the events after a cursor, or with no cursor from the oldest that is kept."""
    last = log.last
    start = log.expired if after is None else after
    if start > last:
        remedy = "It may be from another store, or from before a restore. Read with no cursor to start again."
        raise BadInput(f"the cursor {start} lies beyond the last event", remedy)
    found = list(islice(events_at(view, range(max(start, log.expired) + 1, last + 1), wanted), limit))
    # Judged after reading, so that events which expire meanwhile cannot leave a silent gap.
    if after is not None and after < log.expired:
        remedy = f"Catch up by querying the catalog, then read on after {log.expired}."
        raise Expired(f"events {after + 1} to {log.expired} are older than the retention period and are gone", remedy)
    return Events(found, found[-1].seq if len(found) == limit else last, log.source)


def events_at(view: GraphView, numbers: Iterable[int], wanted: EventFilter) -> Iterator[LoggedEvent]:
    describe, stewards = cache(view.describe), Stewards(view) if wanted.owner else None
    owners = {agent.value for agent in stewards.agents_named(wanted.owner or "")} if stewards else set()
    for number in numbers:
        quads = view.quads(iris.named("event", number))
        facts = {quad.predicate: cast(Term, quad.object).value for quad in quads}
        if not facts or not has_type(facts[KG.eventType], wanted.types):
            continue
        subject, commit = NamedNode(facts[KG.subject]), describe(NamedNode(facts[KG.commit]))
        detail = json.loads(facts.get(KG.detail, "{}"))
        event = LoggedEvent(
            seq=number,
            type=facts[KG.eventType],
            subject=subject.value,
            time=commit.text(DCT.created) or "",
            user=commit.text(DCT.creator) or "",
            commit=commit.integer(KG.sequence) or 0,
            catalog=min(catalogs_of(cast(NamedNode, quads[0].graph_name)) or (), default=None),
            path=path_of(view, iris.owner_of(subject)),
            about=facts.get(KG.about),
            history=KG.isHistory in facts if KG.about in facts else None,
            trigger=detail.get("trigger"),
            match=detail.get("match"),
            changes=sorted(cast(Term, quad.object).value for quad in quads if quad.predicate == KG.schemaChange)
            or None,
        )
        if stewards and owners.isdisjoint(owner.iri for owner in stewards.owners(subject)):
            continue
        if _passes(view, event, wanted):
            yield event


def has_type(kind: str, wanted: tuple[str, ...]) -> bool:
    return not wanted or any(kind == each or kind.startswith(each.removesuffix(".*") + ".") for each in wanted)


def _passes(view: GraphView, event: LoggedEvent, wanted: EventFilter) -> bool:
    if wanted.catalog not in (None, event.catalog) or wanted.trigger not in (None, event.trigger):
        return False
    if wanted.project is None and wanted.path is None:
        return True
    wholes = _wholes(view, NamedNode(event.subject))
    projects = (project for node in wholes for project in view.nodes(node, KG.project))
    names = (name.value for project in projects for name in (project, *view.values(project, RDFS.label)))
    if wanted.project is not None and wanted.project not in names:
        return False
    if wanted.path is None:
        return True
    if wanted.path.startswith("/") or "://" in wanted.path:
        return holds(view.forwarding().iri(normalise(wanted.path)), event.subject.partition("#")[0])
    return any(holds(wanted.path.rstrip("/"), path.value) for node in wholes for path in view.values(node, KG.path))


def _wholes(view: GraphView, subject: NamedNode) -> list[NamedNode]:
    """List the entity and all that it is part of, since a partition has its Dataset's project and path."""
    wholes = [iris.owner_of(subject)]
    for node in wholes:
        if len(wholes) < _DEEPEST_NESTING:
            wholes += [whole for whole in view.nodes(node, KG.partOf) if whole not in wholes]
    return wholes
