"""Reads and describes lineage nodes, in our terms and in plain PROV-O. A reader serves one question."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple, cast

from pyoxigraph import NamedNode, Quad

from kg.api.lineage import LineageNode, NodeKind
from kg.backend.reading import exists
from kg.explore.stewardship import Stewards
from kg.model.change import DERIVED
from kg.model.graphs import origin_of
from kg.rdf import iris
from kg.rdf.ids import id_of
from kg.rdf.locations import decoded
from kg.rdf.terms import zoned
from kg.rdf.vocabulary import DCT, KG, PREFIXES, PROV, RDF, RDFS
from kg.store.graph.restated import RESTATING, is_restated
from kg.store.graph.view import GraphView

ALL = sys.maxsize
_GRAPHS_PROBED = 12
_LAST_NAME = re.compile(r"[^/#:]+(?=[/#:]*$)")


class ProvRelation(NamedTuple):
    """The ways to say one thing: by a property, by its inverse, or through a qualifying node."""

    direct: tuple[NamedNode, ...]
    inverse: tuple[NamedNode, ...]
    qualified: tuple[NamedNode, ...]
    influencer: NamedNode


USED = ProvRelation((KG.readsFrom, PROV.used), (), (PROV.qualifiedUsage,), PROV.entity)
GENERATED_BY = ProvRelation(
    (PROV.wasGeneratedBy,), (KG.writesTo, PROV.generated), (PROV.qualifiedGeneration,), PROV.activity
)
DERIVED_FROM = ProvRelation(
    (PROV.wasDerivedFrom, PROV.wasRevisionOf, PROV.wasQuotedFrom, PROV.hadPrimarySource),
    (),
    (PROV.qualifiedDerivation, PROV.qualifiedRevision, PROV.qualifiedQuotation, PROV.qualifiedPrimarySource),
    PROV.entity,
)
REVISION_OF = ProvRelation((PROV.wasRevisionOf,), (), (PROV.qualifiedRevision,), PROV.entity)
INFORMED_BY = ProvRelation((PROV.wasInformedBy,), (), (PROV.qualifiedCommunication,), PROV.activity)
HAD_MEMBER = ProvRelation((PROV.hadMember,), (), (), PROV.entity)
CREDITED_TO = ProvRelation(
    (PROV.wasAssociatedWith, PROV.wasAttributedTo, PROV.actedOnBehalfOf),
    (),
    (PROV.qualifiedAssociation, PROV.qualifiedAttribution),
    PROV.agent,
)


class Reader:
    def __init__(self, view: GraphView, stated_only: bool = False) -> None:
        """Start a reader. `stated_only` skips the PROV-O properties that only the rules use, as they repeat ours."""
        self.view = view
        self._stated_only = stated_only
        self._graphs: list[NamedNode] | None = None
        self._relations = _relations_in_use(view, stated_only)
        self._followed: dict[tuple[NamedNode, ProvRelation, bool], list[NamedNode]] = {}
        self._texts: dict[tuple[NamedNode, NamedNode], str | None] = {}
        self._links: dict[tuple[NamedNode, NamedNode, bool], tuple[int, list[object]]] = {}
        self._last_runs: dict[NamedNode, NamedNode | None] = {}

    @cached_property
    def stewards(self) -> Stewards:
        return Stewards(self.view)

    def out(self, node: NamedNode, predicate: NamedNode, limit: int = ALL) -> list[NamedNode]:
        return self._linked(node, predicate, limit, back=False)

    def into(self, node: NamedNode, predicate: NamedNode, limit: int = ALL) -> list[NamedNode]:
        return self._linked(node, predicate, limit, back=True)

    def one(self, node: NamedNode, predicate: NamedNode) -> NamedNode | None:
        return next(iter(self.out(node, predicate, 1)), None)

    def text(self, node: NamedNode, predicate: NamedNode) -> str | None:
        if (key := (node, predicate)) not in self._texts:
            found = self.view.quads(node, predicate, None, 1)
            self._texts[key] = getattr(found[0].object, "value", None) if found else None
        return self._texts[key]

    def number(self, node: NamedNode, predicate: NamedNode) -> float | None:
        with suppress(ValueError):
            if (text := self.text(node, predicate)) and math.isfinite(number := float(text)):
                return number
        return None

    def follow(self, node: NamedNode, relation: ProvRelation, limit: int = ALL, back: bool = False) -> list[NamedNode]:
        """List what the node is related to or, going `back`, what is related to it."""
        if (key := (node, relation, back)) in self._followed:
            return self._followed[key][:limit]
        direct, inverse, qualified, influencer = self.in_use(relation)
        along, against = (self.into, self.out) if back else (self.out, self.into)
        found: list[NamedNode] = []
        for predicate in direct:
            found += along(node, predicate, limit)
        for predicate in inverse:
            found += against(node, predicate, limit)
        for predicate in qualified:
            first, second = (influencer, predicate) if back else (predicate, influencer)
            found += (end for middle in along(node, first) for end in along(middle, second))
        if len(found := list(dict.fromkeys(found))) < limit:
            self._followed[key] = found
        return found[:limit]

    def members(self, node: NamedNode, limit: int, back: bool = False) -> list[NamedNode]:
        """List a collection's members or, going `back`, a node's collections. A workflow's granules are no inputs."""
        found = self.follow(node, HAD_MEMBER, ALL if back else limit, back)
        return [other for other in found if not self._is_of_workflow(other if back else node)]

    def in_use(self, relation: ProvRelation) -> ProvRelation:
        if relation not in self._relations:
            direct, inverse, qualified = (tuple(filter(self._occurs, each)) for each in relation[:3])
            self._relations[relation] = ProvRelation(direct, inverse, qualified, relation.influencer)
        return self._relations[relation]

    def label(self, node: NamedNode) -> str:
        if label := self.text(node, RDFS.label) or self.text(node, DCT.title):
            return label
        return decoded(found[0]) if (found := _LAST_NAME.search(node.value)) else node.value

    def current(self, dataset: NamedNode) -> NamedNode | None:
        return self.one(dataset, KG.current)

    def dataset_of(self, node: NamedNode) -> NamedNode:
        """Return the Dataset of a version, or any other node unchanged."""
        if "#version=" in node.value or "&version=" in node.value:
            return iris.owner_of(node)
        return self.one(node, PROV.specializationOf) or node

    def chain(self, version: NamedNode | None) -> Iterator[NamedNode]:
        """Yield a version and those before it."""
        seen = set()
        while version is not None and version not in seen:
            seen.add(version)
            yield version
            version = self.one(version, KG.isVersionOf)

    def last_run(self, dataset: NamedNode) -> NamedNode | None:
        """Find the run that last wrote or tried to. A failed attempt hangs off the current version, so it is later."""
        if dataset not in self._last_runs:
            current = self.current(dataset)
            anchor, link = (current, KG.isVersionOf) if current else (dataset, PROV.specializationOf)
            attempts = self.into(anchor, link)
            runs = [run for attempt in attempts for run in self.into(attempt, KG.writesTo, 1)]
            runs.sort(key=lambda run: instant(self.run_time(run)), reverse=True)
            self._last_runs[dataset] = next(iter(runs or (self.into(current, KG.writesTo, 1) if current else ())), None)
        return self._last_runs[dataset]

    def process_of(self, run: NamedNode) -> tuple[str | None, str]:
        """Return the IRI of a run's process, and the best name for what it did."""
        process = self.text(run, KG.operationType)
        return process, self.label(NamedNode(process) if process and not self.text(run, RDFS.label) else run)

    def run_time(self, run: NamedNode) -> str | None:
        return self.text(run, PROV.startedAtTime) or self.text(run, PROV.endedAtTime) or self.text(run, DCT.modified)

    def version_time(self, version: NamedNode) -> str | None:
        for run in self.follow(version, GENERATED_BY):
            if time := self.text(run, PROV.endedAtTime) or self.run_time(run):
                return time
        return self.text(version, PROV.generatedAtTime) or self.text(version, DCT.modified)

    def modified(self, version: NamedNode) -> str | None:
        """Return when a version was written: by its own word, or else by its run's."""
        return self.text(version, DCT.modified) or self.version_time(version)

    def status(self, version: NamedNode) -> str | None:
        """Return the status of the last run that wrote a version."""
        runs = sorted(self.follow(version, GENERATED_BY), key=lambda run: instant(self.run_time(run)))
        return self.text(runs[-1], KG.status) if runs else None

    def _linked(self, node: NamedNode, predicate: NamedNode, limit: int, back: bool) -> list[NamedNode]:
        """Look a link up only once, unless more of it is wanted than was read."""
        read_up_to, ends = self._links.get(key := (node, predicate, back), (0, []))
        if len(ends) == read_up_to < limit:
            if back:
                ends = [quad.subject for quad in self._quads(None, predicate, node, limit)]
            else:
                ends = [quad.object for quad in self._quads(node, predicate, None, limit)]
            self._links[key] = limit, ends
        return [end for end in ends[:limit] if type(end) is NamedNode]

    def _quads(self, node: NamedNode | None, predicate: NamedNode, value: NamedNode | None, limit: int) -> list[Quad]:
        if predicate not in RESTATING:
            return self.view.quads(node, predicate, value, limit)
        found = self.view.match(node, predicate, value)
        return list(islice((quad for quad in found if not is_restated(self.view, quad)), limit))

    def _is_of_workflow(self, node: NamedNode) -> bool:
        return any(kind.value.startswith(PREFIXES["sprov"]) for kind in self.out(node, RDF.type))

    def _occurs(self, predicate: NamedNode) -> bool:
        if not self.view.has(None, predicate):
            return False
        if not self._stated_only or predicate.value.startswith(KG.IRI):
            return True
        if self._graphs is None:
            self._graphs = [name for name in self.view.graph_names() if origin_of(name) not in DERIVED]
        return len(self._graphs) > _GRAPHS_PROBED or any(
            exists(self.view, None, predicate, None, g) for g in self._graphs
        )


