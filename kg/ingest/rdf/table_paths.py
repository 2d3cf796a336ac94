"""Reads the path of a table or a member as the catalog prints it, `shop.sqlite#Customer`, as that Dataset's IRI."""

from functools import cache
from typing import Any

from pyoxigraph import NamedNode, Quad

from kg.rdf.data_classes import declared_as_no_data
from kg.rdf.locations import normalize_iri
from kg.rdf.table_paths import may_name_table, table_named
from kg.rdf.vocabulary import RDF
from kg.store.graph.view import GraphView


def resolve_table_paths(view: GraphView, quads: list[Quad]) -> list[Quad]:
    """Name each table by its IRI. Before the crawl, the file's extension says whether it holds tables."""
    other_things = declared_as_no_data(quads)
    forwarding = view.forwarding()

    @cache
    def resolved(node: NamedNode) -> NamedNode:
        location, _, fragment = node.value.partition("#")
        if not may_name_table(fragment):
            return node
        try:
            file = forwarding.node(NamedNode(normalize_iri(location)))
        except ValueError:
            return node
        may_guess = node not in other_things and not view.has(node, RDF.type)
        return table_named(view, file, fragment, may_guess=may_guess) or node

    def renamed(quad: Quad) -> Quad:
        subject, value = term(given := quad.subject), term(stated := quad.object)
        return quad if (subject, value) == (given, stated) else Quad(subject, quad.predicate, value, quad.graph_name)

    def term(given: Any) -> Any:
        return resolved(given) if type(given) is NamedNode and "#" in given.value else given

    return list(map(renamed, quads))
