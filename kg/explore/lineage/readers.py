"""Lists who reads a Dataset, so that they can be told before it goes."""

from collections import defaultdict

from pyoxigraph import NamedNode

from kg.api.stewardship import DataReader, DataReaders
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.reader import instant
from kg.explore.lineage.unknown import gaps
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView


def readers_of(view: GraphView, dataset: NamedNode, limit: int) -> DataReaders:
    """List the readers, the latest first. A process whose last run completed without the Dataset has moved on."""
    links = DatasetLinks(view)
    read, stewards, uses = links.read, links.read.stewards, defaultdict[NamedNode, list[NamedNode]](list)

    def last(runs: list[NamedNode]) -> NamedNode:
        return max(runs, key=lambda run: (bool(time := read.run_time(run)), time and instant(time), run.value))

    for end in (dataset, *links.sharing_bytes(dataset)):
        for maker in links.makers(end, up=False):
            if {KG.Step, KG.Flow}.isdisjoint(read.out(maker, RDF.type)):
                uses[next(iter(read.out(maker, KG.operationType)), maker)].append(maker)
    found, explained = [], {dataset}
    for process, makers in uses.items():
        outputs = {end for maker in makers for end in links.ends(maker, up=False)}
        explained |= outputs
        runs = read.into(process, KG.operationType)
        done = [run for run in runs if run in makers or read.text(run, KG.status) == "completed"]
        # A run that reports no input at all says nothing of what the process reads.
        done = [run for run in done if run in makers or links.ends(run, up=True)]
        if outputs == {dataset} or (done and last(done) not in makers):
            continue
        owners = {owner for each in (process, *outputs) for owner in stewards.owners(each)}
        found.append(
            DataReader(
                iri=process.value,
                name=read.label(process),
                kind="process" if runs or view.has(process, RDF.type, KG.OperationType) else "operation",
                last_read=read.run_time(last(makers)),
                writes=sorted(read.text(each, KG.path) or read.label(each) for each in outputs),
                owners=sorted(owners, key=lambda owner: owner.name),
            )
        )
    for child in set(read.into(dataset, KG.upstream)) - explained:
        if not read.text(child, PROV.invalidatedAtTime):
            name, held = read.text(child, KG.path) or read.label(child), stewards.owners(child)
            found.append(DataReader(iri=child.value, name=name, kind="dataset", last_read=None, writes=[], owners=held))
    found.sort(key=lambda each: (-instant(each.last_read).timestamp() if each.last_read else 0, each.name))
    return DataReaders(
        results=found[:limit],
        total=len(found),
        unknown=[gap.told.label for gap in gaps(links) if gap.outputs != {dataset}],
        restricted=view.graphs is not None,
    )
