"""Checks triggers: named conditions that emit an event once for each new match."""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode

from kg.api.events import TRIGGER_FIRED, Condition, EventFilter, NewTrigger, Trigger
from kg.backend.query import Query
from kg.backend.workers import Workers
from kg.events.reading import events_at
from kg.index.indexes import Indexes
from kg.index.text.function import answer
from kg.model.change import Event
from kg.model.errors import BadInput, KgError, LimitExceeded, NotAcceptable, NotFound, StoreError, TooLarge
from kg.rdf import iris
from kg.rdf.moves import Move
from kg.rdf.vocabulary import KG
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.quotations import quotations
from kg.store.graph.view import GraphView
from kg.store.state.state import State
from kg.writer import Writer

MOST_MATCHES = 200_000
_LONGEST_REST = 600.0


class Match(NamedTuple):
    values: dict[str, str]
    subject: str | None
    terms: dict[str, dict[str, str]]
    """The first IRI among the values."""


class _TriggerState(Struct):
    trigger: Trigger
    armed: bool
    """False until the matches from before it was added are known."""
    failures: int = 0
    rests_until: float = 0
    firing_after: int | None = None
    """Set while events are being written, so that after a crash the log can say which matches have fired."""
    checked_commit: int | None = None
    firings: int = 0
    """How many commits since that one only logged a trigger's events, and so have no state to miss."""


class Triggers:
    def __init__(self, writer: Writer, log: CommitLog, state: State, workers: Workers, indexes: Indexes) -> None:
        self._writer, self._log, self._workers, self._indexes = writer, log, workers, indexes
        self._registry = state.triggers(_TriggerState)
        self._checking = threading.Lock()
        self._working = {number for number, entry in self._registry.all().items() if not entry.trigger.error}

    @property
    def any_working(self) -> bool:
        """Tell whether some trigger is not failing. Every write asks, so the state is not read."""
        return bool(self._working)

    def listed(self) -> list[Trigger]:
        return [entry.trigger for entry in self._registry.all().values()]

    def get(self, name: str) -> Trigger:
        return self._registry.all()[self._registry.number_of(name)].trigger

    def add(self, new: NewTrigger) -> Trigger:
        """Add a trigger. A malformed condition is refused; one that is only too slow is kept, and shows as failing."""
        commit = self._log.last_commit
        try:
            outcome: list[Match] | KgError = self.matches(new.condition)
        except LimitExceeded as error:
            outcome = error
        with self._checking:
            entry = _TriggerState(Trigger(name=new.name, condition=new.condition), armed=new.existing)
            self._record(self._registry.add(new.name, entry), outcome, commit)
        return self.get(new.name)

    def remove(self, name: str) -> None:
        with self._checking:
            self._registry.remove(number := self._registry.number_of(name))
            self._working.discard(number)

    def notice(self, condition: Condition) -> str | None:
        """Say where a search is probably not read as it was meant. A value may also be one that is yet to come."""
        if condition.search is None:
            return None
        from kg.api.filters import parse_search
        from kg.explore.search.hits import slips_in

        with suppress(BadInput, NotFound):  # the trigger's error says so
            return " ".join(slips_in(self._writer.view(), self._indexes, parse_search(condition.search))) or None
        return None

    def naming(self, move: Move) -> list[str]:
        """Warn of each trigger whose condition spells out the old location."""
        found = (each for each in self.listed() if move.is_spelled_in(each.condition.query or ""))
        return [f"the trigger {each.name} names {move.old}; add it again with the new location" for each in found]

    def check(self, failing_too: bool = True) -> None:
        """Evaluate every trigger that is not resting after a failure."""
        for number, entry in self._registry.all().items():
            if entry.failures and (not failing_too or time.time() < entry.rests_until):
                continue
            commit = self._log.last_commit
            try:
                outcome: list[Match] | KgError = self.matches(entry.trigger.condition)
            except StoreError:
                raise
            except KgError as error:
                outcome = error
            with self._checking:
                self._record(number, outcome, commit)

    def matches(self, condition: Condition) -> list[Match]:
        settings = self._writer.settings()
        limits = replace(settings.query, timeout=settings.events.trigger_timeout)
        query = _query(self._writer.view(), self._indexes, condition)
        try:
            outcome = self._workers.run(answer, query, limits)
        except NotAcceptable:
            raise BadInput("a trigger's query must be a SELECT or an ASK") from None
        except LimitExceeded as error:
            raise LimitExceeded(error.cause, "Narrow it, or raise `trigger_timeout` under [events].") from None
        with outcome.output as output:
            results = json.load(output)
        if "boolean" in results:
            return [Match({}, None, {})] if results["boolean"] else []
        if len(rows := results["results"]["bindings"]) > MOST_MATCHES:
            raise TooLarge(f"the condition has more than {MOST_MATCHES:,} matches", "Narrow it.")
        return [_match([(name, row[name]) for name in results["head"]["vars"] if name in row]) for row in rows]

    def _record(self, number: int, outcome: list[Match] | KgError, commit: int) -> None:
        def note(entry: _TriggerState) -> None:
            failed = isinstance(outcome, KgError)
            entry.failures = entry.failures + 1 if failed else 0
            entry.trigger.error = " ".join(str(outcome).replace("\n", ". ").split()) if failed else None
            entry.rests_until = time.time() + min(_LONGEST_REST, 2.0 ** min(entry.failures + 2, 20)) if failed else 0
            if not failed:
                entry.trigger.skipped += max(0, commit - (entry.checked_commit or commit) - entry.firings - 1)
                entry.checked_commit, entry.firings = max(commit, entry.checked_commit or 0), 0

        if (entry := self._registry.update(number, note)) is None or isinstance(outcome, KgError):
            self._working.discard(number)
            return
        self._working.add(number)
        self._catch_up(number, entry)
        known = self._registry.matches(number)
        fresh = {key: match for match in outcome if (key := _key(match.values)) not in known}
        view = self._writer.view()
        moves = view.forwarding().moves if fresh and known else []
        if moved := {key for key, match in fresh.items() if not known.isdisjoint(_former_keys(view, moves, match))}:
            self._remember(number, list(moved), fired=0)
            fresh = {key: match for key, match in fresh.items() if key not in moved}
        if not entry.armed:
            self._remember(number, list(fresh), fired=0)
        elif fresh:
            self._registry.update(number, lambda entry: setattr(entry, "firing_after", self._log.last))
            self._writer.emit_events([_event(view, entry.trigger.name, match) for match in fresh.values()])
            self._remember(number, list(fresh), fired=len(fresh))
            for each in self._registry.all():
                self._registry.update(each, lambda entry: setattr(entry, "firings", entry.firings + 1))

    def _catch_up(self, number: int, entry: _TriggerState) -> None:
        if entry.firing_after is not None:
            since, wanted = range(entry.firing_after + 1, self._log.last + 1), EventFilter(types=(TRIGGER_FIRED,))
            fired = [e for e in events_at(self._writer.view(), since, wanted) if e.trigger == entry.trigger.name]
            self._remember(number, [_key(event.match or {}) for event in fired], len(fired))

    def _remember(self, number: int, keys: list[bytes], fired: int) -> None:
        def note(entry: _TriggerState) -> None:
            entry.armed, entry.firing_after = True, None
            entry.trigger.fired += fired

        self._registry.add_matches(number, keys, note)


