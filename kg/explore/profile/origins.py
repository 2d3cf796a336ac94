"""Reads a Dataset's facts and its stored links to others for its profile, each with its origin."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import TypeVar, cast

from pyoxigraph import NamedNode, Quad

from kg.api.profile import JoinedColumn, LastRun, Neighbour
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.reader import GENERATED_BY
from kg.explore.lineage.settings import pairs
from kg.infer.measures.versions.full_copies import is_superseded
from kg.model.change import Origin
from kg.model.graphs import origin_of
from kg.rdf import iris
from kg.rdf.terms import Term, integer, zoned
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.restated import RESTATING, is_restated
from kg.store.graph.view import Description, GraphView

LISTED = 10
Item = TypeVar("Item")


def origin_in(quad: Quad) -> str:
    return _origin_of_graph(quad.graph_name)


@lru_cache(1024)
def _origin_of_graph(name: NamedNode) -> str:
    """Return the origin of a graph's facts. What lies in a user's own graph was pushed."""
    return (origin_of(name) or Origin.PUSHED).shown


def as_number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


class Sourced(Description):
    """Each method that takes a field's name adds to `origins`."""

    def __init__(self, view: GraphView, node: NamedNode | None, origins: dict[str, str] | None = None) -> None:
        super().__init__(list)
        self.origins = {} if origins is None else origins
        self._view = view
        self._quads: dict[NamedNode, list[Quad]] = {}
        for quad in view.quads(node) if node else ():
            if (predicate := quad.predicate) not in RESTATING or not is_restated(view, quad):
                self._quads.setdefault(predicate, []).append(quad)
                self[predicate].append(cast(Term, quad.object))

    def origin(self, predicate: NamedNode, value: Term | None = None) -> str:
        quads = self._quads[predicate]
        return origin_in(quads[0 if len(quads) == 1 else self[predicate].index(value or self._plainest(predicate))])

    def field(self, name: str, predicate: NamedNode) -> str | None:
        if not (values := self.get(predicate)):
            return None
        value = values[0] if len(values) == 1 else self._plainest(predicate)
        self.origins[name] = self.origin(predicate, value)
        return value.value

    def fields(self, name: str, predicate: NamedNode) -> list[str]:
        if not (values := self.get(predicate)):
            return []
        self.origins.update((f"{name}:{value.value}", self.origin(predicate, value)) for value in values)
        return sorted({value.value for value in values})

    def count(self, name: str, predicate: NamedNode) -> int | None:
        return integer(self.field(name, predicate))

    def label(self, name: str, predicate: NamedNode) -> str | None:
        self.field(name, predicate)
        return self._view.label(node) if (node := self.node(predicate)) else None

    def labels(self, name: str, predicate: NamedNode) -> list[str]:
        found = {self._view.label(node): node for node in self.nodes(predicate)}
        self.origins.update((f"{name}:{label}", self.origin(predicate, node)) for label, node in found.items())
        return sorted(found)

    def _plainest(self, predicate: NamedNode) -> Term:
        """Return the value without a language, if there is one."""
        return min(self[predicate], key=lambda text: getattr(text, "language", None) or "")


