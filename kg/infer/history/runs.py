"""Works out when a run took place, which Object it read, and which crawled Object it wrote."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.editor import Editor
from kg.store.graph.records import report_times_key

# A file system's clock ticks more coarsely than the one that times a run.
_TICK = 0.02


@dataclass(frozen=True)
class Run:
    node: NamedNode
    start: float
    end: float
    """Its end or, until then, when it was last reported."""
    status: str

    @property
    def moment(self) -> float:
        """When its outputs count as made. A stream's output is there from the start."""
        return self.start if self.status == "running" else self.end


def run_of(editor: Editor, node: NamedNode) -> Run:
    """A run with no time at all comes before every other."""
    times = [editor.time(node, predicate) for predicate in (PROV.startedAtTime, PROV.endedAtTime, DCT.modified)]
    started, ended, reported = times
    known = [time for time in times if time is not None]
    start = min(known, default=0.0) if started is None else started
    end = max(start, next((time for time in (ended, reported) if time is not None), start))
    return Run(node, start, end, editor.text(node, KG.status) or "completed")


class Past:
    """Holds a Dataset's Objects with their times, newest first. They are read once, and only as far back as needed."""

    def __init__(self, editor: Editor, chain: Iterator[tuple[NamedNode, float]]) -> None:
        self._editor, self._unread = editor, chain
        self._versions: list[tuple[NamedNode, float]] = []
        self._places: dict[NamedNode, int] = {}
        self._earliest: list[float] = []
        """The least time up to each place. It never rises, as the times themselves can."""

    def read_by(self, run: Run, outputs: list[NamedNode], slack: float) -> NamedNode | None:
        """Return the Object that was there when a run started.

        With none from before its start, its clock may be behind or it may have begun by waiting.
        """
        editor = self._editor
        for version in self._until(run.start, run, outputs):
            if not _descends_from(editor, version, run, 0):
                return version
        late = reversed(list(self._until(run.start + slack, run, outputs)))
        return next((version for version in late if not _descends_from(editor, version, run, slack)), None)

    def _until(self, limit: float, run: Run, outputs: list[NamedNode]) -> Iterator[NamedNode]:
        """Yield the Objects from a time or before, newest first, but for those that follow a run's outputs."""
        while (not self._earliest or self._earliest[-1] > limit) and self._read_next():
            pass
        at = bisect_left(self._earliest, -limit, key=lambda time: -time)
        for place in (self._places[each] for each in outputs if each in self._places):
            if self._earliest[place] >= run.moment:  # so all that is newer descends from it
                at = max(at, place + 1)
        while at < len(self._versions) or self._read_next():
            version, time = self._versions[at]
            if time <= limit:
                yield version
            at += 1

    def _read_next(self) -> bool:
        if found := next(self._unread, None):
            self._places[found[0]] = len(self._versions)
            self._versions.append(found)
            self._earliest.append(min([found[1], *self._earliest[-1:]]))
        return found is not None


def match(
    runs: list[Run],
    modified: dict[NamedNode, float],
    also_read: set[NamedNode],
    slack: float,
    snapshots: dict[NamedNode, str],
    undated: bool,
) -> dict[NamedNode, NamedNode]:
    """Find each run's crawled Object: the one modified within it or nearest to it, and of several the last.

    What a run read was there before it began, so a run that reads what it writes gets no slack before its start.
    Where a run and an Object both have a snapshot, that decides. If the Objects are `undated`, their times say only
    when they were seen, and each goes to the last run that completed since the one before.
    """
    by_time = sorted((time, order, version) for order, (version, time) in enumerate(modified.items()))
    times, by_snapshot = [time for time, _, _ in by_time], dict[str, list[tuple[int, NamedNode]]]()
    for _, order, version in by_time:
        if version in snapshots:
            by_snapshot.setdefault(snapshots[version], []).append((order, version))
    pairs = []
    for run in runs:
        for order, version in by_snapshot.get(snapshots.get(run.node, ""), ()):
            pairs.append(((-1.0, -order, run.end, run.node.value), run.node, version))
        first = run.start - (_TICK if run.node in also_read and run.start < run.end else slack)
        last = run.end + slack
        if undated and run.status == "completed" and (following := bisect_left(times, run.start)) < len(times):
            last = max(last, times[following])
        for time, order, version in by_time[bisect_left(times, first) : bisect_right(times, last)]:
            if run.node not in snapshots or version not in snapshots:
                distance = max(run.start - time - _TICK, time - run.end, 0)
                pairs.append(((distance, -order, run.end - run.start, run.node.value), run.node, version))
    matched, taken = dict[NamedNode, NamedNode](), set[NamedNode]()
    for _, node, version in sorted(pairs, key=lambda pair: pair[0]):
        if node not in matched and version not in taken:
            matched[node] = version
            taken.add(version)
    return matched


def note_snapshot(editor: Editor, run: NamedNode, dataset: NamedNode, snapshot: str, time: float) -> None:
    """Record the number that a run gives the version that it wrote, so that no other is taken for it."""
    if re.fullmatch(r"-?[0-9]{1,20}", snapshot):
        times = editor.record(key := report_times_key(run), dict[str, float]) or {}
        times[f"snapshot {dataset.value} {snapshot}"] = time
        editor.change.records[key] = times


def snapshot_of(editor: Editor, run: NamedNode, dataset: NamedNode) -> str | None:
    times, start = editor.record(report_times_key(run), dict[str, float]) or {}, f"snapshot {dataset.value} "
    told = ((time, fact.removeprefix(start)) for fact, time in times.items() if fact.startswith(start))
    return max(told, default=(0, None))[1]


def time_of(editor: Editor, version: NamedNode) -> float:
    """Return when an Object came to be."""
    if writers := editor.subjects(KG.writesTo, version):
        return max(run_of(editor, writer).moment for writer in writers)
    times = (editor.time(version, predicate) for predicate in (PROV.generatedAtTime, DCT.modified))
    return next((time for time in times if time is not None), -math.inf)


def _descends_from(editor: Editor, version: NamedNode, run: Run, slack: float) -> bool:
    """Tell whether reading the Object would make the run its own ancestor. Nothing much older than its outputs can."""
    frontier, seen = [version], {version}
    while frontier:
        at = frontier.pop()
        if time_of(editor, at) < run.moment - slack:
            continue
        writers = editor.subjects(KG.writesTo, at)
        if run.node in writers:
            return True
        before = {*editor.nodes(at, KG.isVersionOf), *(o for w in writers for o in editor.nodes(w, KG.readsFrom))}
        frontier += before - seen
        seen |= before
    return False
