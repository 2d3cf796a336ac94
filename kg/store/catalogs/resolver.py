"""The layout of graphs: which one holds a statement, and who may read it.

A Catalog has a graph for each origin and one for its events: `urn:kg:graph:CATALOG:PART`. A link between two
Catalogs lies in `urn:kg:graph:ONE+OTHER:ORIGIN`, and co-parents need the Catalog of a run that read them as well.
"""

import re
from contextlib import suppress
from functools import cache
from typing import cast

import pyoxigraph
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from kg.model.change import Origin
from kg.model.errors import Forbidden
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.catalogs import anchors
from kg.store.catalogs.anchors import Anchor, implied_anchor, is_location, stored_anchor, whole_of
from kg.store.catalogs.shared_runs import witnesses

Graph = NamedNode | DefaultGraph
DEFAULT_CATALOG = "default"
EVENTS = "events"
ONTOLOGY = NamedNode("https://w3id.org/lake-kg")
SYSTEM = anchors.SYSTEM
AUDIENCE = NamedNode("urn:kg:system:audience")
NOBODY = "~"
"""The key of no Catalog, and the start of every key that stands for several."""
SHARED = {"area": KG.Area, "project": KG.Project, "object-type": KG.ObjectType, "agent": KG.Agent}
_SHARED_PREFIXES = tuple(f"urn:kg:{word}:" for word in SHARED)
_VOCABULARIES = (ONTOLOGY.value, "http://www.w3.org/", *_SHARED_PREFIXES)
_NEVER_ANCHORED = (*_VOCABULARIES, "urn:kg:catalog:", "urn:kg:system")
_PREFIX = "urn:kg:graph:"
_CATALOG = re.compile(r"urn:kg:catalog:([a-z0-9_.-]+)")
_REJECTED_LINK = re.compile(r"<[^>]*> <([^>]*)>")


@cache
def graph(part: str, *catalogs: str) -> NamedNode:
    return NamedNode(f"{_PREFIX}{'+'.join(sorted(set(catalogs)))}:{part}")


@cache
def origin_of(name: NamedNode) -> Origin | None:
    part = name.value.rpartition(":")[2]
    return Origin(part) if name.value.startswith(_PREFIX) and part != EVENTS else None


def catalogs_of(name: NamedNode) -> frozenset[str] | None:
    """The Catalogs on which a graph's reader or writer needs rights. `None` for a graph of another kind."""
    if name.value.startswith(_PREFIX):
        return frozenset(name.value.removeprefix(_PREFIX).rpartition(":")[0].split("+"))
    return None


def readable(database: pyoxigraph.Store, catalogs: frozenset[str]) -> list[NamedNode]:
    """The graphs that the readers of these Catalogs may read."""
    homes = Homes(database)
    keys = catalogs | {key for key, audience in audiences(database).items() if audience & catalogs}

    def is_readable(name: NamedNode) -> bool:
        needed = {homes.of(name)} if is_users(name) else catalogs_of(name)
        return needed is not None and needed <= keys

    return [ONTOLOGY, *(name for name in database.named_graphs() if isinstance(name, NamedNode) and is_readable(name))]


def audiences(database: pyoxigraph.Store) -> dict[str, frozenset[str]]:
    """The keys that stand for several Catalogs in the names of graphs. A right on any one of them is enough."""
    found = database.quads_for_pattern(None, AUDIENCE, None, SYSTEM)
    return {_name_of(quad.subject): frozenset(cast(Literal, quad.object).value.split()) for quad in found}


def is_shared(node: NamedNode) -> bool:
    """An Area, Project, Object type or Agent that is known by name alone."""
    return node.value.startswith(_SHARED_PREFIXES) and "#" not in node.value


def names_shared(statement: Statement) -> bool:
    return statement[1] in (RDF.type, RDFS.label) and is_shared(statement[0])


def catalog_names(database: pyoxigraph.Store) -> frozenset[str]:
    found = database.quads_for_pattern(None, KG.directory, None, SYSTEM)
    return frozenset((DEFAULT_CATALOG, *(_name_of(quad.subject) for quad in found)))


def public_catalogs(database: pyoxigraph.Store) -> frozenset[str]:
    found = database.quads_for_pattern(None, KG.public, Literal(True), SYSTEM)
    return frozenset(_name_of(quad.subject) for quad in found)


def _name_of(catalog: object) -> str:
    return cast(NamedNode, catalog).value.rpartition(":")[2]


