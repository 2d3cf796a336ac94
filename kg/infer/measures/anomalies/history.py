"""Reads a table's arrivals from the graph: the partitions of a feed, the versions of a file, or its daily copies."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice

import msgspec
from pyoxigraph import NamedNode

from kg.infer.measures.anomalies.periods import DAYS, HOURS, Grain, grain_of, start_of
from kg.infer.measures.versions.changes import measured_version
from kg.model.parts import ColumnRecord, ColumnRecords, decode_records, is_categorical
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import integer, zoned
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, XSD
from kg.store.graph.view import GraphView
from kg.values.dated_names import dates_in, in_one_order

_VERSIONS_REMEMBERED = 40
_LONGEST_WALK = 2000


@dataclass
class Arrival:
    """One state of a table, or all its partitions of one period. Its facts are read on demand."""

    view: GraphView
    dataset: NamedNode
    nodes: list[NamedNode]
    key: str
    """Names it for good, among its Dataset's."""
    date: str
    time: str | None
    period: int
    is_partition: bool = False
    first_arrived: Mapping[NamedNode, str] = field(default_factory=dict)
    """The times that the graph does not hold yet."""

    @cached_property
    def rows(self) -> int | None:
        counts = [integer(self.view.text(node, KG.rowCount)) for node in self.nodes]
        return None if None in counts else max(sum(filter(None, counts)), 0)

    @cached_property
    def size(self) -> int:
        return sum(integer(self.view.text(node, KG.size)) or 0 for node in self.nodes)

    @cached_property
    def arrived(self) -> float | None:
        """A partition that was written again keeps the time of its first arrival."""
        text, first = self.view.text, self.first_arrived
        texts = (first.get(node) or text(node, KG.firstArrived) or text(node, DCT.modified) for node in self.nodes)
        return max((each for each in map(seconds_in, texts) if each is not None), default=None)

    @cached_property
    def columns(self) -> ColumnRecords:
        if not self.is_partition:
            return _columns_of(self.view, self.nodes[0], self.rows)
        parts = [decode_records(self.view.text(node, KG.columnSummary)) for node in self.nodes]
        if len(parts) == 1:
            return parts[0]
        return _united(parts, [integer(self.view.text(node, KG.rowCount)) or 0 for node in self.nodes])

    def filled(self, column: str) -> int:
        """Count the rows in which a column has a value."""
        return 0 if (record := self.columns.get(column)) is None else max((self.rows or 0) - (record.nulls or 0), 0)


@dataclass
class History:
    """The newest arrivals of one table, oldest first."""

    dataset: NamedNode
    basis: str
    """`partitions`, `versions` or `copies`."""
    grain: Grain | None = None
    """Versions have no date of their own, and so no grain."""
    arrivals: list[Arrival] = field(default_factory=list)
    start: int = 0
    """The position of the first that is to be judged. Those before it are context."""
    is_whole: bool = True
    """Whether it reaches back to the table's oldest."""
    format: str | None = None
    sensitivity: float = 1

    def spans_a_week(self, at: int) -> bool:
        """Tell whether every day of the week has been seen before an arrival. Hours can be many, and yet too few."""
        return self.grain is not HOURS or not self.is_whole or self.arrivals[at].period - self.arrivals[0].period >= 168


def seconds_in(text: str | None) -> float | None:
    try:
        return zoned(datetime.fromisoformat(text)).timestamp() if text else None
    except (ValueError, OverflowError):
        return None


def newest_of_copies(view: GraphView, dataset: NamedNode, known: dict[NamedNode, NamedNode]) -> NamedNode:
    """Return the Dataset that stands for a table: the last of a series of full copies, or else this one."""
    path, at = {dataset: None}, dataset
    while at not in known and (later := min(view.subjects(DCAT.previousVersion, at), key=str, default=at)) not in path:
        path[at := later] = None
    last = known.get(at, at)
    known.update(dict.fromkeys(path, last))
    return last if last == dataset or _is_copy(view, last) else dataset


