"""Yields the neighbours of a node at each grain, lazily, so that a walk pays only for what it takes."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.api.lineage import EdgeKind, LineageEdge, NodeKind
from kg.explore.lineage.reader import (
    DERIVED_FROM,
    GENERATED_BY,
    HAD_MEMBER,
    INFORMED_BY,
    USED,
    Reader,
    dataset_of_column,
    instant,
)
from kg.rdf.vocabulary import KG, PROV, RDF, SPROV

_RECENT = 8
"""How many of a Dataset's versions or runs are read, however often its job has run."""
_BUILDS_ON_THE_LAST = ("append", "update")


class Link(NamedTuple):
    node: NamedNode
    edge: EdgeKind
    kind: NodeKind | None = None
    via: NamedNode | None = None


class VersionLinks:
    """Between Objects, other PROV entities, and the runs that read and wrote them."""

    def __init__(self, read: Reader, as_of: datetime | None = None) -> None:
        self.read = read
        self._as_of = as_of

    def around(self, node: NamedNode, kind: NodeKind, up: bool, limit: int) -> Iterator[Link]:
        links = self._of_run(node, up, limit) if kind == "operation" else self._of_data(node, up, limit)
        if up or self._as_of is None:
            return links
        return (link for link in links if instant(self._time(link)) <= self._as_of)

    def edge(self, source: NamedNode, target: NamedNode, link: Link) -> LineageEdge:
        edge = LineageEdge(source=source.value, target=target.value, kind=link.edge)
        if link.edge in ("used", "generated"):
            _credit(self.read, edge, target if link.edge == "used" else source)
        return edge

    def _time(self, link: Link) -> str | None:
        return self.read.run_time(link.node) if link.kind == "operation" else self.read.version_time(link.node)

    def _of_run(self, run: NamedNode, up: bool, limit: int) -> Iterator[Link]:
        for data in self.read.follow(run, USED if up else GENERATED_BY, limit, back=not up):
            yield Link(data, "used" if up else "generated")
        for other in self.read.follow(run, INFORMED_BY, limit, back=not up):
            yield Link(other, "informed", "operation")

    def _of_data(self, data: NamedNode, up: bool, limit: int) -> Iterator[Link]:
        read = self.read
        # A date hides some of the runs, so the limit cannot apply before it does.
        runs = read.follow(data, GENERATED_BY if up else USED, limit * (1000 if self._as_of else 1), back=not up)
        for run in runs:
            yield Link(run, "generated" if up else "used", "operation")
        yield from (Link(other, "member") for other in read.members(data, limit, back=not up))
        versions = (read.out if up else read.into)(data, KG.isVersionOf, limit)
        others = [*versions, *read.follow(data, DERIVED_FROM, back=not up)]
        told = {end for run in runs for end in read.follow(run, USED if up else GENERATED_BY, back=not up) if others}
        for other in dict.fromkeys(others):
            if other in told or other == data:
                continue
            if other not in versions:
                yield Link(other, "derived")
            elif read.text(data if up else other, KG.writingType) in _BUILDS_ON_THE_LAST:
                yield Link(other, "revised")


