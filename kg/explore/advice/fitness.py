"""Decides whether an Object is fit to process."""

from datetime import UTC, datetime, timedelta

from pyoxigraph import NamedNode

from kg.api.advice import Fitness, Reason
from kg.api.lineage import FAILED
from kg.api.profile import TestResult
from kg.explore.advice.deprecation import status_reasons
from kg.explore.contracts.reports import contract_report
from kg.explore.lineage.reader import Reader, instant
from kg.explore.lineage.reports import trust
from kg.explore.lineage.roots import present_state
from kg.explore.results import latest_tests
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

USUAL_MINIMUM = 0.5
_NODES_WALKED = 5000
_TESTS_NAMED = 10


def fitness(
    view: GraphView, root: NamedNode, min_trust: float | None, min_quality: float | None, max_age: float | None
) -> Fitness:
    """Check an Object's state, trust, quality, tests and age. What nobody has rated passes, unless it has a minimum."""
    read, version = Reader(view), present_state(view, root)
    reasons = [
        _state(read, version),
        *status_reasons(view, read.dataset_of(version)),
        _trust(view, root, min_trust),
        _quality(read.number(version, KG.quality), min_quality),
        _tests(view, version, asked=bool(min_quality)),
        *_contract(view, read.dataset_of(version), version),
        _freshness(read.version_time(version), max_age),
    ]
    return Fitness(object=version.value, fit=all(reason.holds for reason in reasons), reasons=reasons)


def _state(read: Reader, version: NamedNode) -> Reason:
    statuses = {read.text(run, KG.status) for run in read.into(version, KG.writesTo)}
    fault = None
    if read.text(read.dataset_of(version), PROV.invalidatedAtTime):
        fault = "it has been deleted"
    elif cause := read.text(version, KG.readError):
        fault = f"it cannot be read: {cause}"
    elif statuses.intersection(FAILED):
        fault = "the run that wrote it did not complete"
    return Reason(aspect="state", holds=not fault, text=fault or "no fault is known")


def _trust(view: GraphView, root: NamedNode, minimum: float | None) -> Reason:
    report, needed = trust(view, root, _NODES_WALKED), USUAL_MINIMUM if minimum is None else minimum
    if minimum and (report.unknown or report.truncated):
        cause = (
            f"the lineage of {report.unknown[0].label} is not known" if report.unknown else "its history is too long"
        )
        return Reason(aspect="trust", holds=False, text=f"not all that lies behind it can be rated: {cause}")
    if report.weakest is None or report.weakest.trust is None:
        return Reason(aspect="trust", holds=not minimum, text="no Source or Agent behind it is rated")
    weakest, rating = report.weakest, report.weakest.trust
    unrated = sum(party.trust is None for party in report.results)
    text = f"its weakest link is the {weakest.kind} {weakest.label}, at {rating:g}; the minimum is {needed:g}"
    text += f"; {unrated} more not rated" * bool(unrated) + "; only its nearer history was read" * report.truncated
    return Reason(aspect="trust", holds=rating >= needed, text=text)


def _quality(quality: float | None, minimum: float | None) -> Reason:
    if quality is None:
        return Reason(aspect="quality", holds=not minimum, text="its quality is not rated")
    needed = USUAL_MINIMUM if minimum is None else minimum
    return Reason(aspect="quality", holds=quality >= needed, text=f"it is {quality:g}; the minimum is {needed:g}")


def _tests(view: GraphView, version: NamedNode, asked: bool) -> Reason:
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


def _contract(view: GraphView, dataset: NamedNode, version: NamedNode) -> list[Reason]:
    """Fail on a broken clause. Only a Dataset's present version is tested against its contract."""
    if (report := contract_report(view, dataset)) is None:
        return []
    if view.has(dataset, KG.current) and not view.has(dataset, KG.current, version):
        return [Reason(aspect="contract", holds=True, text="not checked, since this is an earlier version")]
    broken = report.having("broken")
    named = (
        f"; {each.clause}{f' of {each.column}' * bool(each.column)}: {each.found}" for each in broken[:_TESTS_NAMED]
    )
    return [Reason(aspect="contract", holds=not broken, text=report.summary() + "".join(named))]


def _named(tests: list[TestResult]) -> str:
    names = [each.name + f" on {each.column}" * bool(each.column) for each in tests[:_TESTS_NAMED]]
    return ", ".join(names) + f" and {len(tests) - len(names):,} more" * (len(tests) > len(names))


def _freshness(made: str | None, max_age: float | None) -> Reason:
    if made is None:
        return Reason(aspect="freshness", holds=max_age is None, text="its age is unknown")
    age = max(0.0, (datetime.now(UTC) - instant(made)).total_seconds())
    limit = "" if max_age is None else f"; the most allowed is {timedelta(seconds=round(max_age))}"
    text = f"it is {timedelta(seconds=round(age))} old{limit}"
    return Reason(aspect="freshness", holds=max_age is None or age <= max_age, text=text)