class Links:
    def __init__(self, view: GraphView, dataset: NamedNode) -> None:
        self._view = view
        self._dataset = dataset
        self.more: list[str] = []
        """The lists that were cut."""

    @cached_property
    def _datasets(self) -> DatasetLinks:
        return DatasetLinks(self._view)

    def cut(self, name: str, items: list[Item], size: int = LISTED) -> list[Item]:
        if len(items) > size and name not in self.more:
            self.more.append(name)
        return items[:size]

    def similar(self) -> list[Neighbour]:
        found: dict[NamedNode, Neighbour] = {}
        for other, origin, outward in self._both_ways(self._dataset, KG.similarTo):
            if other not in found and not self._view.has(other, KG.duplicateOf, self._dataset):
                found[other] = self._neighbour(other, origin)
                link = self._figures(self._dataset, "similar", other, outward)
                found[other].score, found[other].evidence = (
                    as_number(self._view.text(link, KG.score)),
                    self._view.text(link, KG.metric),
                )
        for copy, _, _ in self._ends(self._dataset, KG.duplicateOf, outward=True):
            found.pop(copy, None)
        return self.cut("similar", sorted(found.values(), key=lambda each: (-(each.score or 1), each.iri)))

    def duplicates(self) -> list[Neighbour]:
        """List the Dataset's copies, by following the chain that they form."""
        origins, chain = {self._dataset: ""}, [self._dataset]
        for node in chain:
            for other, origin, _ in self._both_ways(node, KG.duplicateOf) if len(chain) <= LISTED + 1 else ():
                if other not in origins:
                    origins[other] = origin if node == self._dataset else "inferred"
                    chain.append(other)
        shown = [copy for copy in chain[1:] if not is_superseded(self._view, copy)]
        return [self._neighbour(copy, origins[copy]) for copy in sorted(self.cut("duplicates", shown), key=str)]

    def joins(self, columns: Iterable[NamedNode]) -> list[JoinedColumn]:
        """List the columns that join these, foreign keys first."""
        found: dict[tuple[NamedNode, NamedNode], JoinedColumn] = {}
        for column in columns:
            for other, origin, outward in self._both_ways(column, KG.joinsWith):
                if (column, other) in found or len(found) > 2 * LISTED:
                    continue
                for owner in self._view.subjects(KG.column, other)[:1]:
                    link = self._figures(column, "join", other, outward)
                    is_key = self._view.text(link, KG.foreignKey) == "true"
                    found[column, other] = JoinedColumn(
                        iri=owner.value,
                        name=self._name(owner),
                        origin=origin,
                        score=as_number(self._view.text(link, KG.score)),
                        evidence=self._view.text(link, KG.metric),
                        column=self._view.label(column),
                        other_column=self._view.label(other),
                        foreign_key=is_key and outward,
                        referenced=is_key and not outward,
                    )
        best = sorted(found.values(), key=lambda j: (not j.foreign_key, not j.referenced, -(j.score or 1), j.iri))
        return self.cut("joins", best)

    def upstream(self) -> list[Neighbour]:
        return self._lineage("upstream", up=True)

    def downstream(self) -> list[Neighbour]:
        return self._lineage("downstream", up=False)

    def last_run(self, versions: Iterable[NamedNode]) -> LastRun | None:
        """Describe the run that began last, of those that wrote these versions or, in plain PROV-O, the Dataset."""
        read = self._datasets.read
        runs = {run: state for state in (self._dataset, *versions) for run in read.follow(state, GENERATED_BY)}
        if not runs:
            return None
        facts = self._view.describe(run := max(runs, key=self._began))
        process = facts.node(KG.operationType)
        return LastRun(
            iri=run.value,
            name=self._view.label(process or run),
            status=facts.text(KG.status),
            started=facts.text(PROV.startedAtTime),
            ended=facts.text(PROV.endedAtTime),
            error=facts.text(KG.errorMessage),
            parameters=pairs(read, run, KG.parameter),
            measures=pairs(read, run, KG.qualityMeasure) | pairs(read, runs[run], KG.qualityMeasure),
        )

    def _began(self, run: NamedNode) -> datetime:
        for predicate in (PROV.startedAtTime, PROV.endedAtTime, DCT.modified):
            with suppress(ValueError):
                time = datetime.fromisoformat(self._view.text(run, predicate) or "")
                return zoned(time)
        return datetime.min.replace(tzinfo=UTC)

    def _lineage(self, name: str, up: bool) -> list[Neighbour]:
        """List parents or children. One that no `kg:upstream` states has no origin of its own."""
        found = []
        for other in self.cut(name, sorted(self._datasets.neighbours(self._dataset, up, LISTED + 1), key=str)):
            child, parent = (self._dataset, other) if up else (other, self._dataset)
            stated = self._view.quads(child, KG.upstream, parent, 1)
            found.append(self._neighbour(other, origin_in(stated[0]) if stated else ""))
        return found

    def _both_ways(self, node: NamedNode, predicate: NamedNode) -> Iterator[tuple[NamedNode, str, bool]]:
        yield from self._ends(node, predicate, outward=True)
        yield from self._ends(node, predicate, outward=False)

    def _ends(self, node: NamedNode, predicate: NamedNode, outward: bool) -> Iterator[tuple[NamedNode, str, bool]]:
        """Yield the first few nodes that a property links to this one, each with the origin of its link."""
        for quad in self._view.quads(node if outward else None, predicate, None if outward else node, LISTED + 1):
            other = quad.object if outward else quad.subject
            if isinstance(other, NamedNode) and other != node:
                yield other, origin_in(quad), outward

    def _figures(self, node: NamedNode, kind: str, other: NamedNode, outward: bool) -> NamedNode:
        return iris.link(node, kind, other) if outward else iris.link(other, kind, node)

    def _neighbour(self, node: NamedNode, origin: str) -> Neighbour:
        return Neighbour(iri=node.value, name=self._name(node), origin=origin)

    def _name(self, node: NamedNode) -> str:
        return self._view.text(node, KG.path) or self._view.label(node)
