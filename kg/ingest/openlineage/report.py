"""Writes what one event says, unless a later event has said otherwise."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, cast

from pyoxigraph import NamedNode

from kg.infer.history.reconciling import HistoryEditor
from kg.ingest.openlineage.events import at, is_given, items, pairs, stored_text, text
from kg.model.caller import Caller
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.records import read_record, report_times_key
from kg.store.graph.view import GraphView


class ReportTimes:
    """Records when each fact was reported, so that the latest report wins in whatever order reports arrive."""

    def __init__(self, view: GraphView, change: Change) -> None:
        self._view, self._records = view, change.records

    def of(self, node: NamedNode) -> dict[str, float]:
        if (key := report_times_key(node)) in self._records:
            return cast(dict[str, float], self._records[key])
        return read_record(self._view, key, dict[str, float]) or {}

    def advance(self, node: NamedNode, fact: str, time: float) -> bool:
        """Tell whether a report of this time is the latest about one fact of a node."""
        times = self._records[report_times_key(node)] = self.of(node)
        times[fact] = max(time, times.get(fact, time))
        return times[fact] == time

    def forget(self, node: NamedNode, fact: str) -> None:
        self._records[report_times_key(node)] = {key: time for key, time in self.of(node).items() if key != fact}


class Report:
    """A run's own facts count as pushed; those of jobs and Datasets as extracted, so that people outrank them."""

    def __init__(
        self, editor: HistoryEditor, caller: Caller, times: ReportTimes, time: datetime, warnings: list[str]
    ) -> None:
        self.caller = caller
        self.editor = editor
        self.time = time
        self.warnings = warnings
        self._times = times

    def may_read(self, node: NamedNode) -> bool:
        return self.caller.admin or self.editor.catalogs.of(node) in self.caller.reads

    def may_write(self, node: NamedNode) -> bool:
        return self.caller.admin or self.editor.catalogs.of(node) in self.caller.writes

    def is_latest(self, node: NamedNode, fact: str, lead: float = 0) -> bool:
        return self._times.advance(
            iris.owner_of(node), f"{iris.fragment_text(node)} {fact}", self.time.timestamp() + lead
        )

    def when(self, node: NamedNode, fact: str) -> float | None:
        """Return the time of the latest report about a fact, if there has been one."""
        return self._times.of(iris.owner_of(node)).get(f"{iris.fragment_text(node)} {fact}")

    def facts(self, node: NamedNode, kind: str) -> list[str]:
        """List the rest of each reported fact that begins with a word, the latest last."""
        start, times = f"{iris.fragment_text(node)} {kind} ", self._times.of(iris.owner_of(node))
        found = sorted((time, fact) for fact, time in times.items() if fact.startswith(start))
        return [fact.removeprefix(start) for _, fact in found]

    def forget(self, node: NamedNode, fact: str) -> None:
        self._times.forget(iris.owner_of(node), f"{iris.fragment_text(node)} {fact}")

    def put_facet(self, node: NamedNode, facets: Any, name: str, link: NamedNode, *values: Term | str | None) -> None:
        """Make the values of a facet those of a job or a Dataset. An empty or deleted facet takes the old ones away."""
        if is_given(facets, name) and self.is_latest(node, link.value):
            self.editor.put(Origin.EXTRACTED, node, link, *values)

    def put_latest(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Term | str | None) -> None:
        if any(value is not None for value in values) and self.is_latest(node, predicate.value):
            self.editor.put(origin, node, predicate, *values)

    def facets(self, origin: Origin, node: NamedNode, link: NamedNode, values: Mapping[str, Any]) -> None:
        """Record keys and values under one of `kg:facet`, `kg:parameter` and their like."""
        kind = link.value.removeprefix(KG.IRI)
        for key, value in values.items():
            if not key or value is None or not self.is_latest(node, f"{kind} {key}"):
                continue
            facet = iris.within(node, "facet", f"reported {kind} {key}".replace(" ", ".", 2))
            if at(value, "_deleted") is True:
                self.editor.discard(origin, node, link, facet)
                self.editor.erase(facet, [origin])
                continue
            self.editor.add(origin, node, link, facet)
            self.editor.put(origin, facet, RDF.type, KG.Facet)
            self.editor.put(origin, facet, KG.key, key)
            self.editor.put(
                origin, facet, KG.value, stored_text(key, pairs(value) if isinstance(value, dict) else value)
            )

    def keep_unknown(self, origin: Origin, node: NamedNode, facets: Any, known: Collection[str]) -> None:
        unknown = {f"openlineage:{key}": value for key, value in pairs(facets).items() if key not in known}
        self.facets(origin, node, KG.facet, unknown)

    def agent(self, name: str) -> NamedNode:
        node = iris.named("agent", name)
        self.editor.add(Origin.EXTRACTED, node, RDF.type, KG.Agent)
        self.editor.add(Origin.EXTRACTED, node, RDFS.label, name)
        return node

    def owners(self, node: NamedNode, facets: Any) -> None:
        names = filter(None, (text(owner, "name") for owner in items(facets, "ownership", "owners")))
        self.put_facet(node, facets, "ownership", KG.owner, *map(self.agent, names))
