"""Finds runs that end before they start, and entities that are used before they are generated."""

from collections.abc import Iterable, Iterator
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.rdf.terms import zoned
from kg.rdf.vocabulary import KG, PROV
from kg.validate.graph import shown
from kg.validate.provenance_graph import DERIVATION, GENERATION, USAGE, Fault, Link, Moment, ProvenanceGraph, prov

START, END = prov("startedAtTime qualifiedStart"), prov("endedAtTime qualifiedEnd")
_GENERATED = (PROV.generatedAtTime, PROV.qualifiedGeneration)
TIMES = (*START, *END, PROV.generatedAtTime, PROV.atTime)
_ANY_ZONE = 14 * 3600


class Chronology:
    """Finds only what is certain: of several times the most favourable counts, and clocks may differ by `slack`."""

    def __init__(self, graph: ProvenanceGraph, slack: float) -> None:
        self._graph, self._slack = graph, slack
        self._inputs: dict[NamedNode, set[NamedNode]] = {}

    def affected(self, quads: Iterable[Quad], links: list[Link]) -> tuple[list[NamedNode], list[Link]]:
        """Return the runs and the uses on which some new times and links bear."""
        graph, timed = self._graph, dict[NamedNode, None]()
        uses = [link for link in links if link.relation is not GENERATION]
        made = [link.node for link in links if link.relation is GENERATION]
        for quad in quads:
            node = cast(NamedNode, quad.subject)
            if quad.predicate not in graph.properties((PROV.atTime,)):
                timed[node] = None
                continue
            holders = graph.at(node, (START[1], END[1], _GENERATED[1], PROV.qualifiedUsage), inward=True)
            timed |= {cast(NamedNode, holder.subject): None for holder in holders}
        for node in timed:
            uses += [*graph.links(USAGE, node), *graph.links(DERIVATION, node)]
            made += [node, *(link.node for link in graph.links(GENERATION, node, inward=True))]
        for entity in dict.fromkeys(made):
            if not graph.changes(entity):
                uses += [*graph.links(USAGE, entity, inward=True), *graph.links(DERIVATION, entity, inward=True)]
        return list(timed), list(dict.fromkeys(uses))

    def backwards(self, run: NamedNode) -> Iterator[Fault]:
        if clash := self._clash(self._graph.moments(run, *END), self._graph.moments(run, *START)):
            end, start = clash
            message = f"ends at {_text(end)}, before it starts at {_text(start)}\n{self._remedy()}"
            yield Fault("EndBeforeStart", run, message, (end.quad, start.quad))

    def too_early(self, use: Link) -> Iterator[Fault]:
        """Judge a use. To derive from an entity is to use it, but the order of a Dataset's versions is not by time."""
        if use.quads[0].predicate == KG.isVersionOf or not (latest := self._used_by(use)):
            return
        if self._graph.changes(use.target) or self._graph.changes(use.node):
            return
        earliest, makers = self._generated_from(use.target)
        if clash := self._clash(latest, earliest):
            used, made = clash
            verb = "uses" if use.relation is USAGE else "derives from"
            message = f"{verb} {shown(use.target)} by {_text(used)}, but that is not generated before {_text(made)}"
            message += f"\nlink to an earlier version, or {self._remedy()}"
            yield Fault("UseBeforeGeneration", use.node, message, (*use.quads, *makers, used.quad, made.quad))

    def _used_by(self, use: Link) -> list[Moment]:
        graph = self._graph
        if use.relation is DERIVATION:
            return graph.moments(use.node, *_GENERATED)
        exact = graph.moments(use.qualification, PROV.atTime) if use.qualification else []
        ends = graph.moments(use.node, *END)
        return exact or (ends and ends + graph.moments(use.node, *START))

    def _generated_from(self, entity: NamedNode) -> tuple[list[Moment], list[Quad]]:
        """Return when an entity may first have been there, and the links to the runs whose starts say so."""
        graph = self._graph
        if exact := graph.moments(entity, *_GENERATED):
            return exact, []
        makers = list(graph.links(GENERATION, entity))
        starts = [graph.moments(link.target, *START) for link in makers]
        if not all(starts):
            return [], []
        if not graph.is_version(entity) and any(entity in self._inputs_of(link.target) for link in makers):
            return [], []  # a table that is updated in place
        return [start for some in starts for start in some], [quad for link in makers for quad in link.quads]

    def _inputs_of(self, run: NamedNode) -> set[NamedNode]:
        if run not in self._inputs:
            self._inputs[run] = {use.target for use in self._graph.links(USAGE, run)}
        return self._inputs[run]

    def _clash(self, later: list[Moment], earlier: list[Moment]) -> tuple[Moment, Moment] | None:
        """Return two times that are in the wrong order. Beside a time with a zone, one without may be in any."""
        if not (later and earlier):
            return None
        last, first = max(later, key=_latest), min(earlier, key=_earliest)
        margin = self._slack + _ANY_ZONE * ((last.time.tzinfo is None) != (first.time.tzinfo is None))
        return (last, first) if _earliest(first) - _latest(last) > margin else None

    def _remedy(self) -> str:
        return f"correct the times or their zones; clocks may differ by [lineage] slack, now {self._slack:g} s"


def _earliest(moment: Moment) -> float:
    return zoned(moment.time).timestamp()


def _latest(moment: Moment) -> float:
    return _earliest(moment) + moment.span


def _text(moment: Moment) -> str:
    return cast(Literal, moment.quad.object).value if moment.span else moment.time.isoformat()