class DatasetLinks:
    """Between Datasets and Sources: `kg:upstream`, and what it does not cover."""

    def __init__(self, read: Reader) -> None:
        self.read = read
        self._inputs: dict[NamedNode, set[NamedNode]] = {}
        ways = (way for relation in (USED, GENERATED_BY, DERIVED_FROM, HAD_MEMBER) for way in read.in_use(relation)[:3])
        self._plain = any(predicate.value.startswith(PROV.IRI) for way in ways for predicate in way)

    def around(self, node: NamedNode, kind: NodeKind, up: bool, limit: int) -> Iterator[Link]:
        for other in (self.read.out if up else self.read.into)(node, KG.upstream, limit):
            yield Link(other, "upstream")
        yield from self._by_process(node, up)
        if self._plain:
            yield from self._by_prov(node, up, limit)
            yield from self._by_location(node, up, limit)

    def edge(self, source: NamedNode, target: NamedNode, link: Link) -> LineageEdge:
        edge = LineageEdge(source=source.value, target=target.value, kind="upstream")
        self.explain(edge, source, target, link.via)
        return edge

    def explain(self, edge: LineageEdge, parent: NamedNode, child: NamedNode, via: NamedNode | None = None) -> None:
        """Name the latest run that made the one from the other, or else a process that says it does."""
        read = self.read
        if run := next((run for run in self._recent_runs(child) if parent in self._inputs_of(run)), None):
            _credit(read, edge, run)
            return
        makers = (
            [via] if via else [m for m in read.into(child, KG.output, _RECENT) if read.view.has(m, KG.input, parent)]
        )
        for maker in makers:
            types = read.out(maker, RDF.type)
            if KG.OperationType in types:
                edge.process, edge.process_label = maker.value, read.label(maker)
            elif KG.Step not in types:
                _credit(read, edge, maker)

    def _recent_runs(self, dataset: NamedNode) -> Iterator[NamedNode]:
        read = self.read
        if last := read.last_run(dataset):
            yield last
        for version in islice(read.chain(read.current(dataset)), _RECENT):
            yield from read.into(version, KG.writesTo, 1)

    def _inputs_of(self, run: NamedNode) -> set[NamedNode]:
        if run not in self._inputs:
            self._inputs[run] = set(map(self.read.dataset_of, self.read.out(run, KG.readsFrom)))
        return self._inputs[run]

    def _by_process(self, dataset: NamedNode, up: bool) -> Iterator[Link]:
        """Yield the links of a process that has not run, or of a run too wide for the rules to link in pairs."""
        read = self.read
        near, far = (KG.output, KG.input) if up else (KG.input, KG.output)
        for maker in read.into(dataset, near, _RECENT * 4):
            if maker in self._inputs and up:
                yield from (Link(other, "upstream") for other in sorted(self._inputs[maker], key=str))
            elif not read.text(maker, KG.pairwise) and not read.view.has(maker, RDF.type, KG.Step):
                yield from (Link(other, "upstream", via=maker) for other in read.out(maker, far))

    def _is_traced(self, run: NamedNode) -> bool:
        """Tell whether a run is part of a workflow, whose derivations say which inputs each output depends on."""
        return not {SPROV.Invocation, SPROV.WFExecution}.isdisjoint(self.read.out(run, RDF.type))

    def _by_location(self, node: NamedNode, up: bool, limit: int) -> Iterator[Link]:
        """Yield the links between a workflow's Data and the Dataset that it was stored as."""
        read = self.read
        for other in (read.into if up else read.out)(node, PROV.atLocation, limit):
            if read.view.has(other if up else node, RDF.type, SPROV.Data):
                yield Link(other, "upstream")

    def _by_prov(self, dataset: NamedNode, up: bool, limit: int) -> Iterator[Link]:
        read = self.read
        near, far = (GENERATED_BY, USED) if up else (USED, GENERATED_BY)
        states = (dataset, read.current(dataset), *read.into(dataset, PROV.specializationOf, _RECENT))
        for state in filter(None, dict.fromkeys(states)):
            for run in read.follow(state, near, limit, back=not up):
                if not read.text(run, KG.pairwise) and not self._is_traced(run):
                    for other in read.follow(run, far, limit, back=not up):
                        yield Link(read.dataset_of(other), "upstream", via=run)
            for other in (*read.follow(state, DERIVED_FROM, limit, back=not up), *read.members(state, limit, not up)):
                yield Link(read.dataset_of(other), "upstream")


class ColumnLinks:
    def __init__(self, read: Reader) -> None:
        self.read = read
        self._datasets = DatasetLinks(read)

    def around(self, node: NamedNode, kind: NodeKind, up: bool, limit: int) -> Iterator[Link]:
        for other in (self.read.out if up else self.read.into)(node, KG.upstreamColumn, limit):
            yield Link(other, "upstream", "column")

    def edge(self, source: NamedNode, target: NamedNode, link: Link) -> LineageEdge:
        edge = LineageEdge(source=source.value, target=target.value, kind="upstream")
        self._datasets.explain(edge, dataset_of_column(self.read, source), dataset_of_column(self.read, target))
        return edge


def _credit(read: Reader, edge: LineageEdge, run: NamedNode) -> None:
    edge.process, edge.process_label = read.process_of(run)
    edge.operation, edge.status = run.value, read.text(run, KG.status)
