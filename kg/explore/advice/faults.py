"""Finds what is wrong with one version of a Dataset: its anomalies, its contract and its tests."""

from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.api.advice import Reason
from kg.api.anomalies import Anomaly
from kg.api.profile import TestResult
from kg.explore.contracts.reports import contract_report
from kg.explore.health.anomalies import all_anomalies, open_anomalies
from kg.explore.health.series import unwatched
from kg.explore.lineage.reader import Reader, instant
from kg.explore.results import latest_tests
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_NAMED = 10


class VersionFault(NamedTuple):
    text: str
    since: str
    """A date, or nothing if it is not known."""


def faults_of(read: Reader, dataset: NamedNode, version: NamedNode) -> list[VersionFault]:
    """List a version's faults, the worst first."""
    view, written = read.view, (read.modified(version) or "")[:10]
    reasons = [*contract_reasons(view, dataset, version), tests_reason(view, version, asked=False)]
    faults = [VersionFault(str(each), each.date) for each in _anomalies(read, dataset, version)]
    return faults + [VersionFault(f"{each.aspect}: {each.text}", written) for each in reasons if not each.holds]


def anomalies_reason(read: Reader, dataset: NamedNode, version: NamedNode) -> Reason:
    if not (found := _anomalies(read, dataset, version)):
        return Reason(aspect="anomalies", holds=True, text=" ".join(["none is open.", *unwatched(read.view, dataset)]))
    more = [f"and {len(found) - _NAMED:,} more"] * (len(found) > _NAMED)
    return Reason(aspect="anomalies", holds=False, text="; ".join([*map(str, found[:_NAMED]), *more]))


def _anomalies(read: Reader, dataset: NamedNode, version: NamedNode) -> list[Anomaly]:
    """List those that count against a version. A later version mends the Dataset, but not the earlier one."""
    if not _is_earlier(read.view, dataset, version):
        return open_anomalies(read.view, [dataset])
    written = instant(read.modified(version))

    def counts(anomaly: Anomaly) -> bool:
        if anomaly.source == version.value and anomaly.status == "mended":
            return anomaly.kind != "late"
        came = read.modified(NamedNode(anomaly.source)) if anomaly.source else None
        return anomaly.status == "open" and (instant(came) <= written if came else anomaly.date < str(written.date()))

    return list(filter(counts, all_anomalies(read.view, [dataset])))


def _is_earlier(view: GraphView, dataset: NamedNode, version: NamedNode) -> bool:
    return view.has(dataset, KG.current) and not view.has(dataset, KG.current, version)


def tests_reason(view: GraphView, version: NamedNode, asked: bool) -> Reason:
    """Fail on a failing test of any severity, and where quality is asked for, on one whose result is not known."""
    latest = latest_tests(view, version)
    own = latest.results if latest and latest.current else []
    before = latest_tests(view, next(iter(view.nodes(version, KG.isVersionOf)), None)) if own else latest
    ran = {(each.name, (each.column or "").casefold()) for each in own if each.outcome != "skipped"}
    failed_before = (each for each in (before.results if before else ()) if each.fails)
    pending = [each for each in failed_before if (each.name, (each.column or "").casefold()) not in ran]
    failing, skipped = [each for each in own if each.fails], [each for each in own if each.outcome == "skipped"]
    passed = len(own) - len(failing) - len(skipped)
    findings = [f"{passed:,} of {len(own):,} passed" if own else "none is recorded for this version"]
    for heading, tests in (
        ("failing", failing),
        ("skipped", skipped),
        ("failed on an earlier version, and not run on this one", pending),
    ):
        findings += [f"{heading}: {_named(tests)}"] if tests else []
    # A version that is rated without a test that failed before may be one for which that test was given up.
    is_open = bool(pending and not view.has(version, KG.quality)) or bool(asked and (pending or skipped))
    return Reason(aspect="tests", holds=not (failing or is_open), text="; ".join(findings))


def contract_reasons(view: GraphView, dataset: NamedNode, version: NamedNode) -> list[Reason]:
    """Fail on a broken clause, until it passes. Only a Dataset's present version is tested against its contract."""
    if (report := contract_report(view, dataset)) is None:
        return []
    if _is_earlier(view, dataset, version):
        return [Reason(aspect="contract", holds=True, text="not checked, since this is an earlier version")]
    broken = report.having("broken")
    pending = [] if broken else [each for each in report.clauses if each.pending]
    is_unmended = bool(pending) and view.has(dataset, KG.contractBroken, Literal(True))
    findings = [report.summary(), *["it was broken, and has not passed since"] * is_unmended]
    findings += (f"{each.title}: {each.found}" for each in broken[:_NAMED])
    findings += (f"{each.title} is not checked: {each.found}" for each in pending[:1])
    return [Reason(aspect="contract", holds=not (broken or is_unmended), text="; ".join(findings))]


def _named(tests: list[TestResult]) -> str:
    names = [each.name + f" on {each.column}" * bool(each.column) for each in tests[:_NAMED]]
    return ", ".join(names) + f" and {len(tests) - len(names):,} more" * (len(tests) > len(names))