def _relations_in_use(view: GraphView, stated_only: bool) -> dict[ProvRelation, ProvRelation]:
    """Return the cache of which properties occur. Only a write changes that, so questions share it until then."""
    return cast(dict[ProvRelation, ProvRelation], view.memo.setdefault(("relations in use", stated_only), {}))


def instant(text: str | None) -> datetime:
    """Parse a time for sorting. One with no zone is in UTC, and an unknown one comes before every other."""
    with suppress(ValueError):
        return zoned(datetime.fromisoformat(text or ""))
    return datetime.min.replace(tzinfo=UTC)


def kind_of(read: Reader, node: NamedNode) -> NodeKind:
    if read.current(node):
        return "dataset"
    types = read.out(node, RDF.type)
    if KG.Source in types:
        return "source"
    if KG.Dataset in types:
        return "dataset"
    if KG.Object in types:
        return "object"
    if KG.Attribute in types or "#column=" in node.value or "&column=" in node.value:
        return "column"
    if KG.Operation in types or PROV.Activity in types:
        return "operation"
    return "operation" if read.follow(node, USED, 1) or read.follow(node, GENERATED_BY, 1, back=True) else "entity"


def describe(read: Reader, node: NamedNode, kind: NodeKind | None = None) -> LineageNode:
    kind = kind or kind_of(read, node)
    named = read.dataset_of(node) if kind == "object" else node
    told = LineageNode(iri=node.value, id=id_of(node), kind=kind, label=read.label(named))
    if kind == "operation":
        told.label, told.status, told.time = read.process_of(node)[1], read.text(node, KG.status), read.run_time(node)
    elif kind == "source":
        told.trust = read.number(node, KG.trust)
    elif kind == "dataset":
        told.path, told.status = read.text(node, KG.path), _status(read, node)
        told.quality = read.number(current, KG.quality) if (current := read.current(node)) else None
    elif kind == "column":
        dataset = dataset_of_column(read, node)
        told.dataset, told.path = dataset.value, read.text(dataset, KG.path)
        told.column = column_name(read, node)
        told.label = f"{read.label(dataset)}.{told.column}"
    else:
        told.time, told.quality = read.version_time(node), read.number(node, KG.quality)
        told.status = read.status(node)
        if named != node:
            told.dataset, told.path = named.value, read.text(named, KG.path)
            key = node.value.rpartition("version=")[2] if "version=" in node.value else None
            told.version = read.text(node, KG.semanticVersion) or key
    if kind == "dataset" or told.dataset:
        told.stewardship = read.stewards.of(NamedNode(told.dataset) if told.dataset else node)
    return told


def dataset_of_column(read: Reader, column: NamedNode) -> NamedNode:
    owner = iris.owner_of(column)
    return owner if owner != column else next(iter(read.into(column, KG.column, 1)), column)


def column_name(read: Reader, column: NamedNode) -> str:
    _, named, name = column.value.rpartition("column=")
    return decoded(name) if named else read.label(column)


def _status(read: Reader, dataset: NamedNode) -> str | None:
    if not read.current(dataset) and read.text(dataset, PROV.invalidatedAtTime):
        return "deleted"
    run = read.last_run(dataset)
    return read.text(run, KG.status) if run else None
