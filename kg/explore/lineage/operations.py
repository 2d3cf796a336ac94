"""Finds runs by an outside id or by failure, and works out which must run again to bring a Dataset up to date."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode

from kg.api.lineage import FAILED, OperationReport, OperationReports, Rerun
from kg.explore.lineage.reader import (
    CREDITED_TO,
    GENERATED_BY,
    REVISION_OF,
    USED,
    Reader,
    describe,
    instant,
    kind_of,
)
from kg.explore.lineage.settings import measures, pairs
from kg.explore.names import as_iri
from kg.explore.traversal import reachable
from kg.model.errors import NotFound
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.view import GraphView


def operations(
    view: GraphView, identifier: str | None, dataset: NamedNode | None, failed: bool, limit: int
) -> OperationReports:
    """List the runs that meet every condition given, newest first."""
    read, conditions = Reader(view), []
    if identifier is not None:
        conditions.append(_identified(read, identifier))
    if dataset is not None:
        states = [dataset, *read.into(dataset, PROV.specializationOf)]
        writers = {run for state in states for run in read.follow(state, GENERATED_BY)}
        conditions.append(writers | {run for state in states for run in read.follow(state, USED, back=True)})
    if failed:
        conditions.append({run for status in FAILED for run in view.subjects(KG.status, Literal(status))})
    runs = sorted(set.intersection(*conditions), key=lambda run: (instant(read.run_time(run)), run.value), reverse=True)
    return OperationReports([_report(read, run) for run in runs[:limit]], len(runs))


def report_run(view: GraphView, name: str) -> OperationReport:
    """Describe one run, by its IRI or its `dct:identifier`."""
    read = Reader(view)
    for node in (*as_iri(name), *view.subjects(DCT.identifier, Literal(name))):
        if kind_of(read, node) == "operation":
            return _report(read, node)
    raise NotFound(f"no run is called {name!r}", "The page of a process lists its runs.")


def _identified(read: Reader, identifier: str) -> set[NamedNode]:
    """Find runs by IRI or `dct:identifier`, or else by a facet's value. A workflow brings the runs within it."""
    view = read.view
    named = [
        *view.subjects(DCT.identifier, Literal(identifier)),
        iris.named("run", identifier.lower()),
        *as_iri(identifier),
    ]
    facets = view.subjects(KG.value, Literal(identifier))
    holders = [run for facet in facets for link in (KG.facet, KG.environment) for run in read.into(facet, link)]
    for candidates in (named, holders):
        found = reachable(candidates, lambda run: read.into(run, KG.partOf))
        if runs := {run for run in found if kind_of(read, run) == "operation"}:
            return runs
    raise NotFound(f"no run has the id {identifier!r}", "`kg lineage --failed` lists the runs that failed.")


def _report(read: Reader, run: NamedNode) -> OperationReport:
    process, label = read.process_of(run)
    started, ended = read.text(run, PROV.startedAtTime), read.text(run, PROV.endedAtTime)
    facts = read.view.describe(run)
    return OperationReport(
        iri=run.value,
        label=label,
        identifier=read.text(run, DCT.identifier),
        process=process,
        parent=read.text(run, KG.partOf),
        status=read.text(run, KG.status),
        started=started,
        ended=ended,
        error=read.text(run, KG.errorMessage),
        command=read.text(run, KG.command),
        exit_status=facts.integer(KG.exitStatus),
        seconds=(instant(ended) - instant(started)).total_seconds() if started and ended else None,
        cpu_seconds=read.number(run, KG.cpuTime),
        peak_memory_bytes=facts.integer(KG.peakMemory),
        unknown=sorted(cause.value for cause in facts[KG.unknownLineage]),
        agents=sorted(map(read.label, read.follow(run, CREDITED_TO))),
        inputs=[describe(read, data) for data in sorted(read.follow(run, USED), key=str)],
        outputs=[describe(read, data) for data in sorted(read.follow(run, GENERATED_BY, back=True), key=str)],
        parameters=pairs(read, run, KG.parameter),
        measures=measures(read, run),
        resources=pairs(read, run, KG.resource),
        environment=pairs(read, run, KG.environment),
        facets=pairs(read, run, KG.facet),
    )


def reruns(view: GraphView, root: NamedNode) -> list[Rerun]:
    """List the stale runs depth first, so that each comes after those that feed it. A cycle is followed once."""
    read = Reader(view)
    first = _maker(read, root)
    stale: dict[NamedNode, Rerun] = {}
    stack = [(first, iter(_feeders(read, first)))] if first else []
    seen = {first}
    while stack:
        run, waiting = stack[-1]
        if feeder := next((each for each in waiting if each not in seen), None):
            seen.add(feeder)
            stack.append((feeder, iter(_feeders(read, feeder))))
            continue
        stack.pop()
        if reasons := sorted(set(_reasons(read, run, stale))):
            process, label = read.process_of(run)
            stale[run] = Rerun(operation=run.value, label=label, process=process, reasons=reasons)
    return list(stale.values())


def _maker(read: Reader, data: NamedNode) -> NamedNode | None:
    """Find the latest attempt to make the data, or whichever run made the last version that one made."""
    dataset = read.dataset_of(data)
    if run := read.last_run(dataset):
        return run
    states = (state for each in (read.chain(read.current(dataset)), (data, dataset)) for state in each)
    return next((run for state in states for run in read.follow(state, GENERATED_BY, 1)), None)


def _inputs(read: Reader, run: NamedNode) -> list[NamedNode]:
    """List a run's inputs, except its own outputs: a job is not out of date for having written what it reads."""
    own = set(map(read.dataset_of, read.follow(run, GENERATED_BY, back=True)))
    return sorted((data for data in read.follow(run, USED) if read.dataset_of(data) not in own), key=str)


def _feeders(read: Reader, run: NamedNode) -> list[NamedNode]:
    return [maker for data in _inputs(read, run) if (maker := _maker(read, data))]


def _reasons(read: Reader, run: NamedNode, stale: dict[NamedNode, Rerun]) -> Iterator[str]:
    if (status := read.text(run, KG.status)) in FAILED:
        yield f"its last run {'failed' if status == 'failed' else 'was aborted'}"
    for data in _inputs(read, run):
        dataset = read.dataset_of(data)
        name = read.text(dataset, KG.path) or read.label(dataset)
        if _maker(read, data) in stale:
            yield f"{name} is made again first"
        elif _is_superseded(read, data, dataset):
            yield f"{name} has changed"


def _is_superseded(read: Reader, data: NamedNode, dataset: NamedNode) -> bool:
    current = read.current(dataset)
    if current is None or data == dataset:
        return bool(read.follow(data, REVISION_OF, 1, back=True))
    checksum = read.text(data, KG.checksum)
    return current != data and (checksum is None or checksum != read.text(current, KG.checksum))
