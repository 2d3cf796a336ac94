"""Which Operations must run again, and in which order, to bring a Dataset up to date."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.api.lineage import Rerun
from kg.explore.lineage.reader import FAILED, GENERATED_BY, REVISION_OF, USED, Reader
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView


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
