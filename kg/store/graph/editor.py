"""Builds a Change one claim at a time, for code that must read back what it has written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import canonical
from kg.model.change import STATED, Change, Claim, Event, Origin
from kg.model.graphs import DEFAULT_CATALOG, claim_in, graph
from kg.rdf.terms import Statement, Term, python_value, statement_in, zoned
from kg.rdf.vocabulary import KG, PROV, RDFS
from kg.store.graph.documents import is_said
from kg.store.graph.precedence import single_valued
from kg.store.graph.records import Record, read_record
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView

Value = Term | str | int | None
"""Text and numbers become literals, and `None` says nothing."""


class Editor:
    """Tries each claim in a Transaction of its own, over a view and what a Change holds already.

    `finish` writes the net result into that Change. Reads give the claims of some origins, or of all, and take in
    those that are outranked.
    """

    def __init__(self, view: GraphView, change: Change, before: GraphView | None = None) -> None:
        self.change = change
        self.before = before or view
        """The graph without the Change."""
        self.catalogs = view.catalogs()
        self.forwarding = view.forwarding()
        self._tx = Transaction(view)
        self._edits: dict[NamedNode, dict[Claim, bool]] = defaultdict(dict)
        self._by_dataset: dict[tuple[NamedNode, NamedNode], dict[Term, set[NamedNode]]] = {}
        """For a run and a property, the Objects that it has had by it, under their Datasets."""
        self._events: dict[NamedNode, set[Event]] = defaultdict(set)
        self._events_indexed = 0
        self._try(change.add, change.remove)

    @property
    def view(self) -> GraphView:
        """The graph with the Change."""
        return self._tx.view

    def claims(self, node: NamedNode, *predicates: NamedNode) -> list[Claim]:
        self._tx.view.has(node)  # brings the node into the cache
        return self._tx.view.claims(node, *predicates)

    def claimed(self, origin: Origin, node: NamedNode, *predicates: NamedNode) -> list[Statement]:
        return [claim.statement for claim in self.claims(node, *predicates) if claim.origin == origin]

    def values(self, node: NamedNode, predicate: NamedNode, *origins: Origin) -> list[Term]:
        """Return the highest origin's first, and of a single-valued property only those."""
        claims, found = self.claims(node, predicate), list[Term]()
        for origin in (origins or Origin) if claims else ():
            found += sorted((claim.statement[2] for claim in claims if claim.origin == origin), key=str)
            if found and predicate in single_valued():
                break
        return list(dict.fromkeys(found))

    def nodes(self, node: NamedNode, predicate: NamedNode, *origins: Origin) -> list[NamedNode]:
        return [value for value in self.values(node, predicate, *origins) if isinstance(value, NamedNode)]

    def node(self, node: NamedNode, predicate: NamedNode, *origins: Origin) -> NamedNode | None:
        return next(iter(self.nodes(node, predicate, *origins)), None)

    def text(self, node: NamedNode, predicate: NamedNode, *origins: Origin) -> str | None:
        return next((value.value for value in self.values(node, predicate, *origins)), None)

    def has(self, node: NamedNode, predicate: NamedNode, value: NamedNode, *origins: Origin) -> bool:
        """Tell whether a node has one value of a property that takes many, without reading the others."""
        return any(claim.origin in (origins or Origin) for claim in self._claims_of((node, predicate, value)))

    def versions(self, run: NamedNode, link: NamedNode, dataset: NamedNode, *origins: Origin) -> list[NamedNode]:
        """Return the Objects of one Dataset that a run has by `kg:readsFrom` or `kg:writesTo`, among however many."""
        if (run, link) not in self._by_dataset:
            self._by_dataset[run, link] = defaultdict(set)
            for version in self.nodes(run, link):
                self._index_version(run, link, version)
        known = sorted(self._by_dataset[run, link][dataset], key=str)
        own = [version for version in known if dataset in self.nodes(version, PROV.specializationOf)]
        return list(dict.fromkeys(v for origin in origins or Origin for v in own if self.has(run, link, v, origin)))

    def label(self, node: NamedNode) -> str | None:
        """Return the name that a source gave a node, even where a person has given it another."""
        return self.text(node, RDFS.label, Origin.EXTRACTED) or self.text(node, RDFS.label)

    def time(self, node: NamedNode, predicate: NamedNode) -> float | None:
        """Return a time. A generation time that rules derived is passed over, since it follows from this history."""
        values = self.values(node, predicate, *(STATED if predicate == PROV.generatedAtTime else ()))
        times = (value for value in map(python_value, values) if isinstance(value, datetime))
        return next((zoned(time).timestamp() for time in times), None)

    def subjects(self, predicate: NamedNode, value: Term) -> list[NamedNode]:
        return sorted(set(self._tx.view.subjects(predicate, value)), key=str)

    def is_linked(self, predicate: NamedNode, value: Term) -> bool:
        return self._tx.view.has(None, predicate, value)

    def is_named(self, node: NamedNode) -> bool:
        return self._tx.view.has(node) or self._tx.view.has(None, None, node)

    def replace(self, origin: Origin, old: Iterable[Statement], new: Iterable[Statement]) -> None:
        """Claim the new statements in place of the old ones."""
        wanted = dict.fromkeys(Claim(origin, (subject, link, canonical(value))) for subject, link, value in new)
        remove = {claim for each in old if (claim := Claim(origin, each)) not in wanted and self._holds(claim)}
        add = [claim for claim in wanted if not self._holds(claim)]
        for claims, is_made in ((remove, False), (add, True)):
            for claim in claims:
                if (edits := self._edits[claim.statement[0]]).pop(claim, None) is None:
                    edits[claim] = is_made
        self._try(add, list(remove))

    def put(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Value) -> None:
        """Make these an origin's values of a property."""
        self.replace(origin, self.claimed(origin, node, predicate), _statements(node, predicate, values))

    def add(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Value) -> None:
        self.replace(origin, (), _statements(node, predicate, values))

    def discard(self, origin: Origin, node: NamedNode, predicate: NamedNode, value: Term) -> None:
        self.replace(origin, [(node, predicate, value)], ())

    def erase(self, node: NamedNode, origins: Iterable[Origin] = (Origin.EXTRACTED,)) -> None:
        for origin in origins:
            self.replace(origin, self.claimed(origin, node), ())

    def redirect(self, old: NamedNode, new: NamedNode, origin: Origin) -> None:
        """Point an origin's links to one node at another."""
        links = [
            link for link in map(statement_in, self._tx.view.quads(None, None, old)) if self._holds(Claim(origin, link))
        ]
        self.carry(origin, {link: (*link[:2], new) for link in links if link[0] != new})
        self.replace(origin, links, ())

    def carry(self, origin: Origin, copies: Mapping[Statement, Statement]) -> None:
        """Claim a copy of each of some statements in its place. A pushed one is retracted with its original."""
        if origin == Origin.PUSHED:
            self.change.copied += [pair for pair in copies.items() if not self._holds(Claim(origin, pair[1]))]
        self.replace(origin, copies.keys(), copies.values())

    def hand_over(self, old: NamedNode, new: NamedNode, predicate: NamedNode) -> None:
        """Make the pushed values of one node's property those of another, if it has any."""
        if copies := {said: (new, *said[1:]) for said in self.claimed(Origin.PUSHED, old, predicate)}:
            self.replace(Origin.PUSHED, set(self.claimed(Origin.PUSHED, new, predicate)) - set(copies.values()), ())
            self.carry(Origin.PUSHED, copies)

    def record(self, key: NamedNode, kind: type[Record]) -> Record | None:
        """Read one of the store's records, as the Change has left it."""
        if key in self.change.records:
            return cast(Record | None, self.change.records[key])
        return read_record(self.before, key, kind)

    def withdraw(self, statements: Iterable[Statement]) -> None:
        """Take back what a report has pushed, unless a person's document says it too."""
        self.replace(Origin.PUSHED, [each for each in statements if not is_said(self.before, each)], ())

    def emit(self, kind: str, subject: NamedNode) -> None:
        if Event(kind, subject) not in self._events_of(subject):
            self.change.events.append(Event(kind, subject))

    def has_event(self, subject: NamedNode) -> bool:
        return bool(self._events_of(subject))

    def cancel_event(self, kind: str, subject: NamedNode) -> None:
        if (cancelled := Event(kind, subject)) in self._events_of(subject):
            self._events[subject].remove(cancelled)
            self.change.events[:] = [event for event in self.change.events if event != cancelled]
            self._events_indexed = len(self.change.events)

    def has_changed(self, node: NamedNode) -> bool:
        return bool(self._edits.get(node))

    def finish(self) -> Change:
        def is_untouched(claim: Claim) -> bool:
            origin, (subject, predicate, value) = claim
            return subject not in self._edits or Claim(origin, (subject, predicate, canonical(value))) not in edits

        change, edits = self.change, {claim: made for some in self._edits.values() for claim, made in some.items()}
        change.add = [*filter(is_untouched, change.add), *(claim for claim, made in edits.items() if made)]
        change.remove = [*filter(is_untouched, change.remove), *(claim for claim, made in edits.items() if not made)]
        return change

    def _events_of(self, subject: NamedNode) -> set[Event]:
        """Look up a node's events, with any that others have appended to the Change."""
        for event in self.change.events[self._events_indexed :]:
            self._events[event.subject].add(event)
        self._events_indexed = len(self.change.events)
        return self._events[subject]

    def _holds(self, claim: Claim) -> bool:
        return claim in self._claims_of(claim.statement)

    def _claims_of(self, statement: Statement) -> list[Claim]:
        view, subject = self._tx.view, statement[0]
        quads = (*view.quads(*statement), *view.quads(subject, KG.outranked)) if view.has(subject) else ()
        return [claim for claim in map(claim_in, quads) if claim and claim.statement == statement]

    def _index_version(self, run: NamedNode, link: NamedNode, version: NamedNode) -> None:
        if (index := self._by_dataset.get((run, link))) is not None:
            for dataset in self.nodes(version, PROV.specializationOf):
                index[dataset].add(version)

    def _try(self, add: list[Claim], remove: list[Claim]) -> None:
        # No caller reads this Transaction by graph, so the Catalogs need not be worked out.
        self._tx.apply(Change(add, remove), lambda origin, _: graph(origin, DEFAULT_CATALOG))
        for _, (subject, predicate, value) in add if self._by_dataset else ():
            if predicate == PROV.specializationOf:
                for run, link, _ in map(statement_in, self._tx.view.quads(None, None, subject)):
                    self._index_version(run, link, subject)
            elif isinstance(value, NamedNode):
                self._index_version(subject, predicate, value)


def _statements(node: NamedNode, predicate: NamedNode, values: Iterable[Value]) -> Iterator[Statement]:
    return ((node, predicate, Literal(v) if isinstance(v, str | int) else v) for v in values if v is not None)
