"""Finds the processes most used on data of one type."""

from collections import Counter, defaultdict
from itertools import islice

from pyoxigraph import NamedNode

from kg.api.advice import UsualProcess, UsualProcesses
from kg.explore.lineage.reader import Reader
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

MOST_RUNS = 2000
_MOST_DATASETS = 20_000


def usual_processes(view: GraphView, root: NamedNode) -> UsualProcesses:
    read = Reader(view)
    dataset = read.dataset_of(root)
    kind = read.one(dataset, KG.objectType)
    alike = [dataset, *(read.into(kind, KG.objectType, _MOST_DATASETS) if kind else ())]
    versions = (version for each in alike for version in read.into(each, PROV.specializationOf, MOST_RUNS))
    readers = (run for version in versions for run in read.into(version, KG.readsFrom, MOST_RUNS))
    runs = defaultdict(list)
    for run in set(islice(readers, 2 * MOST_RUNS)):
        if (process := read.one(run, KG.operationType)) and read.text(run, KG.status) not in ("failed", "aborted"):
            runs[process].append(run)
    found = [
        UsualProcess(iri=process.value, name=read.label(process), runs=len(its), parameters=_usual(read, its))
        for process, its in runs.items()
    ]
    return UsualProcesses(sorted(found, key=lambda each: (-each.runs, each.name)), kind and read.label(kind))


def _usual(read: Reader, runs: list[NamedNode]) -> dict[str, str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for facet in (facet for run in runs for facet in read.out(run, KG.parameter)):
        values[read.text(facet, KG.key) or ""][read.text(facet, KG.value) or ""] += 1
    commonest = {key: min(seen.items(), key=lambda pair: (-pair[1], pair[0])) for key, seen in values.items()}
    # A value that differs in every run, such as a date, is not usual.
    return {
        key: value
        for key, (value, count) in sorted(commonest.items())
        if 2 * values[key].total() >= len(runs) and (count > 1 or values[key].total() == 1)
    }
