"""Lists anomalies, takes verdicts on them, and gives the history that they were found in."""

from datetime import date
from typing import Annotated

from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.anomalies import Anomalies, Anomaly, AnomalyKind, AnomalyReview, AnomalyStatus, Health
from kg.endpoint.routing import Call, Routes
from kg.events.overdue import notice_overdue
from kg.explore.health.anomalies import all_anomalies, open_anomalies, read_anomaly
from kg.explore.health.series import health_of, unwatched
from kg.explore.names import find_dataset
from kg.infer.measures.anomalies.baseline import LEAST_HISTORY
from kg.ingest.rdf.anomaly_reviews import review_anomalies
from kg.ingest.rdf.tags import find_column
from kg.model.errors import BadInput, NotFound
from kg.rdf import iris

routes = Routes()
_YOUNG = f"A table with under {LEAST_HISTORY + 1} partitions or versions has too little history: name one to see."


@routes.add("GET", "/api/anomalies", "read")
def anomalies(
    call: Call,
    dataset: str | None = None,
    since: str | None = None,
    kind: AnomalyKind | None = None,
    status: AnomalyStatus | None = None,
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 100,
    offset: Annotated[int, Meta(ge=0)] = 0,
) -> Anomalies:
    """List the anomalies of a Dataset or of all, the open and the worst first."""
    node, first = None if dataset is None else find_dataset(call.view, dataset), _day(since, "since")
    found = (open_anomalies if status == "open" else all_anomalies)(call.view, node and [node])
    found = [each for each in _fitting(found, kind) if status in (None, each.status)]
    found = [each for each in found if each.date >= first[: len(each.date)]]
    notices = unwatched(call.view, node) if node else [] if found else [_YOUNG]
    return Anomalies(found[offset : offset + limit], len(found), notices)


@routes.add("POST", "/api/anomalies", "write")
def review(call: Call, body: AnomalyReview) -> Anomalies:
    """Acknowledge a Dataset's open anomalies, mark them as expected, or open reviewed ones again."""
    listed, day = all_anomalies(call.view, [find_dataset(call.view, body.dataset)]), _day(body.date, "date")
    # A verdict on all that is open must not overwrite earlier ones.
    left = {"mended", body.verdict, *(() if day or body.verdict == "open" else ("acknowledged", "expected"))}
    fitting = [each for each in _fitting(listed, body.kind, body.column) if each.date.startswith(day)]
    if not fitting and (day or body.kind or body.column):
        raise NotFound(f"{body.dataset} has no such anomaly", "`kg anomalies DATASET` lists them.")
    nodes = [NamedNode(each.id) for each in fitting if each.status not in left or (day and body.note)]
    call.commit(lambda view: review_anomalies(view, nodes, body.verdict, body.note))
    view = call.services.view(call.caller)
    return Anomalies(changed := [each for node in nodes if (each := read_anomaly(view, node))], len(changed))


@routes.add("GET", "/api/anomalies/history", "read")
def history(
    call: Call, dataset: str, column: str | None = None, limit: Annotated[int, Meta(ge=1, le=2000)] = 90
) -> Health:
    """Give a Dataset's rows, arrival times and nulls over time, each with the band that was expected."""
    node = find_dataset(call.view, dataset)
    name = None if column is None else iris.column_name(find_column(call.view, node, column))
    return health_of(call.view, node, limit, name)


@routes.add("POST", "/internal/overdue", "admin")
def note_crawl(call: Call, root: str) -> None:
    """Say that a root has been crawled, so that data which is due there and was not found is missing."""
    notice_overdue(call.services.writer, root)


def _fitting(found: list[Anomaly], kind: AnomalyKind | None, column: str | None = None) -> list[Anomaly]:
    return [each for each in found if kind in (None, each.kind) and column in (None, each.column)]


def _day(text: str | None, name: str) -> str:
    """Check a year, a month or a day. A time after the day is left off."""
    day = (text or "")[:10]
    try:
        if date.fromisoformat(day + "2000-01-01"[len(day) :]).isoformat()[: len(day)] == day and len(day) in (
            0,
            4,
            7,
            10,
        ):
            return day
    except ValueError:
        pass
    raise BadInput(f"`{name}` cannot be {(text or '')[:40]!r}", "Write a date such as 2031-01-05.")
