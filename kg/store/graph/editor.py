"""A Change that can be read back while it is being made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from pyoxigraph import Literal, NamedNode

from kg.model.change import Change, Claim, Event, Origin
from kg.rdf.terms import Term, canonical, python_value, zoned
from kg.store.graph.view import GraphView

_Facts = dict[NamedNode, set[tuple[Origin, Term]]]


class Worksheet:
    """Shows the store as the Change would leave it. `finish` writes the result back into the Change."""

    def __init__(self, view: GraphView, change: Change) -> None:
        self.view = view
        self._change = change
        self._stored: dict[NamedNode, set[Claim]] = {}
        self._facts: dict[NamedNode, _Facts] = {}
        self._pending: dict[NamedNode, list[tuple[bool, Claim]]] = defaultdict(list)
        self._referrers: dict[NamedNode, set[tuple[NamedNode, NamedNode]]] = defaultdict(set)
        for adds, claims in ((False, change.remove), (True, change.add)):
            for claim in claims:
                subject, predicate, value = claim.statement
                self._pending[subject].append((adds, claim))
                if adds and isinstance(value, NamedNode):
                    self._referrers[value].add((subject, predicate))

    def facts(self, node: NamedNode) -> _Facts:
        if node not in self._facts:
            self._stored[node] = set(self.view.claims(node))
            facts = self._facts[node] = defaultdict(set)
            for origin, (_, predicate, value) in self._stored[node]:
                facts[predicate].add((origin, value))
            for adds, (origin, (_, predicate, value)) in self._pending.pop(node, ()):
                (facts[predicate].add if adds else facts[predicate].discard)((origin, canonical(value)))
        return self._facts[node]

    def values(self, node: NamedNode, predicate: NamedNode, origin: Origin | None = None) -> list[Term]:
        """The highest origin's first."""
        claims = self.facts(node)[predicate]
        ranked = (sorted((v for o, v in claims if o == each), key=str) for each in Origin if origin in (None, each))
        return list(dict.fromkeys(value for values in ranked for value in values))

    def nodes(self, node: NamedNode, predicate: NamedNode, origin: Origin | None = None) -> list[NamedNode]:
        return [value for value in self.values(node, predicate, origin) if isinstance(value, NamedNode)]

    def node(self, node: NamedNode, predicate: NamedNode, origin: Origin | None = None) -> NamedNode | None:
        return next(iter(self.nodes(node, predicate, origin)), None)

    def text(self, node: NamedNode, predicate: NamedNode) -> str | None:
        return next((value.value for value in self.values(node, predicate)), None)

    def time(self, node: NamedNode, predicate: NamedNode) -> float | None:
        for value in map(python_value, self.values(node, predicate)):
            if isinstance(value, datetime):
                return zoned(value).timestamp()
        return None

    def subjects(self, predicate: NamedNode, value: NamedNode) -> list[NamedNode]:
        return sorted(set(self.each_subject(predicate, value)), key=str)

    def each_subject(self, predicate: NamedNode, value: NamedNode) -> Iterator[NamedNode]:
        """The Change's own come first, so that a caller who needs only one may not have to read the store."""
        for node, link in list(self._referrers[value]):
            if link == predicate and value in self.values(node, predicate):
                yield node
        for node in self.view.subjects(predicate, value):
            if (node not in self._facts and node not in self._pending) or value in self.values(node, predicate):
                yield node

    def put(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Term | str | int | None) -> None:
        """Make these an origin's values of a property."""
        self.facts(node)[predicate] = {claim for claim in self.facts(node)[predicate] if claim[0] != origin}
        self.add(origin, node, predicate, *values)

    def add(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Term | str | int | None) -> None:
        for value in values:
            if value is not None:
                term = Literal(value) if isinstance(value, str | int) else canonical(value)
                self.facts(node)[predicate].add((origin, term))
                if isinstance(term, NamedNode):
                    self._referrers[term].add((node, predicate))

    def discard(self, origin: Origin, node: NamedNode, predicate: NamedNode, value: Term) -> None:
        self.facts(node)[predicate].discard((origin, value))

    def erase(self, node: NamedNode, origins: Iterable[Origin] = (Origin.EXTRACTED,)) -> None:
        for origin in origins:
            for predicate in list(self.facts(node)):
                self.put(origin, node, predicate)

    def redirect(self, old: NamedNode, new: NamedNode, origin: Origin) -> None:
        """Point an origin's links to one node at another."""
        stored = {(quad.subject, quad.predicate) for quad in self.view.quads(None, None, old)}
        for subject, predicate in stored | self._referrers[old]:
            if isinstance(subject, NamedNode) and old in self.values(subject, predicate, origin):
                self.discard(origin, subject, predicate, old)
                if subject != new:
                    self.add(origin, subject, predicate, new)

    def announce(self, kind: str, subject: NamedNode) -> None:
        if Event(kind, subject) not in self._change.events:
            self._change.events.append(Event(kind, subject))

    def is_announced(self, subject: NamedNode) -> bool:
        return any(event.subject == subject for event in self._change.events)

    def withdraw(self, kind: str, subject: NamedNode) -> None:
        self._change.events = [event for event in self._change.events if event != Event(kind, subject)]

    def changed(self, node: NamedNode) -> bool:
        return self._claims(node) != self._stored[node]

    def finish(self) -> Change:
        change = self._change
        change.has_history = True
        change.add = [claim for claim in change.add if claim.statement[0] not in self._facts]
        change.remove = [claim for claim in change.remove if claim.statement[0] not in self._facts]
        for node, stored in self._stored.items():
            wanted = self._claims(node)
            change.add += wanted - stored
            change.remove += stored - wanted
        return change

    def _claims(self, node: NamedNode) -> set[Claim]:
        facts = self.facts(node)
        return {Claim(origin, (node, predicate, value)) for predicate in facts for origin, value in facts[predicate]}
