"""A Dataset's neighbours and direct lineage, from the links that the graph holds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from pyoxigraph import NamedNode

from kg.api.profile import JoinedColumn, LastRun, Neighbour
from kg.explore.profile_origins import origin_in
from kg.rdf import iris
from kg.rdf.terms import zoned
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.view import GraphView

LISTED = 10
Item = TypeVar("Item")


class Links:
    def __init__(self, view: GraphView, dataset: NamedNode) -> None:
        self._view = view
        self._dataset = dataset
        self.more: list[str] = []
        """The lists that were cut."""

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
                found[other].score, found[other].evidence = self._score(link), self._text(link, KG.metric)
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
        return [self._neighbour(copy, origins[copy]) for copy in sorted(self.cut("duplicates", chain[1:]), key=str)]

    def joins(self, columns: Iterable[NamedNode]) -> list[JoinedColumn]:
        """List the columns that join these, foreign keys first."""
        found: dict[tuple[NamedNode, NamedNode], JoinedColumn] = {}
        for column in columns:
            for other, origin, outward in self._both_ways(column, KG.joinsWith):
                if (column, other) in found or len(found) > 2 * LISTED:
                    continue
                for owner in self._view.subjects(KG.column, other)[:1]:
                    link = self._figures(column, "join", other, outward)
                    is_key = self._text(link, KG.foreignKey) == "true"
                    found[column, other] = JoinedColumn(
                        iri=owner.value,
                        name=self._name(owner),
                        origin=origin,
                        score=self._score(link),
                        evidence=self._text(link, KG.metric),
                        column=self._view.label(column),
                        other_column=self._view.label(other),
                        foreign_key=is_key and outward,
                        referenced=is_key and not outward,
                    )
        best = sorted(found.values(), key=lambda j: (not j.foreign_key, not j.referenced, -(j.score or 1), j.iri))
        return self.cut("joins", best)

    def upstream(self) -> list[Neighbour]:
        return self._listed("upstream", self._ends(self._dataset, KG.upstream, outward=True))

    def downstream(self) -> list[Neighbour]:
        return self._listed("downstream", self._ends(self._dataset, KG.upstream, outward=False))

    def last_run(self, versions: Iterable[NamedNode]) -> LastRun | None:
        """Describe the run that began last, of those that wrote these versions."""
        runs = [run for version in versions for run, _, _ in self._ends(version, KG.writesTo, outward=False)]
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
        )

    def _began(self, run: NamedNode) -> datetime:
        for predicate in (PROV.startedAtTime, PROV.endedAtTime, DCT.modified):
            with suppress(ValueError):
                time = datetime.fromisoformat(self._text(run, predicate) or "")
                return zoned(time)
        return datetime.min.replace(tzinfo=UTC)

    def _listed(self, name: str, ends: Iterable[tuple[NamedNode, str, bool]]) -> list[Neighbour]:
        origins = {other: origin for other, origin, _ in ends}
        return [self._neighbour(other, origins[other]) for other in self.cut(name, sorted(origins, key=str))]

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

    def _score(self, link: NamedNode) -> float | None:
        try:
            return float(self._text(link, KG.score) or "")
        except ValueError:
            return None

    def _neighbour(self, node: NamedNode, origin: str) -> Neighbour:
        return Neighbour(iri=node.value, name=self._name(node), origin=origin)

    def _name(self, node: NamedNode) -> str:
        return self._text(node, KG.path) or self._view.label(node)

    def _text(self, node: NamedNode, predicate: NamedNode) -> str | None:
        return next((value.value for value in self._view.values(node, predicate)), None)
