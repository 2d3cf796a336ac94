"""Finds the Datasets that need attention now, and ranks them, the worst first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import pyoxigraph
from msgspec import Struct
from pyoxigraph import NamedNode

from kg.api.anomalies import Anomaly
from kg.explore.contracts.reports import contract_report
from kg.explore.health.anomalies import all_anomalies, read_anomaly
from kg.explore.lineage.reader import Reader
from kg.explore.results import latest_tests
from kg.infer.measures.anomalies.findings import CERTAIN
from kg.infer.measures.anomalies.history import newest_of_copies
from kg.infer.measures.versions.changes import last_version
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, KG, PROV, RDF
from kg.store.graph.view import GraphView

Kind = Literal["contracts", "tests", "unreadable", "breaking", "anomalies", "facets"]
_EXAMINED = 3000
"""How many facts of a kind are looked at, so that the cost does not grow with the lake."""
_TRUE = pyoxigraph.Literal(True)


class DatasetFault(NamedTuple):
    dataset: NamedNode
    text: str
    weight: tuple[int, str] = (0, "")
    """Ranks it among those of its kind: how grave it is, and its date."""


class Concerns(Struct):
    """The Datasets that have faults of one kind, each with what is wrong. Both are in order, the worst first."""

    datasets: dict[NamedNode, list[str]]
    more: bool
    """Whether there may be more than were examined."""


def concerns(view: GraphView) -> dict[Kind, Concerns]:
    """Gather each kind, the gravest first."""
    found = {}
    for kind, find in _FINDERS.items():
        sample = _Sample(view)
        faults = defaultdict[NamedNode, list[DatasetFault]](list)
        for fault in sorted(find(view, sample), key=lambda each: each.weight, reverse=True):
            faults[fault.dataset].append(fault)
        present = sorted((dataset for dataset in faults if _is_present(view, dataset)), key=str)
        present.sort(key=lambda dataset: (faults[dataset][0].weight, len(faults[dataset])), reverse=True)
        found[kind] = Concerns({each: [fault.text for fault in faults[each]] for each in present}, sample.is_cut)
    return found


def by_dataset(found: dict[Kind, Concerns]) -> dict[NamedNode, dict[Kind, list[str]]]:
    """Put each Dataset's faults together. It takes the place of its gravest one."""
    merged = defaultdict[NamedNode, dict[Kind, list[str]]](dict)
    for kind, each in found.items():
        for dataset, faults in each.datasets.items():
            merged[dataset][kind] = faults
    return merged


class _Sample:
    """Reads a bounded number of facts, and remembers whether there were more."""

    def __init__(self, view: GraphView) -> None:
        self._view, self.is_cut = view, False

    def subjects(self, predicate: NamedNode, value: Term | None = None) -> list[NamedNode]:
        return _nodes(quad.subject for quad in self._quads(predicate, value))

    def values(self, predicate: NamedNode) -> list[NamedNode]:
        return _nodes(quad.object for quad in self._quads(predicate, None))

    def _quads(self, predicate: NamedNode, value: Term | None) -> list[pyoxigraph.Quad]:
        quads = self._view.quads(None, predicate, value, _EXAMINED)
        self.is_cut |= len(quads) == _EXAMINED
        return quads


def _broken_contracts(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    for dataset in sample.subjects(KG.contractBroken, _TRUE):
        report = contract_report(view, dataset)
        for each in report.having("broken") if report else ():
            yield DatasetFault(dataset, f"{_of(each.clause, each.column)}: {each.found} (expected: {each.expected})")


def _failed_tests(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    """List the failures among each Dataset's latest results. A mere warning weighs less."""
    results = (each for word in ("failed", "error") for each in sample.subjects(KG.outcome, pyoxigraph.Literal(word)))
    tested = (version for result in results for version in view.subjects(KG.testResult, result))
    for dataset in set(map(Reader(view).dataset_of, tested)):
        if tests := latest_tests(view, last_version(view, dataset)):
            for each in (result for result in tests.results if result.fails):
                name = _of(each.name, each.column) + ", on an earlier version" * (not tests.current)
                text = ": ".join(filter(None, (name, each.finding)))
                yield DatasetFault(dataset, text, (each.severity != "warn", each.time or ""))


def _unreadable_files(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    for version in sample.subjects(KG.readError):
        if view.has(dataset := iris.owner_of(version), KG.current, version):
            yield from (DatasetFault(dataset, error.value) for error in view.values(version, KG.readError))


def _breaking_changes(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    """List those that led to a current version or to the last file of a series, and earlier ones that are open."""
    latest = [fault for link in sample.subjects(KG.breaking, _TRUE) for fault in _unreviewed(view, link)]
    yield from latest
    told = {fault.dataset for fault in latest}
    still_open = (node for node in sample.subjects(KG.breaksReaders) if view.has(None, KG.openAnomaly, node))
    for dataset, each in _anomalies(view, still_open):
        if dataset not in told:
            yield DatasetFault(dataset, f"{each.column} on {each.date}: {each.found}")


def _unreviewed(view: GraphView, link: NamedNode) -> list[DatasetFault]:
    dataset = iris.owner_of(link)
    in_series = [] if view.has(None, DCAT.previousVersion, dataset) else [dataset]
    if not any(view.has(each, KG.versionLink, link) for each in (*view.nodes(dataset, KG.current), *in_series)):
        return []
    statuses = {each.status for each in all_anomalies(view, [dataset]) if each.breaking} - {"mended"}
    if statuses and "open" not in statuses:
        return []
    return [DatasetFault(dataset, change) for change in sorted(view.describe(link).texts(KG.schemaChange))]


def _open_anomalies(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    for dataset, each in _anomalies(view, sample.values(KG.openAnomaly)):
        if not each.breaking:
            yield DatasetFault(dataset, str(each), (int(min(each.score, CERTAIN)), each.date))


def _missing_facets(view: GraphView, sample: _Sample) -> Iterator[DatasetFault]:
    for node in sample.subjects(KG.missingFacet):
        keys = sorted(view.describe(node).texts(KG.missingFacet))
        yield from (DatasetFault(iris.owner_of(node), f"lacks {key}") for key in keys)


def _anomalies(view: GraphView, nodes: Iterable[NamedNode]) -> Iterator[tuple[NamedNode, Anomaly]]:
    """Read each, with the Dataset that stands for its table."""
    heads = dict[NamedNode, NamedNode]()
    for node in nodes:
        if anomaly := read_anomaly(view, node):
            yield newest_of_copies(view, iris.owner_of(node), heads), anomaly


def _is_present(view: GraphView, dataset: NamedNode) -> bool:
    return view.has(dataset, RDF.type) and not any(
        view.has(dataset, end) for end in (PROV.invalidatedAtTime, KG.supersededBy)
    )


def _of(what: str, column: str | None) -> str:
    return f"{what} of {column}" if column else what


def _nodes(terms: Iterable[object]) -> list[NamedNode]:
    return sorted({term for term in terms if isinstance(term, NamedNode)}, key=str)


_FINDERS: dict[Kind, Callable[[GraphView, _Sample], Iterator[DatasetFault]]] = {
    "contracts": _broken_contracts,
    "tests": _failed_tests,
    "unreadable": _unreadable_files,
    "breaking": _breaking_changes,
    "anomalies": _open_anomalies,
    "facets": _missing_facets,
}
