"""Tells which pushed statements replace each other: a property's single values, and a run's Facets with one key."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

from pyoxigraph import DefaultGraph, NamedNode, Quad

from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG, RDFS
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView

Slot = tuple[NamedNode, str | None]


@cache
def keyed() -> frozenset[object]:
    """Return the properties, such as `kg:parameter`, that have one Facet for each key. `kg:facet` may have several."""
    ranges = (each for each in ontology().triples if each.predicate == RDFS.range and each.object == KG.Facet)
    return frozenset(each.subject for each in ranges) - {KG.facet, KG.metadataTerm}


class Slots:
    """A Facet's key is read from the quads that are being pushed, from the graph, or from a document that lost."""

    def __init__(self, view: GraphView, pushed: Iterable[Quad] = ()) -> None:
        self._view = view
        self._keys = {quad.subject: statement_in(quad)[2].value for quad in pushed if quad.predicate == KG.key}

    def of(self, statement: Statement) -> Slot | None:
        _, predicate, facet = statement
        if predicate not in keyed() or not isinstance(facet, NamedNode):
            return slot_of(statement)
        key = self._keys.get(facet) or self._view.text(facet, KG.key) or self._recorded_key(facet)
        return (predicate, key) if key else None

    def of_quad(self, quad: Quad) -> Slot | None:
        """Return the slot of a quad in the default graph. Those of named graphs replace nothing."""
        return self.of(statement_in(quad)) if quad.graph_name == DefaultGraph() else None

    def _recorded_key(self, facet: NamedNode) -> str | None:
        said = chain(*self._view.documents().by_others(None, facet))
        return next((statement_in(quad)[2].value for quad in said if quad.predicate == KG.key), None)
