"""Decides which Catalog a node belongs to, which graph holds a statement, and who may read each graph.

A thing with no location is anchored to one, and belongs to whichever Catalog has that. An anchor lies in the system
graph, under a hash and as a literal, so that it is no statement about either end.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.catalogs import Catalog, Requirement
from kg.backend.reading import QuadSource
from kg.model.caller import Caller
from kg.model.change import Edit, Origin
from kg.model.graphs import DEFAULT_CATALOG, ONTOLOGY, SYSTEM, catalogs_of, graph, is_users
from kg.rdf import iris
from kg.rdf.iris import whole_of
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, PROV, RDF, RDFS
from kg.store.catalogs import definitions
from kg.store.catalogs.shared_runs import shared_runs

BELONGS_TO = (PROV.specializationOf, NamedNode(RDF.IRI + "subject"))
"""An Object lives with its Dataset, and the properties of a relationship with its source."""
OUTPUTS = (KG.output, KG.writesTo, NamedNode(PROV.IRI + "generated"), *BELONGS_TO)
INPUTS = (KG.input, KG.readsFrom, NamedNode(PROV.IRI + "used"))
FOLLOWERS = (KG.operationType, KG.step)
"""What an Operation takes along."""
WORK = frozenset((KG.Operation, KG.OperationType, NamedNode(PROV.IRI + "Activity")))
_ANCHORED = WORK | {KG.Object, NamedNode(RDF.IRI + "Statement")}
_ANCHOR = NamedNode("urn:kg:system:anchor")
_LOCATION = re.compile(r"(?!https?:)[^/]+://|urn:openlineage:")
_RUNS_ASKED = 20
_DEFAULT_GRAPHS = {origin: graph(origin, DEFAULT_CATALOG) for origin in Origin}
AUDIENCE = NamedNode("urn:kg:system:audience")
NOBODY = "~"
"""The key of no Catalog, and the start of every key that stands for several."""
SHARED = {"area": KG.Area, "project": KG.Project, "object-type": KG.ObjectType, "agent": KG.Agent}
_SHARED_PREFIXES = tuple(f"urn:kg:{word}:" for word in SHARED)
_VOCABULARIES = (ONTOLOGY.value, "http://www.w3.org/", *_SHARED_PREFIXES)
_NEVER_ANCHORED = (*_VOCABULARIES, "urn:kg:catalog:", "urn:kg:system")
_CATALOG = re.compile(r"urn:kg:catalog:([a-z0-9_.-]+)")
_REJECTED_LINK = re.compile(r"<[^>]*> <([^>]*)>")


class Anchor(NamedTuple):
    place: str
    firm: bool
    """An anchor that is not firm gives way to the first output."""


def is_location(node: NamedNode) -> bool:
    return _LOCATION.match(node.value) is not None


def nearest_claim(directories: Mapping[str, str], place: str) -> str | None:
    """Return the Catalog of the nearest directory at or above a place. The directories have no closing slash."""
    while place and place not in directories:
        place = place.rpartition("/")[0]
    return directories.get(place)


def anchor_quad(node: NamedNode, anchor: Anchor) -> Quad:
    return Quad(_key(node), _ANCHOR, _anchor_text(anchor), SYSTEM)


def reanchoring(database: QuadSource, old: str, new: str) -> Edit:
    """Return the Edit that hands another Catalog all that is anchored to one by name."""
    edit = Edit()
    for firm in (False, True):
        before, after = (_anchor_text(Anchor(definitions.catalog_node(name).value, firm)) for name in (old, new))
        for quad in database.match(None, _ANCHOR, before, SYSTEM):
            edit.extend(Edit([Quad(quad.subject, _ANCHOR, after, SYSTEM)], [quad]))
    return edit


def moved_anchors(database: QuadSource, rename: Callable[[str], str]) -> Iterator[Edit]:
    """Yield an Edit for each anchor whose place gets another name."""
    for quad in database.match(None, _ANCHOR, None, SYSTEM):
        hold, _, place = cast(Literal, quad.object).value.partition(" ")
        if (new := rename(place)) != place:
            yield Edit([Quad(quad.subject, _ANCHOR, _anchor_text(Anchor(new, hold == "firm")), SYSTEM)], [quad])


def _anchor_text(anchor: Anchor) -> Literal:
    return Literal(f"{'firm' if anchor.firm else 'loose'} {anchor.place}")


def stored_anchor(database: QuadSource, node: NamedNode) -> Anchor | None:
    for quad in database.match(_key(node), _ANCHOR, None, SYSTEM):
        hold, _, place = cast(Literal, quad.object).value.partition(" ")
        return Anchor(place, hold == "firm")
    return None


def implied_anchor(database: QuadSource, node: NamedNode) -> Anchor | None:
    """For what was recorded before the store had any Catalog, and with it any anchors."""
    kinds = set(linked(database, node, RDF.type))
    if KG.Step in kinds:
        kin = list(_referrers(database, KG.step, node))
        kin += [run for kind in kin for run in _referrers(database, KG.operationType, kind)]
    elif kinds & _ANCHORED:
        kin = [node, *_referrers(database, KG.operationType, node)]
    else:
        return None
    for links, firm in ((OUTPUTS, True), (INPUTS, False)):
        for each in kin:
            if ends := linked(database, each, *links):
                versions_of = linked(database, ends[0], PROV.specializationOf)
                return Anchor(whole_of((versions_of or ends)[0]).value, firm)
    return None


def linked(database: QuadSource, node: NamedNode, *links: NamedNode) -> list[NamedNode]:
    values = (quad.object for link in links for quad in database.match(node, link, None))
    return sorted((value for value in values if isinstance(value, NamedNode)), key=str)


def _referrers(database: QuadSource, link: NamedNode, node: NamedNode) -> Iterator[NamedNode]:
    return (cast(NamedNode, quad.subject) for quad in islice(database.match(None, link, node), _RUNS_ASKED))


def _key(node: NamedNode) -> NamedNode:
    return iris.named("system", hashlib.blake2b(node.value.encode(), digest_size=16).hexdigest())


def readable(database: QuadSource, catalogs: frozenset[str]) -> list[NamedNode]:
    """The graphs that the readers of these Catalogs may read."""
    resolver = CatalogResolver(database)
    keys = catalogs | {key for key, audience in audiences(database).items() if audience & catalogs}

    def is_readable(name: NamedNode) -> bool:
        needed = {resolver.of(name)} if is_users(name) else catalogs_of(name)
        return needed is not None and needed <= keys

    return [ONTOLOGY, *filter(is_readable, database.graph_names())]


def audiences(database: QuadSource) -> dict[str, frozenset[str]]:
    """The keys that stand for several Catalogs in the names of graphs. A right on any one of them is enough."""
    found = database.match(None, AUDIENCE, None, SYSTEM)
    return {
        iris.last_name(cast(NamedNode, quad.subject)): frozenset(cast(Literal, quad.object).value.split())
        for quad in found
    }


def is_shared(node: NamedNode) -> bool:
    """An Area, Project, Object type or Agent that is known by name alone."""
    return node.value.startswith(_SHARED_PREFIXES) and "#" not in node.value


def names_shared(statement: Statement) -> bool:
    return statement[1] in (RDF.type, RDFS.label, KG.contact) and is_shared(statement[0])


def catalog_names(database: QuadSource) -> frozenset[str]:
    found = database.match(None, KG.directory, None, SYSTEM)
    return frozenset((DEFAULT_CATALOG, *(iris.last_name(cast(NamedNode, quad.subject)) for quad in found)))


def public_catalogs(database: QuadSource) -> frozenset[str]:
    found = database.match(None, KG.public, Literal(True), SYSTEM)
    return frozenset(iris.last_name(cast(NamedNode, quad.subject)) for quad in found)


class CatalogResolver:
    """Finds a node's Catalog: the one with the nearest directory above it or above its anchor, or else `default`.

    It remembers its answers, so make one for each step or question.
    """

    def __init__(self, database: QuadSource) -> None:
        self._database = database
        self.directories = {
            cast(NamedNode, quad.object).value.removesuffix("/"): iris.last_name(cast(NamedNode, quad.subject))
            for quad in database.match(None, KG.directory, None, SYSTEM)
        }
        self.has_catalogs = bool(self.directories)
        self.directories |= {iris.named("catalog", name).value: name for name in self.directories.values()}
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

    def of_event(self, subject: NamedNode) -> str:
        """The Catalog that logs an event. One logs its own, even as it is being made or removed."""
        return own[1] if (own := _CATALOG.fullmatch(subject.value)) else self.of(subject)

    def definitions(self) -> dict[str, Catalog]:
        return definitions.definitions(self._database)

    def boundaries(self) -> list[str]:
        """List the directories whose Catalog is not that of the folder around them."""
        claims = self.directories
        around = {place: nearest_claim(claims, place.rpartition("/")[0]) for place in claims if "://" in place}
        return [place for place, outer in around.items() if claims[place] != (outer or DEFAULT_CATALOG)]

    def requirements(self) -> dict[str, list[Requirement]]:
        return definitions.requirements(self._database)

    def is_open(self, caller: Caller, name: str) -> bool:
        return caller.admin or name in caller.reads or name in public_catalogs(self._database)

    def may_tell(self, source: NamedNode, target: NamedNode) -> bool:
        """Tell whether all who may read one node may also read what is said of a `source`."""
        return self.of(source) in {self.of(target), *public_catalogs(self._database)}

    def may_copy(self, original: Statement, copy: Statement) -> bool:
        """Tell whether all who would read a copy may read its original, in one of the graphs that hold that."""

        def needs(statement: Statement) -> frozenset[str]:
            return catalogs_of(self.graph_for(Origin.PUSHED, statement)) or frozenset()

        names = (cast(NamedNode, quad.graph_name) for quad in self._database.match(*original))
        ways = [frozenset([self.of(name)]) if is_users(name) else needs(original) for name in names]
        allowed = needs(copy) | public_catalogs(self._database)
        return any(way <= allowed for way in ways or [needs(original)])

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

    @property
    def graph_for(self) -> Callable[[Origin, Statement], NamedNode]:
        """Gives the graph that holds a claim."""
        # With no Catalogs only the origin counts. `get` ignores the statement, and spares a commit a call for each.
        return self._graph_for if self.has_catalogs else cast(Any, _DEFAULT_GRAPHS.get)

    def _graph_for(self, origin: Origin, statement: Statement) -> NamedNode:
        subject, predicate, target = statement
        if names_shared(statement):
            return graph(origin, self._audience(subject))
        if predicate == KG.coParent and origin == Origin.INFERRED and isinstance(target, NamedNode):
            # Co-parents give away a run that read both, so their reader needs the Catalog of such a run too.
            ends = {self.of(subject), self.of(target)}
            runs = set(map(self.of, shared_runs(self._database, *sorted((subject, target), key=str))))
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
        if (whole := location.partition("#")[0]) not in self._claimed:
            self._claimed[whole] = nearest_claim(self.directories, whole)
        return self._claimed[whole]

    def _audience(self, node: NamedNode) -> str:
        """A shared name stays where `share` last put it, and a new one waits for that out of sight."""
        if node not in self._names:
            said = (quad for link in (RDF.type, RDFS.label) for quad in self._database.match(node, link, None))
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
        return next(self._database.match(node, KG.catalog, None), None) is not None
