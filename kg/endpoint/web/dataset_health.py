"""Chooses what a Dataset's page shows of its health: the verdict, charts, anomalies, contract and tests."""

from collections.abc import Callable
from typing import Any, NamedTuple

from markupsafe import Markup
from pyoxigraph import NamedNode

from kg.api.advice import Cause, Reason
from kg.api.anomalies import Anomaly, Health, Point
from kg.api.contracts import ContractReport
from kg.api.profile import DatasetProfile
from kg.display.discovery import percent
from kg.display.time_chart import draw_history
from kg.endpoint.web.formatting import number
from kg.endpoint.web.paging import paged
from kg.explore.advice.fitness import fitness
from kg.explore.contracts.reports import contract_report
from kg.explore.health.anomalies import all_anomalies
from kg.explore.health.series import health_of, unwatched
from kg.explore.results import latest_tests
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_ANOMALIES, _TESTS, _CHARTED_COLUMNS = 50, 200, 4
USUAL_SPAN = 90
_SPANS = (30, USUAL_SPAN, 365, 2000)
"""The numbers of arrivals that the charts offer."""


class Standing(NamedTuple):
    """Whether a Dataset is healthy and fresh, and how much is known of that."""

    faults: list[Reason]
    """Why `kg advise fit` would fail."""
    cause: Cause | None
    anomalies: list[Anomaly]
    """Those that are open."""
    acknowledged: int
    contract: ContractReport | None
    unwatched: list[str]
    due: str | None


class Chart(NamedTuple):
    title: str
    svg: Markup


def standing_of(view: GraphView, dataset: NamedNode) -> Standing:
    view = view.cached()
    verdict, found = fitness(view, dataset, None, None, None), all_anomalies(view, [dataset])
    return Standing(
        faults=[reason for reason in verdict.reasons if not reason.holds],
        cause=verdict.cause,
        anomalies=[each for each in found if each.status == "open"],
        acknowledged=sum(each.status == "acknowledged" for each in found),
        contract=contract_report(view, dataset),
        unwatched=unwatched(view, dataset),
        due=view.text(dataset, KG.due),
    )


def health_tab(view: GraphView, profile: DatasetProfile, column: str | None, span: int, page: int) -> dict[str, Any]:
    """Lay out the newest `span` arrivals. The anomalies and the tests share one number of the page."""
    node = NamedNode(profile.iri)
    health = health_of(view, node, span, column)
    # A column that has an anomaly is charted even where it lies beyond those that are read by default.
    odd = [each.column for each in health.anomalies if each.kind == "nulls" and each.column and column is None]
    for name in list(dict.fromkeys(odd))[:_CHARTED_COLUMNS]:
        health.nulls.update({} if name in health.nulls else health_of(view, node, span, name).nulls)
    with_nulls = [name for name, points in health.nulls.items() if any(point.value for point in points)]
    charted = [column] if column is not None else list(dict.fromkeys((*odd, *with_nulls)))
    tests = profile.tests and latest_tests(view, NamedNode(profile.tests.version))

    return {
        "standing": standing_of(view, node),
        "health": health,
        "charts": list(filter(None, _charts(health, charted[:_CHARTED_COLUMNS]))),
        "uncharted": len(charted[_CHARTED_COLUMNS:]),
        "column": column,
        "span": span,
        "spans": sorted({*_SPANS, span}),
        "anomalies": paged(health.anomalies, page, _ANOMALIES),
        "tests": paged(tests.results if tests else [], page, _TESTS),
    }


def _charts(health: Health, columns: list[str]) -> list[Chart | None]:
    def chart(
        title: str, points: list[Point], words: Callable[[float], str], *found: tuple[str, str | None]
    ) -> Chart | None:
        if sum(point.value is not None for point in points) < 2:
            return None
        marked = [each for each in health.anomalies if (each.kind, each.column) in found]
        return Chart(title, Markup(draw_history(title, points, marked, words)))

    origin = "the version before" if health.basis == "versions" else "the start of the data's date, in UTC"
    of_rows = (("volume", None), ("duplicate", None), ("missing", None))
    return [
        chart("Rows", health.rows, lambda rows: number(round(rows)), *of_rows),
        chart(f"Arrival, in hours after {origin}", health.arrival, lambda hours: f"{hours:,.1f} h", ("late", None)),
        *(chart(f"Nulls in {name}", health.nulls[name], percent, ("nulls", name)) for name in columns),
    ]
