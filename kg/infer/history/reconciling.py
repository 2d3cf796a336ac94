"""Completes any Change that tells of runs, or of versions of a Dataset that runs use."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import itemgetter

from pyoxigraph import NamedNode

from kg.index.paths import PathIndex
from kg.infer.history.columns import OF_COLUMNS, ColumnNames, meet_columns, relink
from kg.infer.history.feeds import BETWEEN_DATA, TO_DATA, is_whole, parts_named_early
from kg.infer.history.quality import watch_quality
from kg.infer.history.schemas import fields_in, promote, write_schema
from kg.infer.history.timeline import EARLIEST, Timeline
from kg.infer.history.wildcards import files_named_early
from kg.model.change import Change, Origin
from kg.model.graphs import DEFAULT_CATALOG
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.addresses import other_spellings
from kg.rdf.locations import name_of
from kg.rdf.terms import moment
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.graph.editor import Editor
from kg.store.graph.records import report_times_key
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView

EXTRACTED = Origin.EXTRACTED
_RUN_FACTS = frozenset({KG.input, KG.output, KG.writesTo, KG.status, PROV.startedAtTime, PROV.endedAtTime})
_OF_FEEDS = (KG.folder, KG.filePattern)
_HISTORY = _RUN_FACTS | {KG.quality, PROV.specializationOf, KG.current, *_OF_FEEDS}
_NAMING = (KG.input, KG.output, PROV.specializationOf)
_MENTIONED = frozenset({RDF.type, KG.catalog, RDFS.label})


@dataclass
class _Reports:
    readers: set[NamedNode] = field(default_factory=set)
    writers: set[NamedNode] = field(default_factory=set)
    versions: list[NamedNode] = field(default_factory=list)


class HistoryEditor(Editor):
    """`slack` is how many seconds the clocks of a run and of a file system may differ."""

    def __init__(self, view: GraphView, change: Change, slack: float, before: GraphView | None = None) -> None:
        super().__init__(view, change, before)
        self.slack = slack
        self.follows_change = before is not None

    def timeline(self, dataset: NamedNode) -> Timeline:
        return Timeline(self, dataset, self.slack)

    def finish(self) -> Change:
        self.change.has_history = True
        return super().finish()


def add_history(tx: Transaction, change: Change, settings: Callable[[], Settings], paths: PathIndex) -> None:
    """Add the Objects, their order and the events that follow from what a push or a crawl has said."""
    if change.has_history:
        return
    before = GraphView(tx.stored)
    runs, rated, versions = set(), set(), defaultdict(list)
    said = [statement for statement in map(itemgetter(1), change.add) if statement[1] in _HISTORY]
    placed = {subject for subject, predicate, _ in said if predicate in _OF_FEEDS}
    for subject, predicate, value in (*said, *(statement for _, statement in change.remove)):
        if predicate in _RUN_FACTS:
            runs.add(subject)
        elif predicate == KG.quality:
            rated.add(subject)
        elif predicate == PROV.specializationOf and isinstance(value, NamedNode):
            versions[value].append(subject)
        elif predicate == KG.current:
            versions.setdefault(subject, [])
    any_runs = bool(versions) and any(before.has(None, link) for link in (KG.input, KG.output, KG.writesTo))
    versions_used = {dataset: found for dataset, found in versions.items() if _has_runs(before, dataset, any_runs)}
    parts = list(parts_named_early(before, tx.view, placed, paths))
    for dataset in versions if any_runs else ():
        twins = map(NamedNode, other_spellings(dataset.value) if tx.view.has(dataset, KG.path) else ())
        parts += [(twin, [dataset]) for twin in twins if before.has(twin, KG.current) and not before.has(twin, KG.path)]
    matches = list(files_named_early(tx.view, versions)) if any_runs else []
    released = {value for _, (_, link, value) in change.remove if link in _NAMING and isinstance(value, NamedNode)}
    if not (runs or rated or versions_used or parts or matches or released):
        return
    editor = HistoryEditor(tx.view, Change(events=change.events), settings().lineage.slack, before)
    reconcile(editor, runs, versions_used)
    mark_appends(editor, change.appends)
    for part, feeds in parts:
        is_same = is_whole(part) or feeds[0].value in other_spellings(part.value)
        writers = [] if is_same else editor.subjects(KG.output, part)
        absorb(editor, part, feeds, {feed: versions.get(feed, []) for feed in feeds})
        mark_appends(editor, ((run, feed) for run in writers for feed in feeds))
        editor.cancel_event("dataset.deleted", part)
    for whole, file in matches:
        if editor.values(whole, KG.current):
            editor.add(Origin.PUSHED, whole, KG.upstream, file)
    for dataset in versions_used:
        meet_columns(editor, dataset)
    for version in rated:
        watch_quality(editor, version)
    _forget_unnamed(editor, released)
    tx.apply(editor.finish())


def reconcile(
    editor: HistoryEditor,
    runs: Iterable[NamedNode],
    versions: dict[NamedNode, list[NamedNode]] | None = None,
    only: NamedNode | None = None,
) -> None:
    """Bring the timeline of every Dataset that these runs or versions touch up to date."""
    reports: dict[NamedNode, _Reports] = defaultdict(_Reports)
    for dataset, found in (versions or {}).items():
        reports[dataset].versions += found
    for run in runs:
        _collect(editor, run, reports)
    # Outputs first, since a run's inputs must not descend from them.
    datasets = (each for each in reports if only in (None, each) and not editor.values(each, KG.foldedInto))
    ordered = sorted(datasets, key=lambda dataset: (not reports[dataset].writers, dataset.value))
    for dataset in ordered:
        told, timeline = reports[dataset], editor.timeline(dataset)
        if told.writers or dataset in (versions or ()):
            # A crawl has already made its new Object current, though that has no place in the order yet.
            stored = editor.before.describe(dataset, EXTRACTED).node(KG.current) if editor.follows_change else None
            timeline.place(stored or timeline.head(), told.writers, told.versions)
        if told.readers:
            timeline.resolve_reads(timeline.head(), told.readers)
        emit_current(editor, dataset)


def mark_appends(editor: HistoryEditor, appends: Iterable[tuple[NamedNode, NamedNode]]) -> None:
    """Record that runs added to feeds. To write a partition, even over an earlier one, leaves the others in place."""
    for run, feed in appends:
        for version in editor.timeline(feed).written_by(run):
            editor.put(Origin.PUSHED, version, KG.writingType, "append")


def absorb(
    editor: HistoryEditor,
    old: NamedNode,
    datasets: list[NamedNode],
    fresh: dict[NamedNode, list[NamedNode]] | None = None,
) -> None:
    """Hand the lineage of a Dataset that only runs have told of to those that its name turns out to mean."""
    runs = {*editor.subjects(KG.input, old), *editor.subjects(KG.output, old)}
    columns = editor.nodes(old, KG.column, EXTRACTED)
    # Column lineage may name columns that no schema lists.
    partners = {end for run in runs for link in (KG.input, KG.output) for end in editor.nodes(run, link)} - {old}
    names = {editor.text(c, RDFS.label) or "" for each in datasets for c in editor.nodes(each, KG.column)}
    names |= {editor.text(c, RDFS.label) or "" for each in (old, *partners) for c in editor.nodes(each, KG.column)}
    spellings = {each: ColumnNames(editor, each) for each in datasets}
    for name in sorted(names.union(ColumnNames(editor, old).unlisted, map(str.lower, names), map(str.upper, names))):
        if editor.is_named(column := iris.column(old, name)):
            heirs = [iris.column(each, own) for each in datasets for own in spellings[each].find(name)]
            relink(editor, column, heirs, OF_COLUMNS)
    relink(editor, old, datasets, (*TO_DATA, *BETWEEN_DATA, KG.linkPeriod))
    former = editor.timeline(old)
    used = [(run, True, v) for run in runs for v in former.written_by(run)]
    used += [(run, False, v) for run in runs for v in former.read_by(run)]
    schemas = {version: fields_in(editor, version) for _, _, version in used}
    for dataset in datasets:
        timeline = editor.timeline(dataset)
        reconcile(editor, runs, {dataset: (fresh or {}).get(dataset, [])}, only=dataset)
        for run, is_written, version in used if len(datasets) == 1 else ():
            for heir in timeline.written_by(run) if is_written else timeline.read_by(run):
                timeline.hand_over(version, heir)
                if schemas[version] and not editor.values(dataset, KG.path) and not fields_in(editor, heir):
                    write_schema(editor, heir, heir, schemas[version])
        promote(editor, timeline, dataset)
    reconcile(editor, runs, {old: []})
    for version in editor.subjects(PROV.specializationOf, old):
        columns += [version, *editor.nodes(version, KG.schema)]
    if KG.DataUnit in editor.values(old, RDF.type):
        editor.discard(EXTRACTED, old, RDF.type, KG.Dataset)
        for predicate in (KG.current, KG.catalog):
            editor.put(EXTRACTED, old, predicate)
    else:
        columns += [*editor.nodes(old, KG.facet, EXTRACTED), old]
    for node in columns:
        editor.erase(node)


def mention(editor: HistoryEditor, dataset: NamedNode, label: str | None = None) -> None:
    """Describe a Dataset that a run names and nobody has described."""
    if KG.Dataset in editor.values(dataset, RDF.type, EXTRACTED):
        return
    name = editor.catalogs.of(dataset)
    catalog = iris.named("catalog", name)
    if name == DEFAULT_CATALOG and not editor.before.has(catalog, RDF.type):
        editor.add(EXTRACTED, catalog, RDF.type, KG.Catalog)
        editor.add(EXTRACTED, catalog, RDFS.label, name)
    editor.add(EXTRACTED, dataset, RDF.type, KG.Dataset)
    editor.add(EXTRACTED, dataset, KG.catalog, catalog)
    editor.add(EXTRACTED, dataset, RDFS.label, label or name_of(dataset.value) or dataset.value)


def _forget_unnamed(editor: HistoryEditor, datasets: Iterable[NamedNode]) -> None:
    """Undo `mention` for Datasets that nothing names any more, unless a crawl or a reporting tool has told of it."""
    for dataset in datasets:
        mentioned = editor.claimed(EXTRACTED, dataset)
        if (dataset, RDF.type, KG.Dataset) not in mentioned or any(link not in _MENTIONED for _, link, _ in mentioned):
            continue
        reports = editor.record(report_times_key(dataset), dict[str, float])
        if not (reports or any(editor.is_linked(link, dataset) for link in _NAMING)):
            editor.erase(dataset)


def emit_current(editor: HistoryEditor, dataset: NamedNode) -> None:
    """Make the events agree with what became of the Dataset's current Object."""
    before = editor.before.describe(dataset, EXTRACTED).node(KG.current)
    after = editor.node(dataset, KG.current, EXTRACTED)
    for kind, holds in (
        ("dataset.created", after and not before),
        ("dataset.updated", after and before and after != before),
        ("dataset.deleted", before and not after),
    ):
        (editor.emit if holds else editor.cancel_event)(kind, dataset)