class Homes:
    """Which Catalog each node belongs to: the one with the nearest directory above it or its anchor, or `default`."""

    def __init__(self, database: pyoxigraph.Store) -> None:
        self._database = database
        self._directories = {
            str(quad.object.value).removesuffix("/"): _name_of(quad.subject)
            for quad in database.quads_for_pattern(None, KG.directory, None, SYSTEM)
            if not isinstance(quad.object, pyoxigraph.Triple)
        }
        self.has_catalogs = bool(self._directories)
        self._directories |= {iris.named("catalog", name).value: name for name in self._directories.values()}
        self._claimed: dict[str, str | None] = {}
        self._anchors: dict[NamedNode, Anchor | None] = {}
        self._names: dict[NamedNode, str] = {}

    def of(self, node: NamedNode) -> str:
        if not self.has_catalogs:
            return DEFAULT_CATALOG
        if catalog := self._claiming(node.value):
            return catalog
        anchor = self.anchor(whole_of(node))
        return (anchor and self._claiming(anchor.place)) or DEFAULT_CATALOG

    def of_news(self, subject: NamedNode) -> str:
        """The Catalog that logs an event. One logs its own, even as it is being made or removed."""
        return own[1] if (own := _CATALOG.fullmatch(subject.value)) else self.of(subject)

    def anchor(self, node: NamedNode) -> Anchor | None:
        if node not in self._anchors:
            held = None if self._claiming(node.value) else stored_anchor(self._database, node)
            self._anchors[node] = held or (None if self.is_fixed(node) else implied_anchor(self._database, node))
        return self._anchors[node]

    def assume(self, node: NamedNode, anchor: Anchor) -> None:
        """Answer as if an anchor were stored already."""
        self._anchors[node] = anchor

    def is_fixed(self, node: NamedNode) -> bool:
        """Whether nothing that is said of a node can change its home."""
        return bool(self._claiming(node.value)) or node.value.startswith(_NEVER_ANCHORED) or self._is_dataset(node)

    def is_named(self, node: NamedNode) -> bool:
        """Whether a shared node has been given a type or a label."""
        return self._audience(node) != NOBODY

    def graph_for(self, origin: Origin, statement: Statement) -> NamedNode:
        if not self.has_catalogs:
            return graph(origin, DEFAULT_CATALOG)
        subject, predicate, target = statement
        if names_shared(statement):
            return graph(origin, self._audience(subject))
        if predicate == KG.coParent and origin == Origin.INFERRED and isinstance(target, NamedNode):
            ends = {self.of(subject), self.of(target)}
            runs = set(map(self.of, witnesses(self._database, *sorted((subject, target), key=str))))
            return graph(origin, *ends, *(sorted(runs)[:1] if ends.isdisjoint(runs) else ()))
        if predicate == KG.rejected and (link := _REJECTED_LINK.fullmatch(target.value)):
            # A rejection names the far end of the link that it refuses.
            with suppress(ValueError):
                target = NamedNode(link[1])
        for node in (subject, target):
            # Even the name of a link's node gives its far end away.
            if isinstance(node, NamedNode) and (far := iris.link_target(node)):
                return graph(origin, self.of(subject), self.of(node), self.of(far))
        if isinstance(target, NamedNode) and predicate != RDF.type and self._is_catalogued(target):
            return graph(origin, self.of(subject), self.of(target))
        return graph(origin, self.of(subject))

    def _claiming(self, location: str) -> str | None:
        place = whole = location.partition("#")[0]
        if whole not in self._claimed:
            while place and place not in self._directories:
                place = place.rpartition("/")[0]
            self._claimed[whole] = self._directories.get(place)
        return self._claimed[whole]

    def _audience(self, node: NamedNode) -> str:
        """A shared name stays where `share` last put it, and a new one waits for that out of sight."""
        if node not in self._names:
            said = (
                quad for link in (RDF.type, RDFS.label) for quad in self._database.quads_for_pattern(node, link, None)
            )
            keys = (key for quad in said for key in catalogs_of(cast(NamedNode, quad.graph_name)) or ())
            self._names[node] = next(keys, NOBODY)
        return self._names[node]

    def _is_catalogued(self, node: NamedNode) -> bool:
        """Unlike a class or an outside term, whose name gives nothing away."""
        if self._claiming(node.value) or is_location(node):
            return True
        if node.value.startswith(_VOCABULARIES):
            return False
        return self.anchor(whole := whole_of(node)) is not None or self._is_dataset(whole)

    def _is_dataset(self, node: NamedNode) -> bool:
        return next(self._database.quads_for_pattern(node, KG.catalog, None), None) is not None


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
