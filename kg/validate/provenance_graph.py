"""Reads provenance as it was stated, whether in our terms or in PROV-O's plain and qualified forms.

Conclusions are passed over, since during a commit they may rest on what has just been withdrawn.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.model.graphs import is_stated
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, OWL, PREFIXES, PROV, RDF, RDFS, SPROV
from kg.store.graph.view import GraphView
from kg.validate.sameness import MOST_SAME
from kg.values.closure import closure

_FEW = 48
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?(Z|[+-]\d\d(?::?\d\d)?)?")
_CHANGING = frozenset({NamedNode(PREFIXES["dcat"] + "Dataset"), KG.Dataset, KG.DataUnit, KG.Source})


def prov(names: str) -> tuple[NamedNode, ...]:
    return tuple(NamedNode(PROV.IRI + name) for name in names.split())


@dataclass(frozen=True, eq=False)
class Relation:
    """The ways to say that one node depends on another. A qualifier leads to a node whose `target` is the other."""

    direct: tuple[NamedNode, ...]
    inverse: tuple[NamedNode, ...]
    qualifiers: tuple[NamedNode, ...]
    target: NamedNode


DERIVATION = Relation(
    prov("wasDerivedFrom wasQuotedFrom hadPrimarySource"),
    (),
    prov("qualifiedDerivation qualifiedRevision qualifiedQuotation qualifiedPrimarySource"),
    PROV.entity,
)
GENERATION = Relation((PROV.wasGeneratedBy,), (PROV.generated,), (PROV.qualifiedGeneration,), *prov("activity"))
USAGE = Relation((PROV.used,), (), (PROV.qualifiedUsage,), PROV.entity)
RELATIONS = (DERIVATION, GENERATION, USAGE)


class Link(NamedTuple):
    """An entity with its source or its maker, or an activity with what it used."""

    relation: Relation
    node: NamedNode
    target: NamedNode
    quads: tuple[Quad, ...]

    @property
    def qualification(self) -> NamedNode | None:
        return cast(NamedNode, self.quads[0].object) if len(self.quads) > 1 else None


class Moment(NamedTuple):
    time: datetime
    span: int
    """How many seconds later it may be, since a date stands for its whole day."""
    quad: Quad


class Fault(NamedTuple):
    kind: str
    focus: NamedNode
    message: str
    """What is wrong and, on a second line, the remedy."""
    evidence: tuple[Quad, ...]


class ProvenanceGraph:
    """Holds what it has read, so the view must not change meanwhile."""

    def __init__(self, view: GraphView) -> None:
        self.view = view
        self._near: dict[tuple[NamedNode, bool], dict[NamedNode, list[Quad]] | None] = {}
        self._narrower: dict[tuple[NamedNode, ...], frozenset[NamedNode]] = {}
        self._children: dict[NamedNode, list[NamedNode]] = {}
        self._wider: dict[NamedNode, frozenset[NamedNode]] = {}

    def properties(self, terms: tuple[NamedNode, ...]) -> frozenset[NamedNode]:
        """Return some properties with all that the ontology or users place under them."""
        if terms not in self._narrower:
            self._narrower[terms] = frozenset(closure(terms, self._under))
        return self._narrower[terms]

    def superclasses(self, kind: object) -> frozenset[NamedNode]:
        if not isinstance(kind, NamedNode):
            return frozenset()
        if kind not in self._wider:
            self._wider[kind] = frozenset(closure([kind], lambda each: self.view.nodes(each, RDFS.subClassOf)))
        return self._wider[kind]

    def classes(self, node: NamedNode) -> frozenset[NamedNode]:
        return frozenset[NamedNode]().union(*(self.superclasses(each.object) for each in self.at(node, (RDF.type,))))

    def changes(self, node: NamedNode) -> bool:
        """Tell whether a node stands for data over all its versions, which may feed itself and be read at any time."""
        kinds = self.classes(node)
        return KG.Object not in kinds and not kinds.isdisjoint(_CHANGING)

    def is_version(self, node: NamedNode) -> bool:
        """Tell whether a node is an Object, other than the Data that a workflow's components pass to and fro."""
        return KG.Object in (kinds := self.classes(node)) and SPROV.Data not in kinds

    def at(self, node: NamedNode, terms: tuple[NamedNode, ...], *, inward: bool = False) -> Iterator[Quad]:
        """Yield the quads from a node, or to it, by some properties. Those of a hub are read only as far as asked."""
        if not terms:
            return
        if (node, inward) not in self._near:
            self._near[node, inward] = self._read(node, inward)
        near, wanted = self._near[node, inward], self.properties(terms)
        if near is None:
            for predicate in sorted(wanted, key=str):
                found = self.view.match(None, predicate, node) if inward else self.view.match(node, predicate)
                yield from filter(is_stated, found)
        elif not wanted.isdisjoint(near):
            yield from (quad for predicate, quads in near.items() if predicate in wanted for quad in quads)

    def links(self, relation: Relation, node: NamedNode, *, inward: bool = False) -> Iterator[Link]:
        """Yield the links to what a node depends on, or with `inward` from what depends on it."""
        for quad in self.at(node, relation.direct, inward=inward):
            yield from _link(relation, quad.subject, quad.object, quad)
        for quad in self.at(node, relation.inverse, inward=not inward):
            yield from _link(relation, quad.object, quad.subject, quad)
        for quad in self.at(node, (relation.target,) if inward else relation.qualifiers, inward=inward):
            yield from self._qualified(relation, quad, inward)

    def stated_by(self, relation: Relation, quad: Quad) -> Iterator[Link]:
        """Yield the links that a quad states, alone or as half of a qualified form."""
        predicate = quad.predicate
        if predicate in self.properties(relation.direct):
            yield from _link(relation, quad.subject, quad.object, quad)
        elif predicate in self.properties(relation.inverse):
            yield from _link(relation, quad.object, quad.subject, quad)
        elif predicate in self.properties(relation.qualifiers):
            yield from self._qualified(relation, quad, inward=False)
        elif predicate in self.properties((relation.target,)):
            yield from self._qualified(relation, quad, inward=True)

    def all_links(self, relation: Relation) -> Iterator[Link]:
        for quad in self.all_quads((*relation.direct, *relation.inverse, *relation.qualifiers)):
            yield from self.stated_by(relation, quad)

    def all_quads(self, terms: tuple[NamedNode, ...]) -> Iterator[Quad]:
        for predicate in sorted(self.properties(terms), key=str):
            yield from filter(is_stated, self.view.match(None, predicate))

    def quads_of(self, statements: list[Statement]) -> list[Quad]:
        return [quad for statement in statements for quad in self.view.match(*statement) if is_stated(quad)]

    def moments(self, node: NamedNode, direct: NamedNode, *qualifiers: NamedNode) -> list[Moment]:
        """Return the times that a node has by a property, or as the `prov:atTime` of a qualified form."""
        quads = list(self.at(node, (direct,)))
        for quad in self.at(node, qualifiers):
            quads += self.at(quad.object, (PROV.atTime,)) if isinstance(quad.object, NamedNode) else ()
        return list(filter(None, map(_moment, quads)))

    def twins(self, node: NamedNode) -> dict[NamedNode, tuple[Quad, ...]]:
        """Return a node and those that are said to be the same, each with the links that lead to it."""
        found, order = {node: tuple[Quad, ...]()}, [node]
        for each in order:
            for quad in (*self.at(each, (OWL.sameAs,)), *self.at(each, (OWL.sameAs,), inward=True)):
                twin = quad.object if quad.subject == each else quad.subject
                if isinstance(twin, NamedNode) and twin not in found and len(found) < MOST_SAME:
                    found[twin] = (*found[each], quad)
                    order.append(twin)
        return found

    def forget_nodes(self, most: int) -> None:
        """Bound the memory of a walk over the whole store."""
        if len(self._near) > most:
            self._near.clear()

    def _under(self, term: NamedNode) -> list[NamedNode]:
        if term not in self._children:
            same = [*self.view.subjects(OWL.equivalentProperty, term), *self.view.nodes(term, OWL.equivalentProperty)]
            self._children[term] = self.view.subjects(RDFS.subPropertyOf, term) + same
        return self._children[term]

    def _read(self, node: NamedNode, inward: bool) -> dict[NamedNode, list[Quad]] | None:
        first = list(islice(self.view.match(None, None, node) if inward else self.view.match(node), _FEW))
        if len(first) == _FEW:
            return None
        near: dict[NamedNode, list[Quad]] = {}
        for quad in filter(is_stated, first):
            near.setdefault(quad.predicate, []).append(quad)
        return near

    def _qualified(self, relation: Relation, half: Quad, inward: bool) -> Iterator[Link]:
        if isinstance(middle := half.subject if inward else half.object, NamedNode):
            for other in self.at(middle, relation.qualifiers if inward else (relation.target,), inward=inward):
                first, second = (other, half) if inward else (half, other)
                yield from _link(relation, first.subject, second.object, first, second)


def _moment(quad: Quad) -> Moment | None:
    """Read a date or a time in ISO 8601, whatever its datatype."""
    if not isinstance(quad.object, Literal) or not (found := _ISO_TIME.fullmatch(quad.object.value)):
        return None
    day, clock, seconds, zone = found.groups("")
    try:
        time = datetime.fromisoformat(f"{day}T{clock or '00:00'}{seconds}{zone}")
    except ValueError:
        return None
    return Moment(time, 0 if seconds else 60 if clock else 24 * 3600, quad)


def _link(relation: Relation, node: object, target: object, *quads: Quad) -> tuple[Link, ...]:
    is_link = isinstance(node, NamedNode) and isinstance(target, NamedNode)
    return (Link(relation, cast(NamedNode, node), cast(NamedNode, target), quads),) if is_link else ()