def read_history(view: GraphView, dataset: NamedNode, changed: Set[object] | None = None, newest: int = 1) -> History:
    """Read what is needed to judge the `newest` arrivals, and all from the oldest `changed` one, or else every one.

    What has changed is named by partitions, versions, copies or dates.
    """
    version = measured_version(view, dataset)
    if version is None or not view.has(version, KG.storage):
        return History(dataset, "versions")
    if view.has(dataset, KG.folder) and (found := _partitions(view, dataset)):
        history = _dated(view, History(dataset, "partitions"), found)
    elif _is_copy(view, dataset) and (found := _copies(view, dataset, changed, newest)):
        history = _dated(view, History(dataset, "copies"), found)
    else:
        history = _versions(view, dataset, version, changed, newest)
    arrivals, memory = history.arrivals, history.grain.memory if history.grain else _VERSIONS_REMEMBERED
    first = 0 if changed is None else max(min(_first_changed(arrivals, changed), len(arrivals) - newest), 0)
    cut = max(first - memory, 0)
    history.arrivals, history.start, history.is_whole = arrivals[cut:], first - cut, not cut
    history.format = view.text(version, KG.format)
    with suppress(ValueError):
        history.sensitivity = min(max(0.01, float(view.text(dataset, KG.sensitivity) or 1)), 100)
    return history


def _first_changed(arrivals: list[Arrival], changed: Set[object]) -> int:
    # Old partitions that expire change nothing that follows them.
    dates = [each for each in changed if isinstance(each, str) and arrivals and each >= arrivals[0].date]
    since = min(dates, default="~")
    for at, each in enumerate(arrivals):
        if each.date >= since or not changed.isdisjoint(each.nodes) or each.dataset in changed:
            return at
    return len(arrivals)


_Dated = tuple[datetime, str, NamedNode, NamedNode]
"""The start, the date as it is written, the Dataset, and the partition or version."""


def _partitions(view: GraphView, feed: NamedNode) -> list[_Dated]:
    found = []
    for unit in set(view.subjects(KG.partOf, feed)):
        if date := view.text(iris.within(unit, "facet", "date"), KG.value):
            time = view.text(iris.within(unit, "facet", "time"), KG.value)
            found += [(start, date, feed, unit)] if (start := start_of(date, time)) else []
    return found


def _is_copy(view: GraphView, dataset: NamedNode) -> bool:
    """A copy that is cut short supersedes nothing, so the one before it counts too."""
    earlier = view.nodes(dataset, DCAT.previousVersion)
    return bool(earlier) and any(view.has(None, KG.supersededBy, each) for each in (dataset, *earlier))


def _copies(view: GraphView, last: NamedNode, changed: Set[object] | None, newest: int) -> list[_Dated]:
    catalogs, members, whens = view.catalogs(), [], []
    for member in _chain(view, last, DCAT.previousVersion, changed, newest + DAYS.memory):
        dated = [each.when for each in dates_in(decoded(member.value))]
        if catalogs.of(member) != catalogs.of(last):
            break
        if dated and (version := measured_version(view, member)):
            members.append((member, version))
            whens.append(dated[-1])
    starts = [(start_of(when.date, when.time), when.date) for when in in_one_order(whens)]
    return [(start, date, *member) for (start, date), member in zip(starts, members, strict=True) if start]


def _dated(view: GraphView, history: History, found: list[_Dated]) -> History:
    found.sort(key=lambda each: (each[0], each[3].value))
    grain = history.grain = grain_of([each[0] for each in found])
    periods, is_feed = defaultdict[int, list[_Dated]](list), history.basis == "partitions"
    for each in found:
        periods[grain.number(each[0])].append(each)
    for period, members in periods.items():
        start, date, dataset, _ = (members := members if is_feed else members[-1:])[0]
        time = f"{start.hour:02}:00:00" if grain is HOURS else None
        nodes = [each[3] for each in members]
        history.arrivals.append(Arrival(view, dataset, nodes, key_of(date, time), date, time, period, is_feed))
    return history


