"""Reads the path of a table or a member as the catalog prints it, `shop.sqlite#Customer`, as that Dataset's IRI."""

import re
from functools import cache
from typing import Any

from pyoxigraph import NamedNode, Quad

from kg.rdf import iris
from kg.rdf.data_classes import declared_as_no_data
from kg.rdf.locations import decoded, normalize_iri
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.tables import is_only_table
from kg.store.graph.view import GraphView

_PRINTED = re.compile(r"([^#]++)#(?:table=|(?!(?:member|column|version|facet|node|link|step|schema)=))(.+)")
_FURTHER = re.compile(r"&(?=(?:column|version|facet|node)=)")
_HOLDS_TABLES = (".sqlite", ".sqlite3", ".db", ".duckdb", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HOLDS_MEMBERS = (".zip", ".tar", ".tgz", ".tar.gz")


def resolve_table_paths(view: GraphView, quads: list[Quad]) -> list[Quad]:
    """Name each table by its IRI. Before the crawl, the file's extension says whether it holds tables."""
    other_things = declared_as_no_data(quads)
    forwarding = view.forwarding()

    @cache
    def resolved(node: NamedNode) -> NamedNode:
        if not (printed := _PRINTED.fullmatch(node.value)):
            return node
        name, *further = _FURTHER.split(printed[2], maxsplit=1)
        try:
            file = forwarding.node(NamedNode(normalize_iri(printed[1])))
        except ValueError:
            return node
        if is_only_table(view, file, decoded(name)):
            return NamedNode("#".join((file.value, *further)))
        if node.value.startswith(f"{printed[1]}#table="):
            return node
        table, member = iris.table(file, decoded(name)), iris.member(file, decoded(name))
        found = next((part for part in (table, member) if view.has(part, KG.path)), None)
        if not found and node not in other_things and not view.has(node, RDF.type):
            place = file.value.lower()
            found = table if place.endswith(_HOLDS_TABLES) else member if place.endswith(_HOLDS_MEMBERS) else None
        return NamedNode("&".join((found.value, *further))) if found else node

    def renamed(quad: Quad) -> Quad:
        subject, value = term(given := quad.subject), term(stated := quad.object)
        return quad if (subject, value) == (given, stated) else Quad(subject, quad.predicate, value, quad.graph_name)

    def term(given: Any) -> Any:
        return resolved(given) if type(given) is NamedNode and "#" in given.value else given

    return list(map(renamed, quads))
