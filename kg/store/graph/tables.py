"""Reads what the crawler last found of a table, whatever runs and people have said of it since."""

from typing import NamedTuple, cast

from pyoxigraph import NamedNode

from kg.model.change import Origin
from kg.model.reading import Datatype
from kg.rdf.vocabulary import DCT, KG, RDFS, XSD
from kg.store.graph.view import GraphView
from kg.values.closure import closure


class CrawledColumn(NamedTuple):
    node: NamedNode
    name: str
    datatype: Datatype


def last_crawled(view: GraphView, dataset: NamedNode) -> NamedNode | None:
    """Return the current Object or, if a run has reported that, the nearest before it that was read."""
    versions, seen = view.nodes(dataset, KG.current), set()
    while versions and versions[0] not in seen:
        if view.has(versions[0], KG.storage):
            return versions[0]
        seen.add(versions[0])
        versions = view.nodes(versions[0], KG.isVersionOf)
    return None


def crawled_columns(view: GraphView, dataset: NamedNode) -> list[CrawledColumn]:
    nodes = view.describe(dataset, Origin.EXTRACTED).nodes(KG.column)
    columns = {node: view.describe(node, Origin.EXTRACTED) for node in nodes}
    return [
        CrawledColumn(
            node,
            facts.text(RDFS.label) or "",
            cast(Datatype, (facts.text(KG.datatype) or "string").removeprefix(XSD.IRI)),
        )
        for node, facts in sorted(columns.items(), key=lambda each: each[1].integer(KG.position) or 0)
    ]


def moved_to(view: GraphView, dataset: NamedNode) -> list[NamedNode]:
    """List where a crawl found a file that has left its place."""
    return [] if view.has(dataset, KG.current) else list(view.subjects(DCT.replaces, dataset))


def present_place(view: GraphView, dataset: NamedNode) -> NamedNode:
    """Follow a file through its moves. One that has not moved, or is gone, keeps its place."""
    places = [each for each in closure([dataset], lambda old: moved_to(view, old)) if view.has(each, KG.current)]
    return places[0] if len(places) == 1 else dataset
