"""Works out when a run took place, and which crawled Object it wrote."""

import math
from dataclasses import dataclass

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.editor import Editor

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


def match(
    runs: list[Run], modified: dict[NamedNode, float], also_read: set[NamedNode], slack: float
) -> dict[NamedNode, NamedNode]:
    """Find each run's crawled Object: the one modified within it or nearest to it, and of several the last.

    What a run read was there before it began, so a run that reads what it writes gets no slack before its start.
    """
    pairs = []
    for run in runs:
        for order, (version, time) in enumerate(modified.items()):
            early, late = run.start - time, time - run.end
            if late <= slack and early <= (_TICK if run.node in also_read and run.start < run.end else slack):
                distance = max(early - _TICK, late, 0)
                pairs.append(((distance, -order, run.end - run.start, run.node.value), run.node, version))
    matched: dict[NamedNode, NamedNode] = {}
    for _, node, version in sorted(pairs, key=lambda pair: pair[0]):
        if node not in matched and version not in matched.values():
            matched[node] = version
    return matched


def time_of(editor: Editor, version: NamedNode) -> float:
    """Return when an Object came to be."""
    if writers := editor.subjects(KG.writesTo, version):
        return max(run_of(editor, writer).moment for writer in writers)
    times = (editor.time(version, predicate) for predicate in (PROV.generatedAtTime, DCT.modified))
    return next((time for time in times if time is not None), -math.inf)


def descends_from(editor: Editor, version: NamedNode, run: Run) -> bool:
    """Tell whether reading the Object would make the run its own ancestor. Nothing older than its outputs can."""
    frontier, seen = [version], {version}
    while frontier:
        at = frontier.pop()
        if time_of(editor, at) < run.moment:
            continue
        writers = editor.subjects(KG.writesTo, at)
        if run.node in writers:
            return True
        before = {*editor.nodes(at, KG.isVersionOf), *(o for w in writers for o in editor.nodes(w, KG.readsFrom))}
        frontier += before - seen
        seen |= before
    return False
