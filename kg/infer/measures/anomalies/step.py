"""Measures the tables that a commit has changed, and keeps the list of the anomalies that are open."""

import time
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.infer.measures.anomalies.columns import (
    categories_in_words,
    category_findings,
    is_as_expected,
    schema_findings,
    sign_findings,
    sign_in_words,
)
from kg.infer.measures.anomalies.duplicates import duplicate_findings
from kg.infer.measures.anomalies.figures import Figures
from kg.infer.measures.anomalies.findings import Finding, measurement, named_by
from kg.infer.measures.anomalies.history import Arrival, History, newest_of_copies, read_history, seconds_in
from kg.infer.measures.anomalies.periods import DAY
from kg.infer.measures.anomalies.rhythm import timing_of
from kg.infer.measures.domains.personal import is_withheld
from kg.infer.rejections import Switches, switched
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.locations import holds
from kg.rdf.terms import Statement, integer, moment_at, statement_in
from kg.rdf.vocabulary import DCAT, DCT, DQV, KG, PROV
from kg.store.graph.view import GraphView

_ENDED_AFTER_DAYS, _ENDED_AFTER_INTERVALS = 30, 5
_DELAY_KEPT = 0.8
_TRUE = Literal(True)


def measure_anomalies(view: GraphView, delta: Delta) -> Change:
    change, changed = Change(), _changed(view, delta)
    _note_first_arrivals(view, delta, change)
    switches, heads = Switches(view), dict[NamedNode, NamedNode]()
    tables: dict[NamedNode, set[object] | None] = {}
    for dataset, parts in changed.items():
        head = newest_of_copies(view, dataset, heads)
        if head != dataset:
            change.replace(Origin.MEASURED, set(view.claimed(Origin.MEASURED, dataset, KG.due, KG.crawlDelay)), set())
        known = tables.get(head, set())
        in_series = {dataset} if view.has(dataset, DCAT.previousVersion) or head != dataset else set()
        tables[head] = None if parts is None or known is None else known | parts | in_series
    first = {claim.statement[0]: claim.statement[2].value for claim in change.add}
    for dataset, parts in tables.items():
        is_on = switches.is_on("anomalies", dataset)
        history = read_history(view, dataset, parts) if is_on else History(dataset, "versions")
        for each in history.arrivals if first else ():
            each.first_arrived = first
        _Watch(view, history, time.time()).write(change, delta)
    return change


def _changed(view: GraphView, delta: Delta) -> dict[NamedNode, set[object] | None]:
    """Map each Dataset that may need judging to its changed partitions, dates or versions, or to `None` for all."""
    found = defaultdict[NamedNode, set[object]](set)
    left = {unit: whole for unit, _, whole in delta.removed_with(KG.partOf) if isinstance(whole, NamedNode)}
    for facet, _, value in delta.removed_with(KG.value):
        if (unit := iris.owner_of(facet)) in left and facet == iris.within(unit, "facet", "date"):
            found[left[unit]].add(value.value)
    rewritten = {subject for subject, _, _ in delta.removed_with(DCT.modified, KG.rowCount)}
    for unit in delta.subjects_with(KG.columnSummary, KG.readError) | rewritten:
        for whole in view.nodes(unit, KG.partOf) if not view.has(unit, KG.path) else ():
            found[whole].add(unit)
    # A file's first version has nothing to be compared with, and most files have no other.
    for version in delta.subjects_with(KG.isVersionOf) | rewritten:
        for dataset in view.nodes(version, PROV.specializationOf) if view.has(version, KG.storage) else ():
            found[dataset].add(version)
    for dataset in delta.subjects_with(KG.due, DCAT.previousVersion):
        found[dataset].add(None)
    for link in (DCAT.previousVersion, KG.supersededBy):
        for _, _, copy in delta.changed_with(link):
            if isinstance(copy, NamedNode):
                found[copy].add(None)
    if view.has(None, KG.anomalyScore) or view.has(None, KG.due):
        doubted = (*delta.removed_with(KG.current, KG.storage, KG.minimum), *delta.added_with(*GROUNDS))
        for dataset in {iris.owner_of(subject) for subject, _, _ in doubted}:
            if view.has(dataset, DQV.hasQualityMeasurement) or view.has(dataset, KG.due):
                found[dataset].add(None)
    return {**found, **dict.fromkeys(switched(delta, "anomalies") | delta.subjects_with(KG.sensitivity))}


def _note_first_arrivals(view: GraphView, delta: Delta, change: Change) -> None:
    """Remember when a partition first came, so that mending it does not make it late."""
    for unit, _, before in delta.removed_with(DCT.modified):
        had = set(view.claimed(Origin.MEASURED, unit, KG.firstArrived))
        if not view.has(iris.within(unit, "facet", "date")) or not view.has(unit, KG.partOf):
            change.replace(Origin.MEASURED, had, set())
        elif not had and (seconds_in(before.value) or 0) < (seconds_in(view.text(unit, DCT.modified)) or 0):
            change.replace(Origin.MEASURED, had, {(unit, KG.firstArrived, before)})


