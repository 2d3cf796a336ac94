"""Describes any one IRI for its page: all its statements, and some of those that point to it."""

from collections import defaultdict
from typing import cast

from msgspec import Struct
from pyoxigraph import NamedNode, Quad, Triple

from kg.explore.process_profile import name_of
from kg.explore.saved.first_rows import Cell
from kg.model.graphs import origin_of
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

_VALUES_SHOWN = 100
_LINKS_READ = 1000


class Fact(Struct):
    value: Cell
    label: str | None
    origin: str | None
    """`None` in the ontology, the log, and users' own graphs."""


class Property(Struct):
    iri: str
    facts: list[Fact]
    total: int


class Resource(Struct):
    iri: str
    label: str | None
    types: list[str]
    stated: list[Property]
    """Where it is the subject."""
    linked: list[Property]
    """Where it is the object."""
    more_links: bool


def describe_resource(view: GraphView, node: NamedNode) -> Resource:
    links = view.quads(None, None, node, _LINKS_READ + 1)
    named = [quad for quad in links[:_LINKS_READ] if isinstance(quad.subject, NamedNode)]
    return Resource(
        iri=node.value,
        label=_label(view, node),
        types=sorted({kind.value for kind in view.nodes(node, RDF.type)}),
        stated=_properties(view, _stated(view, node), "object"),
        linked=_properties(view, named, "subject"),
        more_links=len(links) > _LINKS_READ,
    )


def resource_triples(view: GraphView, node: NamedNode) -> list[Triple]:
    """Return a node's statements, and those of its Facets, which mean nothing apart from it."""
    return list({quad.triple: None for each in (node, *view.nodes(node, KG.facet)) for quad in _stated(view, each)})


def _stated(view: GraphView, node: NamedNode) -> list[Quad]:
    return [quad for quad in view.quads(node) if quad.predicate != KG.outranked]


def _properties(view: GraphView, quads: list[Quad], end: str) -> list[Property]:
    origins: defaultdict[NamedNode, dict[object, str | None]] = defaultdict(dict)
    for quad in quads:
        origin = origin_of(cast(NamedNode, quad.graph_name))
        values, value = origins[quad.predicate], getattr(quad, end)
        values[value] = origin.value if origin else values.get(value)
    found = []
    for predicate in sorted(origins, key=lambda each: (not each.value.startswith(KG.IRI), each.value)):
        values = origins[predicate]
        shown = sorted(values, key=str)[:_VALUES_SHOWN]
        facts = [Fact(Cell.of(value), _label(view, value), values[value]) for value in shown]
        found.append(Property(predicate.value, facts, len(values)))
    return found


def _label(view: GraphView, term: object) -> str | None:
    if not isinstance(term, NamedNode):
        return None
    if keys := view.values(term, KG.key):
        return f"{keys[0].value} = {', '.join(value.value for value in view.values(term, KG.value))}"
    return None if (name := name_of(view, term)) == term.value else name
