"""Completes any Change that tells of runs, or of versions of a Dataset that runs use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

from pyoxigraph import Literal, NamedNode

from kg.infer.history.timeline import EARLIEST, Timeline
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.locations import name_of
from kg.rdf.terms import moment, python_value
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.catalogs.resolver import DEFAULT_CATALOG, Homes
from kg.store.graph.editor import Worksheet
from kg.store.graph.view import GraphView

EXTRACTED = Origin.EXTRACTED
_RUN_FACTS = frozenset({KG.input, KG.output, KG.writesTo, KG.status, PROV.startedAtTime, PROV.endedAtTime})
_VERSIONS_COMPARED = 20


@dataclass
class _News:
    readers: set[NamedNode] = field(default_factory=set)
    writers: set[NamedNode] = field(default_factory=set)
    versions: list[NamedNode] = field(default_factory=list)


def with_history(view: GraphView, change: Change) -> Change:
    """Add the Objects, their order and the events that follow from what a push or a crawl says."""
    if change.has_history:
        return change
    runs, rated, versions = set(), set(), defaultdict(list)
    for _, (subject, predicate, value) in (*change.add, *change.remove):
        if predicate in _RUN_FACTS:
            runs.add(subject)
        elif predicate == KG.quality:
            rated.add(subject)
        elif predicate == PROV.specializationOf and isinstance(value, NamedNode):
            versions[value].append(subject)
        elif predicate == KG.current:
            versions.setdefault(subject, [])
    versions_used = {dataset: found for dataset, found in versions.items() if _has_runs(view, dataset)}
    if not (runs or rated or versions_used):
        return change
    sheet = Worksheet(view, change)
    settle(sheet, runs, versions_used)
    for version in rated:
        watch_quality(sheet, version)
    return sheet.finish()


def settle(
    sheet: Worksheet, runs: Iterable[NamedNode], versions: dict[NamedNode, list[NamedNode]] | None = None
) -> None:
    """Bring the timeline of every Dataset that these runs or versions touch up to date."""
    news: dict[NamedNode, _News] = defaultdict(_News)
    for dataset, found in (versions or {}).items():
        news[dataset].versions += found
    for run in runs:
        _collect(sheet, run, news)
    # Outputs first, since a run's inputs must not descend from them.
    ordered = sorted(news, key=lambda dataset: (not news[dataset].writers, dataset.value))
    for dataset in ordered:
        told, timeline = news[dataset], timeline_of(sheet, dataset)
        if told.writers or dataset in (versions or ()):
            stored = sheet.view.describe(dataset, EXTRACTED).node(KG.current)
            timeline.place(stored or timeline.head(), told.writers, told.versions)
        if told.readers:
            timeline.resolve_reads(timeline.head(), told.readers)
        announce_current(sheet, dataset)


def timeline_of(sheet: Worksheet, dataset: NamedNode) -> Timeline:
    return Timeline(sheet, dataset, sheet.view.store.settings.lineage.slack)


def mention(sheet: Worksheet, dataset: NamedNode, label: str | None = None) -> None:
    """Describe a Dataset that a run names and nobody has described."""
    if KG.Dataset in sheet.values(dataset, RDF.type, EXTRACTED):
        return
    name = Homes(sheet.view.store.database).of(dataset)
    catalog = iris.named("catalog", name)
    if name == DEFAULT_CATALOG and not sheet.view.has(catalog, RDF.type):
        sheet.add(EXTRACTED, catalog, RDF.type, KG.Catalog)
        sheet.add(EXTRACTED, catalog, RDFS.label, name)
    sheet.add(EXTRACTED, dataset, RDF.type, KG.Dataset)
    sheet.add(EXTRACTED, dataset, KG.catalog, catalog)
    sheet.add(EXTRACTED, dataset, RDFS.label, label or name_of(dataset.value) or dataset.value)


def announce_current(sheet: Worksheet, dataset: NamedNode) -> None:
    """Make the events agree with what became of the Dataset's current Object."""
    before = sheet.view.describe(dataset, EXTRACTED).node(KG.current)
    after = sheet.node(dataset, KG.current, EXTRACTED)
    for kind, holds in (
        ("dataset.created", after and not before),
        ("dataset.updated", after and before and after != before),
        ("dataset.deleted", before and not after),
    ):
        (sheet.announce if holds else sheet.withdraw)(kind, dataset)


def watch_quality(sheet: Worksheet, version: NamedNode) -> None:
    """Raise an event if an Object's quality is below what it was, or below that of the last version that has one."""
    quality = _number(sheet.values(version, KG.quality))
    earlier = _number(sheet.view.values(version, KG.quality))
    at: NamedNode | None = version
    for _ in range(_VERSIONS_COMPARED):
        if earlier is None and at and (at := sheet.node(at, KG.isVersionOf)):
            earlier = _number(sheet.values(at, KG.quality))
    if quality is not None and earlier is not None and quality < earlier:
        sheet.announce("quality.dropped", sheet.node(version, PROV.specializationOf) or version)


def _number(values: list[NamedNode | Literal]) -> float | None:
    numbers = (value for value in map(python_value, values) if isinstance(value, int | float | Decimal))
    return next(map(float, numbers), None)


def _has_runs(view: GraphView, dataset: NamedNode) -> bool:
    if view.has(None, KG.input, dataset) or view.has(None, KG.output, dataset):
        return True
    if view.has(iris.version(dataset, EARLIEST)):
        return True
    return any(view.has(None, KG.writesTo, version) for version in view.subjects(PROV.specializationOf, dataset))


def _collect(sheet: Worksheet, run: NamedNode, news: dict[NamedNode, _News]) -> None:
    """Steps and processes have inputs and outputs too, but only a run reads and writes Objects."""
    stored = sheet.view.describe(run)
    if KG.Operation not in (*sheet.values(run, RDF.type), *stored[RDF.type]):
        return
    if not (sheet.values(run, KG.input) or sheet.values(run, KG.output)) or _is_timed(sheet, run):
        sheet.put(EXTRACTED, run, DCT.modified)
    elif not sheet.values(run, DCT.modified):  # a run that gives no time took place when it was told of
        sheet.put(EXTRACTED, run, DCT.modified, moment(datetime.now(UTC)))
    for named, link in ((KG.input, KG.readsFrom), (KG.output, KG.writesTo)):
        datasets = {*sheet.nodes(run, named), *stored.nodes(named)}
        for dataset in sheet.nodes(run, named):
            if KG.Source in sheet.values(dataset, RDF.type):
                sheet.add(EXTRACTED, run, KG.readsFrom, dataset)
            else:
                mention(sheet, dataset)
        for source in [dataset for dataset in datasets if KG.Source in sheet.values(dataset, RDF.type)]:
            datasets.remove(source)
            if source not in sheet.nodes(run, named):
                sheet.discard(EXTRACTED, run, KG.readsFrom, source)
        if link == KG.writesTo and _is_timed(sheet, run):
            datasets |= {d for version in sheet.nodes(run, link) for d in sheet.nodes(version, PROV.specializationOf)}
        for dataset in datasets:
            (news[dataset].writers if link == KG.writesTo else news[dataset].readers).add(run)


def _is_timed(sheet: Worksheet, run: NamedNode) -> bool:
    return any(sheet.values(run, predicate) for predicate in (PROV.startedAtTime, PROV.endedAtTime))