class _Watch:
    """Judges one table's changed arrivals, and replaces what was measured of them."""

    def __init__(self, view: GraphView, history: History, now: float) -> None:
        self._view, self._history, self._now = view, history, now
        self._figures, self._timing = Figures(history), timing_of(history)
        self._due: list[float] = []
        self._positions = {each.key: at for at, each in enumerate(history.arrivals)}
        self._sources: dict[NamedNode, Arrival] = {}

    def write(self, change: Change, delta: Delta) -> None:
        view, history = self._view, self._history
        owners = {history.dataset, *(each.dataset for each in history.arrivals)}
        links = [link for each in owners for link in view.claimed(Origin.MEASURED, each, DQV.hasQualityMeasurement)]
        stored = {
            link[2]: link for link in links if isinstance(link[2], NamedNode) and view.has(link[2], KG.anomalyScore)
        }
        had, wanted = set(view.claimed(Origin.MEASURED, history.dataset, KG.due, KG.crawlDelay)), set[Statement]()
        findings = list(self._findings(stored.keys())) if len(history.arrivals) > 1 else []
        for finding in findings:
            if self._may_show(finding.dataset, finding.kind, finding.column, finding.source):
                kind, column, bounds = finding.kind, finding.column, finding.bounds
                finding.is_mended = self._is_mended(kind, finding.key, column, finding.expected, bounds)
                if kind == "late":
                    finding.is_mended |= view.has(finding.node, KG.mended) or self._was_missed(finding)
                wanted.update(finding.statements())
        again = {finding.node for finding in findings}
        for node, link in stored.items():
            if node in again or self._is_outdated(node):
                had |= {link, *view.claimed(Origin.MEASURED, node)}
            elif not view.has(node, KG.mended) and self._is_mended(*named_by(node), *self._expectation(node)):
                wanted.add((node, KG.mended, _TRUE))
        if self._due:
            wanted.add((history.dataset, KG.due, moment_at(round(min(self._due)))))
            wanted.update((history.dataset, KG.crawlDelay, Literal(each)) for each in self._crawl_delay(delta))
        change.replace(Origin.MEASURED, had, wanted)

    def _findings(self, stored: Set[NamedNode]) -> Iterator[Finding]:
        history, last = self._history, len(self._history.arrivals) - 1
        until = self._timing.incomplete_until() or 0
        self._due += [until] if until > self._now else []
        for at in range(max(history.start, 1), last + 1):
            found = [*self._timing.findings(at), *schema_findings(history, at)]
            if at < last or until <= self._now:
                flips = {each.column: each for each in sign_findings(history, at)}
                figures = filter(None, self._figures.findings(at))
                # A column has one finding of each kind.
                found += (each for each in figures if each.kind != "values" or each.column not in flips)
                found += [*flips.values(), *category_findings(history, at), *duplicate_findings(history, at)]
            yield from sorted(filter(None, found), key=lambda each: -each.score)
        if awaited := self._timing.awaited():
            patience = max(_ENDED_AFTER_DAYS * DAY, _ENDED_AFTER_INTERVALS * awaited.interval)
            was_awaited = awaited.finding.node in stored or self._view.has(history.dataset, KG.due)
            if awaited.due > self._now:
                self._due.append(awaited.due)
            elif was_awaited or self._now - awaited.due < patience:  # or else it is an archive
                yield awaited.finding

    def _is_outdated(self, node: NamedNode) -> bool:
        """Tell whether a stored measurement was not found again, or has lost its data or the right to its values."""
        view, history, (kind, key, column) = self._view, self._history, named_by(node)
        source, arrivals = next(iter(view.nodes(node, KG.foundIn)), None), history.arrivals
        if not arrivals or not self._may_show(iris.owner_of(node), kind, column, source):
            return True
        if source:
            return not view.has(source, DCT.modified) or self._positions.get(key, -1) >= history.start
        is_expired = history.is_whole and key < arrivals[0].key
        return not history.grain or is_expired or key > arrivals[max(history.start - 1, 0)].key

    def _may_show(self, dataset: NamedNode, kind: str, column: str | None, source: NamedNode | None) -> bool:
        """A `values` finding quotes data, so it goes as soon as the column's values are withheld."""
        if kind != "values" or column is None or source is None:
            return True
        view = self._view
        if any(is_withheld(view, iris.column(each, column)) for each in (dataset, self._history.dataset)):
            return False
        arrival = Arrival(view, dataset, [source], "", "", None, 0, self._history.basis == "partitions")
        arrival = self._sources.setdefault(source, arrival)  # which reads its columns once
        if (record := arrival.columns.get(column)) is None:
            return arrival.is_partition
        return bool(record.minimum or record.categories or not record.datatype)

    def _is_mended(
        self, kind: str, key: str, column: str | None, expected: str, bounds: tuple[float, float] | None
    ) -> bool:
        """Tell whether a later arrival has put it right. A partition's own rows stay, so none can do that for them."""
        history = self._history
        later = history.arrivals[max(self._positions.get(key, -1) + 1, history.start) :]
        if kind == "schema":
            return any(is_as_expected(each, column or "", expected) for each in later)
        if kind == "missing" and history.basis == "copies":
            return key < history.arrivals[-1].key
        if kind in ("late", "missing") or history.basis == "partitions":
            return kind == "late" and bool(later)
        if bounds is None:
            records = (each.columns.get(column or "") for each in later)
            return any(
                each and expected in (categories_in_words(each.categories or []), sign_in_words(each))
                for each in records
            )
        values = map(self._figures.value_like(kind, column), later)
        return any(value is not None and bounds[0] <= value <= bounds[1] for value in values)

    def _expectation(self, node: NamedNode) -> tuple[str, tuple[float, float] | None]:
        view, bounds = self._view, None
        with suppress(ValueError):
            bounds = float(view.text(node, KG.expectedMinimum) or ""), float(view.text(node, KG.expectedMaximum) or "")
        return view.text(node, KG.expected) or "", bounds

    def _was_missed(self, late: Finding) -> bool:
        """Tell whether it was reported as missing, so that its arrival is the end of an anomaly and no new one."""
        before = self._history.arrivals[self._positions[late.key] - 1]
        keys = (late.key, late.key[:7], f"after-{before.key}")
        return any(self._view.has(measurement(before.dataset, "missing", key), KG.anomalyScore) for key in keys)

    def _crawl_delay(self, delta: Delta) -> list[int]:
        """Learn how long data waits for a crawl, during which the clock cannot tell that it is missing."""
        view, (*_, before, last) = self._view, self._history.arrivals
        known = integer(view.text(before.dataset, KG.crawlDelay) or view.text(last.dataset, KG.crawlDelay))
        new = {subject for subject, _, _ in delta.added_with(DCT.modified)}
        if last.arrived and last.nodes[-1] in new and before.nodes[0] not in new:
            known = round(max(min(self._now - last.arrived, DAY), _DELAY_KEPT * (known or 0)))
        return [known] if known else []


