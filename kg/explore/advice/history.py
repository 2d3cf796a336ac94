"""Advises from earlier runs: the processes most used on data of one type, and the resources that a run will need."""

import math
from collections import Counter, defaultdict
from itertools import combinations, islice
from statistics import median

from pyoxigraph import NamedNode

from kg.api.advice import Estimate, Resources, UsualProcess, UsualProcesses
from kg.api.lineage import FAILED
from kg.explore.lineage.reader import Reader, instant
from kg.explore.lineage.roots import present_state
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

MOST_RUNS = 2000
_MOST_DATASETS = 20_000
FEWEST_RUNS = 3
_LATEST_RUNS = 100
_RUNS_SEARCHED = 20_000
_MIN_SIZE_RATIO = 1.2
"""Sizes closer than this to each other say nothing of how needs grow."""


def usual_processes(view: GraphView, root: NamedNode) -> UsualProcesses:
    read = Reader(view)
    dataset = read.dataset_of(root)
    kind = read.one(dataset, KG.objectType)
    alike = [dataset, *(read.into(kind, KG.objectType, _MOST_DATASETS) if kind else ())]
    versions = (version for each in alike for version in read.into(each, PROV.specializationOf, MOST_RUNS))
    readers = (run for version in versions for run in read.into(version, KG.readsFrom, MOST_RUNS))
    runs = defaultdict(list)
    for run in set(islice(readers, 2 * MOST_RUNS)):
        if (process := read.one(run, KG.operationType)) and read.text(run, KG.status) not in FAILED:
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


def resources(view: GraphView, process: NamedNode, inputs: list[NamedNode], size: int | None) -> Resources:
    read = Reader(view)
    if size is None:
        size = _size(read, [present_state(view, node) for node in inputs])
    runs = read.into(process, KG.operationType, _RUNS_SEARCHED)
    runs = [run for run in runs if read.text(run, KG.status) in (None, "completed")]
    runs = sorted(runs, key=lambda run: instant(read.run_time(run)))[-_LATEST_RUNS:]
    whole = Reader(view.unrestricted())
    sizes = [_input_size(read, whole, run) for run in runs]
    memory, cpu = ([read.number(run, predicate) for run in runs] for predicate in (KG.peakMemory, KG.cpuTime))
    seconds = [_duration(read, run) for run in runs]
    estimates = [estimate(list(zip(sizes, needs, strict=True)), size) for needs in (memory, cpu, seconds)]
    busy = [used / took for used, took in zip(cpu, seconds, strict=True) if used and took]
    known = [each for each in sizes if each is not None]
    note = None
    if not any(estimates):
        note = f"not enough history: it takes {FEWEST_RUNS} completed runs with measurements"
    elif size and known and size > 2 * max(known):
        note = "this input is more than twice the size of any before, so the estimate is a guess"
    return Resources(
        process=process.value,
        input_bytes=size,
        runs=len(runs),
        memory_bytes=estimates[0],
        cpu_seconds=estimates[1],
        seconds=estimates[2],
        cores=max(1, math.ceil(median(busy) - 0.1)) if len(busy) >= FEWEST_RUNS else None,
        note=note,
    )


def estimate(history: list[tuple[int | None, float | None]], size: int | None) -> Estimate | None:
    """Estimate a need from earlier runs' input sizes and needs. The range is how far the fit was off for them."""
    needs = [need for _, need in history if need]
    points = [(bytes_read, need) for bytes_read, need in history if bytes_read and need]
    if size is None or len(points) < FEWEST_RUNS:
        if len(needs) < FEWEST_RUNS:
            return None
        return Estimate(expected=median(needs), low=min(needs), high=max(needs), runs=len(needs), scaled=False)
    base, slope = _line(points)
    expected, misses = base + slope * size, [need / (base + slope * x) for x, need in points]
    low, high = expected * min(1, *misses), expected * max(1, *misses)
    return Estimate(expected=expected, low=low, high=high, runs=len(points), scaled=True)


def _line(points: list[tuple[int, float]]) -> tuple[float, float]:
    """Fit a Theil-Sen line, which one outlier does not tilt; or a plain proportion, if all sizes were alike."""
    slopes = [(y - b) / (x - a) for (a, b), (x, y) in combinations(sorted(points), 2) if x >= _MIN_SIZE_RATIO * a]
    slope = max(0.0, median(slopes)) if slopes else math.inf
    base = median(need - slope * x for x, need in points)
    return (base, slope) if base > 0 else (0.0, median(need / x for x, need in points))


def _input_size(read: Reader, whole: Reader, run: NamedNode) -> int | None:
    """Sum what a run read, unless some is hidden from the caller: a part of the size would tilt the line."""
    inputs = read.out(run, KG.readsFrom)
    return _size(read, inputs) if {*inputs} == {*whole.out(run, KG.readsFrom)} else None


def _size(read: Reader, versions: list[NamedNode]) -> int | None:
    sizes = [size for version in versions if (size := read.number(version, KG.size)) is not None]
    return int(sum(sizes)) if sizes else None


def _duration(read: Reader, run: NamedNode) -> float | None:
    start, end = read.text(run, PROV.startedAtTime), read.text(run, PROV.endedAtTime)
    return max(0.0, (instant(end) - instant(start)).total_seconds()) if start and end else None
