"""Writes what one event says, unless a later event has said otherwise."""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from pyoxigraph import NamedNode

from kg.ingest.openlineage.facets import at, items, pairs, stored_text, text
from kg.model.caller import Caller
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.catalogs.resolver import Homes
from kg.store.graph.editor import Worksheet
from kg.store.graph.report_times import Clocks


class Report:
    """A run's own facts count as pushed; those of jobs and Datasets as extracted, so that people outrank them."""

    def __init__(self, sheet: Worksheet, caller: Caller, clocks: Clocks, time: datetime, warnings: list[str]) -> None:
        self.caller = caller
        self.sheet = sheet
        self.time = time
        self.warnings = warnings
        self._clocks = clocks

    @cached_property
    def _homes(self) -> Homes:
        return Homes(self.sheet.view.store.database)

    def may_read(self, node: NamedNode) -> bool:
        return self.caller.admin or self._homes.of(node) in self.caller.reads

    def may_write(self, node: NamedNode) -> bool:
        return self.caller.admin or self._homes.of(node) in self.caller.writes

    def is_latest(self, node: NamedNode, fact: str, lead: float = 0) -> bool:
        return self._clocks.advance(
            iris.owner_of(node), f"{node.value.partition('#')[2]} {fact}", self.time.timestamp() + lead
        )

    def say(self, origin: Origin, node: NamedNode, predicate: NamedNode, *values: Term | str | None) -> None:
        if any(value is not None for value in values) and self.is_latest(node, predicate.value):
            self.sheet.put(origin, node, predicate, *values)

    def facets(self, origin: Origin, node: NamedNode, link: NamedNode, values: Mapping[str, Any]) -> None:
        """Keys and values under one of `kg:facet`, `kg:parameter` and their like."""
        kind = link.value.removeprefix(KG.IRI)
        for key, value in values.items():
            if not key or value is None or not self.is_latest(node, f"{kind} {key}"):
                continue
            facet = iris.within(node, "facet", f"reported {kind} {key}".replace(" ", ".", 2))
            if at(value, "_deleted") is True:
                self.sheet.discard(origin, node, link, facet)
                self.sheet.erase(facet, [origin])
                continue
            self.sheet.add(origin, node, link, facet)
            self.sheet.put(origin, facet, RDF.type, KG.Facet)
            self.sheet.put(origin, facet, KG.key, key)
            self.sheet.put(
                origin, facet, KG.value, stored_text(key, pairs(value) if isinstance(value, dict) else value)
            )

    def keep_unknown(self, origin: Origin, node: NamedNode, facets: Any, known: Collection[str]) -> None:
        unknown = {f"openlineage:{key}": value for key, value in pairs(facets).items() if key not in known}
        self.facets(origin, node, KG.facet, unknown)

    def agent(self, name: str) -> NamedNode:
        node = iris.named("agent", name)
        self.sheet.add(Origin.EXTRACTED, node, RDF.type, KG.Agent)
        self.sheet.add(Origin.EXTRACTED, node, RDFS.label, name)
        return node

    def owners(self, node: NamedNode, facets: Any) -> None:
        names = filter(None, (text(owner, "name") for owner in items(facets, "ownership", "owners")))
        self.say(Origin.EXTRACTED, node, KG.owner, *map(self.agent, names))