def list_open(view: GraphView, delta: Delta) -> Change:
    """An anomaly is open until it is mended or reviewed. Rules have no negation, so this step concludes it."""
    nodes = delta.subjects_with(KG.mended, KG.review)
    pairs = {(iris.owner_of(node), node) for node in nodes} | {each[::2] for each in delta.changed_with(KG.anomaly)}
    change = Change()
    for dataset, node in pairs:
        is_closed = not isinstance(node, NamedNode) or view.has(node, KG.mended) or view.has(node, KG.review)
        link = {(dataset, KG.openAnomaly, node)}
        is_open = not is_closed and view.has(dataset, KG.anomaly, node)
        if is_open != view.has(dataset, KG.openAnomaly, node):
            change.replace(Origin.MEASURED, *((set(), link) if is_open else (link, set())))
    return change


def overdue(view: GraphView, now: float, crawled: str | None = None) -> Change:
    """Have the tables whose data is due judged again. Those under a root that was just `crawled` need no allowance."""
    due = []
    for dataset, _, when in map(statement_in, view.quads(None, KG.due)):
        if (seconds := seconds_in(when.value)) is not None and seconds <= now:
            is_seen = crawled is not None and holds(crawled, iris.location_of(dataset))
            if is_seen or seconds + (integer(view.text(dataset, KG.crawlDelay)) or 0) <= now:
                due.append((dataset, KG.due, when))
    return Change(revisit=Delta(restated=due))


def anomaly_evidence(view: GraphView, node: NamedNode) -> list[str]:
    (kind, _, column), facts = named_by(node), view.describe(node)
    what = f"{kind}{f' of {column}' if column else ''} on {facts.text(KG.dataDate)}"
    return [f"{what}: expected {facts.text(KG.expected)}, found {facts.text(KG.actual)}"]


def explain_anomaly(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, value = statement
    if predicate in (KG.due, KG.crawlDelay, KG.firstArrived):
        summary = "A table's next data is awaited by the times of its earlier arrivals, and of their crawls."
        return Explanation(rule="arrivals", summary=summary, evidence=[])
    node = value if predicate in (KG.openAnomaly, DQV.hasQualityMeasurement) else subject
    if not isinstance(node, NamedNode) or not view.has(node, KG.anomalyScore):
        return None
    summary = "A measure compared an arrival with those before it. A score of 1 is the edge of what is usual."
    if predicate == KG.openAnomaly:
        summary = "An anomaly is open until its data is mended, or someone acknowledges it or marks it as expected."
    score = f"its score is {view.text(node, KG.anomalyScore)}"
    return Explanation(rule="anomalies", summary=summary, evidence=[*anomaly_evidence(view, node), score])
