"""Holds the data that shapes read, and shows its terms in messages.

Unlike a Transaction, a Graph holds blank nodes, and literals as they were written.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import TypeAlias, cast

import pyoxigraph
from pyoxigraph import BlankNode, Literal, NamedNode

from kg.backend.reading import QuadSource
from kg.model.errors import BadInput
from kg.rdf.spelling import is_undeclared
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG, PREFIXES, RDF, RDFS
from kg.store.graph.view import GraphView
from kg.values.closure import closure

Node: TypeAlias = NamedNode | BlankNode | Literal
Fact: TypeAlias = tuple[Node, NamedNode, Node]
NIL = NamedNode(RDF.IRI + "nil")
_FEW = 16
SHACL = PREFIXES["sh"]
_LONGEST_SHOWN = 120


def facts_in(quads: Iterable[pyoxigraph.Quad] | Iterable[pyoxigraph.Triple]) -> list[Fact]:
    return [cast(Fact, (quad.subject, quad.predicate, quad.object)) for quad in quads]


class Stored:
    """The union of some graphs, read as shapes need it."""

    def __init__(self, database: QuadSource) -> None:
        self.database = database
        self._held = database.held if isinstance(database, GraphView) else lambda _: None
        self._described: dict[Node, bool] = {}
        self._referrers: dict[Node, frozenset[NamedNode] | None] = {}
        self.reads = 0
        """How many statements have been brought into memory."""

    def describes(self, node: Node) -> bool:
        if (known := self._described.get(node)) is None:
            known = self._described[node] = isinstance(node, NamedNode) and self._exists(node, None)
        return known

    def mentions(self, node: Node) -> bool:
        return self.describes(node) or self._exists(None, node)

    def match(self, subject: Node | None, predicate: NamedNode | None, value: Node | None) -> Iterator[Fact]:
        """Yield matches, perhaps twice. Never keep the iterator: one that reaches another thread aborts the process."""
        if self.may_link(predicate, value) if subject is None else self.describes(subject):
            for quad in self.database.match(subject, predicate, value):
                if quad.predicate != KG.outranked:
                    self.reads += 1
                    yield cast(Fact, (quad.subject, quad.predicate, quad.object))

    def at_hand(self, subject: Node, predicate: NamedNode) -> Collection[Node] | None:
        """Return a property's values, perhaps twice, if the subject has been read whole."""
        held = self._held(cast(NamedNode, subject))
        return None if held is None or predicate == KG.outranked else held.get(predicate, ())

    def may_link(self, predicate: NamedNode | None, value: Node | None) -> bool:
        """Tell whether a property may lead to a node. Every shape asks, so a node's few links are read only once."""
        if predicate is None or not isinstance(value, NamedNode):
            return True
        if value not in self._referrers:
            links = [quad.predicate for quad in islice(self.database.match(None, None, value), _FEW)]
            self._referrers[value] = frozenset(links) if len(links) < _FEW else None
        return (known := self._referrers[value]) is None or predicate in known

    def _exists(self, subject: NamedNode | None, value: Node | None) -> bool:
        return next(self.database.match(subject, None, value), None) is not None


