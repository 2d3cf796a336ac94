"""Gives a table's figures over time, each with the band that the measure of anomalies expected."""

from typing import cast

from pyoxigraph import NamedNode

from kg.api.anomalies import Basis, Health, Point
from kg.explore.health.anomalies import all_anomalies
from kg.explore.names import path_of
from kg.infer.measures.anomalies.baseline import LEAST_HISTORY
from kg.infer.measures.anomalies.figures import Figure, Nulls, Rows
from kg.infer.measures.anomalies.history import History, newest_of_copies, read_history
from kg.infer.measures.anomalies.periods import HOUR
from kg.infer.measures.anomalies.rhythm import timing_of
from kg.infer.rejections import Switches
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_COLUMNS = 100


def health_of(view: GraphView, dataset: NamedNode, limit: int = 90, column: str | None = None) -> Health:
    """Read the newest `limit` arrivals, with the nulls of one column or else of the first hundred."""
    view = view.cached()
    dataset = newest_of_copies(view, dataset, {})
    history = read_history(view, dataset, set(), limit)
    names = next((list(each.columns) for each in reversed(history.arrivals) if each.columns), [])
    notices = _notices(view, history)
    if column is None and len(names) > _COLUMNS:
        notices.append(f"Nulls are shown for the first {_COLUMNS} of its {len(names):,} columns.")
    return Health(
        iri=dataset.value,
        path=path_of(view, dataset),
        basis=cast(Basis, history.basis),
        notices=notices,
        due=view.text(dataset, KG.due),
        rows=_points(Rows(history)),
        arrival=_points(timing_of(history), HOUR),
        nulls={name: _points(Nulls(history, name)) for name in (names[:_COLUMNS] if column is None else [column])},
        anomalies=all_anomalies(view, [dataset]),
    )


def unwatched(view: GraphView, dataset: NamedNode) -> list[str]:
    """Say what cannot be told of a Dataset, so that no anomaly is not taken for no fault."""
    return _notices(view, read_history(view, newest_of_copies(view, dataset, {}), set()))


def _notices(view: GraphView, history: History) -> list[str]:
    count, timing = len(history.arrivals), timing_of(history)
    if not Switches(view).is_on("anomalies", history.dataset):
        return ["It is not watched: a rule in kg.toml has switched anomalies off."]
    if not count:
        return ["It is not watched: there is no history of it from a crawl."]
    if count <= LEAST_HISTORY:
        have = f"it takes {LEAST_HISTORY + 1} {history.basis}, and there {'is' if count == 1 else 'are'} {count}"
        return [f"Too little history: {have}. Until then only breaking changes of schema are found."]
    if history.arrivals[-1].rows is None and not history.arrivals[-1].columns:
        return ["Its newest data has no rows or columns to judge, so only its arrival is watched."]
    if not history.spans_a_week(count - 1):
        return ["Too little history: volume and missing arrivals are judged after a week."]
    notices = []
    if timing.band(count - 1) is None:
        cause = "its files were copied together" if history.grain else "its versions come at no steady pace"
        notices.append(f"Too little history of arrival times to tell what is late: {cause}.")
    is_missed = any(each.kind == "missing" for each in all_anomalies(view, [history.dataset]))
    if timing.awaited() and not (view.has(history.dataset, KG.due) or is_missed):
        notices.append(f"No more data is awaited: it had ended, with {history.arrivals[-1].date}, when it was crawled.")
    return notices


def _points(figure: Figure, unit: float = 1) -> list[Point]:
    points = []
    for at, arrival in list(enumerate(figure.history.arrivals))[figure.history.start :]:
        value = figure.value(arrival)
        point = Point(date=arrival.date, time=arrival.time, value=value and round(value / unit, 4))
        if band := figure.band(at):
            point.expected, point.low, point.high = (round(each / unit, 4) for each in band)
        points.append(point)
    return points
