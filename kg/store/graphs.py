"""The layout of graphs: which one holds a statement, and who may read it.

A Catalog has a graph for each origin and one for its events: `urn:kg:graph:CATALOG:PART`. A link between two
Catalogs lies in `urn:kg:graph:ONE+OTHER:ORIGIN`.
"""

import re
from contextlib import suppress
from functools import cache
from typing import cast

import pyoxigraph
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from kg.model import iris
from kg.model.change import Origin
from kg.model.errors import Forbidden
from kg.model.terms import Statement
from kg.model.vocabulary import KG

Graph = NamedNode | DefaultGraph
DEFAULT_CATALOG = "default"
EVENTS = "events"
ONTOLOGY = NamedNode("https://w3id.org/lake-kg")
SYSTEM = NamedNode("urn:kg:system")
_PREFIX = "urn:kg:graph:"
_REJECTED_LINK = re.compile(r"<[^>]*> <([^>]*)>")


@cache
def graph(part: str, *catalogs: str) -> NamedNode:
    return NamedNode(f"{_PREFIX}{'+'.join(sorted(set(catalogs)))}:{part}")


@cache
def origin_of(name: NamedNode) -> Origin | None:
    part = name.value.rpartition(":")[2]
    return Origin(part) if name.value.startswith(_PREFIX) and part != EVENTS else None


def catalogs_of(name: NamedNode) -> frozenset[str] | None:
    """The Catalogs on which a graph's reader or writer needs rights. `None` keeps it for administrators."""
    if name.value.startswith(_PREFIX):
        return frozenset(name.value.removeprefix(_PREFIX).rpartition(":")[0].split("+"))
    return None


def readable(database: pyoxigraph.Store, catalogs: frozenset[str]) -> list[NamedNode]:
    """The graphs that the readers of these Catalogs may read."""
    names = (name for name in database.named_graphs() if isinstance(name, NamedNode))
    return [ONTOLOGY, *(name for name in names if (needed := catalogs_of(name)) and needed <= catalogs)]


def catalog_names(database: pyoxigraph.Store) -> frozenset[str]:
    found = database.quads_for_pattern(None, KG.directory, None, SYSTEM)
    return frozenset((DEFAULT_CATALOG, *(_name_of(quad.subject) for quad in found)))


def public_catalogs(database: pyoxigraph.Store) -> frozenset[str]:
    found = database.quads_for_pattern(None, NamedNode(KG.IRI + "public"), Literal(True), SYSTEM)
    return frozenset(_name_of(quad.subject) for quad in found)


def _name_of(catalog: object) -> str:
    return cast(NamedNode, catalog).value.rpartition(":")[2]


class Homes:
    """Which Catalog each node belongs to: the one with the nearest directory above it, or else `default`."""

    def __init__(self, database: pyoxigraph.Store) -> None:
        self._database = database
        self._directories = {
            str(quad.object.value).removesuffix("/"): quad.subject.value.rpartition(":")[2]
            for quad in database.quads_for_pattern(None, KG.directory, None, SYSTEM)
            if isinstance(quad.subject, NamedNode) and not isinstance(quad.object, pyoxigraph.Triple)
        }

    def of(self, node: NamedNode) -> str:
        place = node.value.partition("#")[0] if self._directories else ""
        while place:
            if catalog := self._directories.get(place):
                return catalog
            place = place.rpartition("/")[0]
        return DEFAULT_CATALOG

    def graph_for(self, origin: Origin, statement: Statement) -> NamedNode:
        if not self._directories:
            return graph(origin, DEFAULT_CATALOG)
        subject, predicate, target = statement
        if predicate == KG.rejected and (link := _REJECTED_LINK.fullmatch(target.value)):
            # A rejection names the far end of the link that it refuses.
            with suppress(ValueError):
                target = NamedNode(link[1])
        for node in (subject, target):
            # Even the name of a link's node gives its far end away.
            if isinstance(node, NamedNode) and (far := iris.link_target(node)):
                return graph(origin, self.of(subject), self.of(node), self.of(far))
        if isinstance(target, NamedNode) and self._is_catalogued(target):
            return graph(origin, self.of(subject), self.of(target))
        return graph(origin, self.of(subject))

    def _is_catalogued(self, node: NamedNode) -> bool:
        """Unlike a class or an outside term, whose name gives nothing away."""
        if self.of(node) != DEFAULT_CATALOG:
            return True
        return next(self._database.quads_for_pattern(iris.owner_of(node), KG.catalog, None), None) is not None


def is_users(name: NamedNode) -> bool:
    """Whether a graph is one that users name and fill themselves."""
    value = name.value  # a document's unnamed graph gets the IRI of a blank node
    return name != ONTOLOGY and (not value.startswith("urn:kg:") or value.startswith("urn:kg:node:"))


def writable(name: Graph) -> Graph:
    """Where a write to a graph goes. To writers, the default graph and the pushed graphs are one."""
    if isinstance(name, DefaultGraph) or is_users(name):
        return name
    if name.value.startswith(_PREFIX) and name.value.endswith(f":{Origin.PUSHED}"):
        return DefaultGraph()
    raise Forbidden(f"the graph {name} is read-only", "Write to the default graph, or to a graph with a name of yours.")


def contents(database: pyoxigraph.Store, allowed: list[NamedNode] | None, name: Graph) -> list[Quad]:
    """The quads of a graph, if it is among the `readable` ones. Those of the default graph are what was pushed."""
    stored = (database.quads_for_pattern(None, None, None, part) for part in _parts(database, allowed, name))
    return [Quad(quad.subject, quad.predicate, quad.object, name) for quads in stored for quad in quads]


def is_empty(database: pyoxigraph.Store, allowed: list[NamedNode] | None, name: Graph) -> bool:
    stored = (database.quads_for_pattern(None, None, None, part) for part in _parts(database, allowed, name))
    return all(next(quads, None) is None for quads in stored)


def _parts(database: pyoxigraph.Store, allowed: list[NamedNode] | None, name: Graph) -> list[NamedNode]:
    if isinstance(name, NamedNode):
        return [name] if allowed is None or name in allowed else []
    names = database.named_graphs() if allowed is None else allowed
    return [each for each in names if isinstance(each, NamedNode) and origin_of(each) == Origin.PUSHED]