def key_of(date: str, time: str | None) -> str:
    return f"{date}T{time[:2]}" if time else date


def _versions(
    view: GraphView, dataset: NamedNode, last: NamedNode, changed: Set[object] | None, newest: int
) -> History:
    def is_crawled(version: NamedNode) -> bool:
        return view.has(version, KG.storage)

    chain = _chain(view, last, KG.isVersionOf, changed, newest + _VERSIONS_REMEMBERED, is_crawled)
    history = History(dataset, "versions")
    for version in reversed(list(chain)):
        # A moved file's first version follows one of another Dataset, which may lie in another Catalog.
        if view.has(version, PROV.specializationOf, dataset) and (
            seconds := seconds_in(view.text(version, DCT.modified))
        ):
            text, key = datetime.fromtimestamp(seconds, UTC).isoformat(), version.value.rpartition("=")[2]
            history.arrivals.append(
                Arrival(view, dataset, [version], key, text[:10], text[11:19], len(history.arrivals))
            )
    return history


def _chain(
    view: GraphView,
    last: NamedNode,
    link: NamedNode,
    changed: Set[object] | None,
    beyond: int,
    counts: Callable[[NamedNode], bool] = lambda _: True,
) -> Iterator[NamedNode]:
    """Yield a node and those before it, until `beyond` have come since the last that changed."""

    def walk() -> Iterator[NamedNode]:
        seen, at = set[NamedNode](), last
        while at not in seen:
            seen.add(at)
            yield at
            at = min(view.nodes(at, link), key=str, default=at)

    left = beyond
    for node in filter(counts, islice(walk(), None if changed is None else _LONGEST_WALK)):
        yield node
        left = beyond if changed is None or node in changed else left - 1
        if left < 0:
            return


def _columns_of(view: GraphView, version: NamedNode, rows: int | None) -> ColumnRecords:
    placed = []
    for node in (each for schema in view.nodes(version, KG.schema) for each in view.nodes(schema, KG.attribute)):
        facts = view.describe(node)
        distinct, datatype = facts.integer(KG.distinctCount), (facts.text(KG.datatype) or "").removeprefix(XSD.IRI)
        record = ColumnRecord(None if distinct == 0 else datatype or None, facts.integer(KG.nullCount))
        if datatype != "string":
            record.minimum, record.maximum = facts.text(KG.minimum), facts.text(KG.maximum)
        elif is_categorical(distinct, (rows or 0) - (record.nulls or 0)):
            with suppress(msgspec.DecodeError, RecursionError):
                frequent = msgspec.json.decode(facts.text(KG.frequentValues) or "[]", type=list[tuple[str, int]])
                record.categories = sorted(value for value, _ in frequent) if len(frequent) == distinct else None
        placed.append((facts.integer(KG.position) or 0, iris.column_name(node) or node.value, record))
    return {name: record for _, name, record in sorted(placed, key=lambda each: each[:2])}


def _united(parts: list[ColumnRecords], sizes: list[int]) -> ColumnRecords:
    """Unite the partitions of one period, such as a day's regions, in the figures that are watched."""
    united = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        found = [(part.get(name) or ColumnRecord(None, rows), rows) for part, rows in zip(parts, sizes, strict=True)]
        filled = [(each, rows - (each.nulls or 0)) for each, rows in found if each.datatype]
        record = united[name] = ColumnRecord(max((each.datatype or "" for each, _ in filled), default=None))
        if all(each.nulls is not None for each, _ in found):
            record.nulls = sum(each.nulls or 0 for each, _ in found)
        if filled and all(each.categories for each, _ in filled):
            record.categories = sorted({value for each, _ in filled for value in each.categories or ()})
        with suppress(ValueError, TypeError, ZeroDivisionError):  # some are no numbers, or are withheld
            record.minimum = min((each.minimum or "" for each, _ in filled), key=float)
            record.maximum = max((each.maximum or "" for each, _ in filled), key=float)
            record.mean = sum(each.mean * count for each, count in filled) / sum(count for _, count in filled)  # type: ignore[operator, misc]
    return united