def _has_runs(view: GraphView, dataset: NamedNode, any_runs: bool) -> bool:
    if view.has(dataset) and view.has(iris.version(dataset, EARLIEST)):
        return True
    if not any_runs:
        return False
    if view.has(None, KG.input, dataset) or view.has(None, KG.output, dataset):
        return True
    return any(view.has(None, KG.writesTo, version) for version in view.subjects(PROV.specializationOf, dataset))


def _collect(editor: HistoryEditor, run: NamedNode, reports: dict[NamedNode, _Reports]) -> None:
    """Steps and processes have inputs and outputs too, but only a run reads and writes Objects."""
    stored = editor.before.describe(run)
    if KG.Operation not in (*editor.values(run, RDF.type), *stored[RDF.type]):
        return
    if not (editor.values(run, KG.input) or editor.values(run, KG.output)) or _is_timed(editor, run):
        editor.put(EXTRACTED, run, DCT.modified)
    elif not editor.values(run, DCT.modified):  # a run that gives no time took place when it was told of
        editor.put(EXTRACTED, run, DCT.modified, moment(datetime.now(UTC)))
    for named, link in ((KG.input, KG.readsFrom), (KG.output, KG.writesTo)):
        datasets = {*editor.nodes(run, named), *stored.nodes(named)}
        datasets |= {
            d for each in editor.nodes(run, link, EXTRACTED) for d in editor.nodes(each, PROV.specializationOf)
        }
        for dataset in editor.nodes(run, named):
            if KG.Source in editor.values(dataset, RDF.type):
                editor.add(EXTRACTED, run, KG.readsFrom, dataset)
            else:
                mention(editor, dataset)
        for source in [dataset for dataset in datasets if KG.Source in editor.values(dataset, RDF.type)]:
            datasets.remove(source)
            if not editor.has(run, named, source):
                editor.discard(EXTRACTED, run, KG.readsFrom, source)
        if link == KG.writesTo and _is_timed(editor, run):
            datasets |= {d for version in editor.nodes(run, link) for d in editor.nodes(version, PROV.specializationOf)}
        for dataset in datasets:
            (reports[dataset].writers if link == KG.writesTo else reports[dataset].readers).add(run)


def _is_timed(editor: HistoryEditor, run: NamedNode) -> bool:
    return any(editor.values(run, predicate) for predicate in (PROV.startedAtTime, PROV.endedAtTime))
