"""Decides whether an Object is fit to process."""

from datetime import UTC, datetime, timedelta

from pyoxigraph import NamedNode

from kg.api.advice import Fitness, Reason
from kg.api.lineage import FAILED, Lineage
from kg.explore.advice.deprecation import status_reasons
from kg.explore.advice.faults import anomalies_reason, contract_reasons, tests_reason
from kg.explore.advice.upstream import NODES_WALKED, upstream_of, upstream_reason
from kg.explore.lineage.reader import Reader, instant
from kg.explore.lineage.reports import history_of, trust
from kg.explore.lineage.roots import present_state
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

USUAL_MINIMUM = 0.5


def fitness(
    view: GraphView, root: NamedNode, min_trust: float | None, min_quality: float | None, max_age: float | None
) -> Fitness:
    """Check an Object and what it was made from. What nobody has rated passes, unless it has a minimum."""
    read, version = Reader(view), present_state(view, root)
    history = history_of(view, version, NODES_WALKED)
    dataset, upstream = read.dataset_of(version), upstream_of(view, history)
    reasons = [
        _state(read, version),
        *status_reasons(view, dataset),
        _trust(view, history, min_trust),
        _quality(read.number(version, KG.quality), min_quality),
        tests_reason(view, version, asked=bool(min_quality)),
        *contract_reasons(view, dataset, version),
        anomalies_reason(read, dataset, version),
        upstream_reason(view, upstream),
        _freshness(read.version_time(version), max_age),
    ]
    fit = all(reason.holds for reason in reasons)
    return Fitness(object=version.value, fit=fit, reasons=reasons, cause=next(iter(upstream.causes), None))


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


def _trust(view: GraphView, history: Lineage, minimum: float | None) -> Reason:
    report, needed = trust(view, history, NODES_WALKED), USUAL_MINIMUM if minimum is None else minimum
    gaps = [f"the lineage of {each.label} is not known" for each in report.unknown]
    gaps += ["its history is too long"] * report.truncated + ["some of it lies outside your Catalogs"] * report.hidden
    if minimum and gaps:
        return Reason(aspect="trust", holds=False, text=f"not all that lies behind it can be rated: {gaps[0]}")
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


def _freshness(made: str | None, max_age: float | None) -> Reason:
    if made is None:
        return Reason(aspect="freshness", holds=max_age is None, text="its age is unknown")
    age = max(0.0, (datetime.now(UTC) - instant(made)).total_seconds())
    limit = "" if max_age is None else f"; the most allowed is {timedelta(seconds=round(max_age))}"
    text = f"it is {timedelta(seconds=round(age))} old{limit}"
    return Reason(aspect="freshness", holds=max_age is None or age <= max_age, text=text)