class Graph:
    """What is stored, less `removed`, plus `added`. A `limit` keeps a question about a hub cheap."""

    def __init__(self, added: Iterable[Fact] = (), removed: Iterable[Fact] = (), stored: Stored | None = None) -> None:
        self._stored = stored
        self._removed = set(removed)
        self._added: dict[Node, dict[NamedNode, dict[Node, None]]] = {}
        for subject, predicate, value in added:
            self._added.setdefault(subject, {}).setdefault(predicate, {})[value] = None
        self._ancestors: dict[Node, frozenset[Node]] = {}
        self._classes: dict[Node, frozenset[Node]] = {}

    def objects(self, subject: Node, predicate: NamedNode, limit: int | None = None) -> list[Node]:
        own = self._added.get(subject)
        added = own.get(predicate, ()) if own else ()
        if self._stored is None or not self._stored.describes(subject):
            return list(added)
        if (held := self._stored.at_hand(subject, predicate)) is not None:
            kept = [value for value in held if (subject, predicate, value) not in self._removed] if held else []
            return _distinct(added, kept, limit) if added or len(kept) > 1 else kept[:limit]
        return _distinct(added, (fact[2] for fact in self._kept(subject, predicate, None)), limit)

    def subjects(self, predicate: NamedNode, value: Node, limit: int | None = None) -> list[Node]:
        stored = (fact[0] for fact in self._kept(None, predicate, value))
        return _distinct(self._inverse.get((predicate, value), ()), stored, limit)

    def has(self, subject: Node, predicate: NamedNode, value: Node) -> bool:
        return value in self._added.get(subject, {}).get(predicate, ()) or any(self._kept(subject, predicate, value))

    def match(self, subject: Node | None, predicate: NamedNode | None, value: Node | None) -> list[Fact]:
        added = (
            (node, link, each)
            for node in (self._added if subject is None else (subject,))
            for link, values in self._added.get(node, {}).items()
            if predicate is None or link == predicate
            for each in values
            if value is None or each == value
        )
        return list(dict.fromkeys([*added, *self._kept(subject, predicate, value)]))

    def about(self, subject: Node) -> Iterator[tuple[NamedNode, Node]]:
        """Yield a node's predicates and values, reading only as far as they are asked for."""
        added = [(link, value) for link, values in self._added.get(subject, {}).items() for value in values]
        seen = set(added)
        yield from added
        for _, link, value in self._kept(subject, None, None):
            if (link, value) not in seen:
                seen.add((link, value))
                yield link, value

    def items(self, head: Node) -> list[Node]:
        """Return the members of an RDF list."""
        members: dict[Node, Node] = {}
        while head != NIL:
            first, rest = self.objects(head, RDF.first), self.objects(head, RDF.rest)
            if head in members or len(first) != 1 or len(rest) != 1:
                raise BadInput(f"{head} stands where a list such as ( a b ) belongs")
            members[head], head = first[0], rest[0]
        return list(members.values())

    def classes(self, node: Node) -> frozenset[Node]:
        """Return a node's types and all their superclasses."""
        if (found := self._classes.get(node)) is None:
            found = self._classes[node] = frozenset().union(*map(self.ancestors, self.objects(node, RDF.type)))
        return found

    def ancestors(self, kind: Node) -> frozenset[Node]:
        if kind not in self._ancestors:
            self._ancestors[kind] = frozenset(closure([kind], lambda each: self.objects(each, RDFS.subClassOf)))
        return self._ancestors[kind]

    def descendants(self, *kinds: Node) -> list[Node]:
        return closure(kinds, lambda each: self.subjects(RDFS.subClassOf, each))

    @cached_property
    def _inverse(self) -> dict[tuple[NamedNode, Node], list[Node]]:
        index = defaultdict(list)
        for subject, links in self._added.items():
            for predicate, values in links.items():
                for value in values:
                    index[predicate, value].append(subject)
        return index

    def _kept(self, subject: Node | None, predicate: NamedNode | None, value: Node | None) -> Iterator[Fact]:
        found = self._stored.match(subject, predicate, value) if self._stored else iter(())
        return (fact for fact in found if fact not in self._removed) if self._removed else found


def _distinct(added: Iterable[Node], stored: Iterable[Node], limit: int | None) -> list[Node]:
    found = dict.fromkeys(islice(added, limit))
    for node in stored:
        if limit is not None and len(found) >= limit:
            break
        found[node] = None
    return list(found)


@cache
def sh(name: str) -> NamedNode:
    """Return a SHACL term. A namespace class would not do, since `class`, `in`, `or` and `not` are among them."""
    return NamedNode(SHACL + name)


def shown(node: Node) -> str:
    """Write a term as in Turtle, with control characters escaped."""
    if isinstance(node, NamedNode):
        return name if (name := short(node.value)) != node.value else str(node)
    text = str(node).replace(f"^^<{PREFIXES['xsd']}", "^^xsd:")
    text = text.removesuffix(">") if '"^^xsd:' in text else text
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def is_unknown(node: Node) -> bool:
    return isinstance(node, NamedNode) and is_undeclared(node.value)