def _query(view: GraphView, indexes: Indexes, condition: Condition) -> Query:
    text = condition.query
    if text is None:
        from kg.api.filters import parse_search
        from kg.explore.search.hits import sparql_of

        # A score changes as the lake grows, and would make each match new again.
        text = sparql_of(view, indexes, parse_search(condition.search or ""), scored=False)
    return Query(
        text=text,
        readable=None,
        table_type="application/sparql-results+json",
        graph_type=None,
        text_index=indexes.text.folder_for(text),
    )


def _match(bound: list[tuple[str, dict[str, str]]]) -> Match:
    subject = next((term["value"] for _, term in bound if term["type"] == "uri"), None)
    return Match({name: str(term["value"]) for name, term in bound}, subject, dict(bound))


def _key(values: dict[str, str]) -> bytes:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=16).digest()


def _former_keys(view: GraphView, moves: list[Move], match: Match) -> Iterator[bytes]:
    """Yield the keys that a match had before each move, so that a Dataset does not fire again under its new name."""
    values = match.values
    paths = {name for name, value in values.items() if moves and view.has(None, KG.path, Literal(value))}
    for move in reversed(moves):
        values = {name: (move.former_path if name in paths else move.reversed().iri)(v) for name, v in values.items()}
        yield _key(values)


def _event(view: GraphView, name: str, match: Match) -> Event:
    subject = iris.named("trigger", name)
    with suppress(ValueError):
        subject = NamedNode(match.subject or "")
    detail = {"trigger": name, "match": match.values, "quoted": quotations(view, match.terms)}
    return Event(TRIGGER_FIRED, subject, json.dumps(detail, ensure_ascii=False))
