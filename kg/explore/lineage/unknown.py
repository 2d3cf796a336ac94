"""Finds the processes whose lineage could not be worked out, with what each is known to read and write."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from pyoxigraph import NamedNode

from kg.api.lineage import Lineage, UnknownLineage
from kg.explore.lineage.datasets import DatasetLinks
from kg.rdf.vocabulary import KG


class Gap(NamedTuple):
    told: UnknownLineage
    inputs: set[NamedNode]
    outputs: set[NamedNode]


def gaps(links: DatasetLinks) -> list[Gap]:
    """List one gap for each process, which stands for its runs. Any of its outputs may depend on anything."""
    memo = links.read.view.memo
    if KG.unknownLineage not in memo:
        memo[KG.unknownLineage] = _gaps(links)
    return cast(list[Gap], memo[KG.unknownLineage])


def gaps_in(links: DatasetLinks, graph: Lineage) -> list[UnknownLineage]:
    """List the gaps that write what lies upstream in a graph, or read what lies downstream."""
    up, down = (
        {
            NamedNode(node.dataset or node.iri)
            for node in graph.nodes
            if node.depth * sign >= 0 and graph.direction != away
        }
        for sign, away in ((-1, "down"), (1, "up"))
    )
    return [gap.told for gap in gaps(links) if gap.outputs & up or gap.inputs & down]


def with_hidden_parents(links: DatasetLinks, datasets: Iterable[NamedNode]) -> Iterator[NamedNode]:
    """Yield the Datasets that have a parent which the caller may not read, so that it does not pass for trusted."""
    if (view := links.read.view).graphs is not None:
        whole = DatasetLinks(view.unrestricted())
        yield from (
            each for each in datasets if {*whole.neighbours(each, up=True)} - {*links.neighbours(each, up=True)}
        )


def _gaps(links: DatasetLinks) -> list[Gap]:
    read, found = links.read, dict[str, Gap]()
    for holder in sorted(set(read.view.subjects(KG.unknownLineage)), key=str):
        process, label = read.process_of(holder)
        iri = process or holder.value
        gap = found.setdefault(iri, Gap(UnknownLineage(iri=iri, label=label, causes=[]), set(), set()))
        gap.told.causes = sorted({*gap.told.causes, *(c.value for c in read.view.values(holder, KG.unknownLineage))})
        for maker in (holder, *read.into(holder, KG.operationType)):
            for up, ends in ((True, gap.inputs), (False, gap.outputs)):
                ends.update(each for end in links.ends(maker, up) for each in (end, *links.sharing_bytes(end)))
    return list(found.values())
