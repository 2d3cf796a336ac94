"""Lays out anomalies, and a table's history."""

from collections.abc import Iterator

from kg.api.anomalies import Anomalies, Anomaly, Health, Point
from kg.api.blocks import Block, Facts, Grid, Paragraph, blocks_of


@blocks_of.register
def _anomalies(found: Anomalies) -> Iterator[Block]:
    yield _grid(found.results) if found else Paragraph("No anomaly was found.")
    if found and found.total > len(found):
        yield Paragraph(f"{len(found):,} of {found.total:,}")
    yield from map(Paragraph, found.notices)


@blocks_of.register
def _health(health: Health) -> Iterator[Block]:
    yield Facts([("dataset", health.path or health.iri), ("judged by", health.basis), ("next due", health.due)])
    rows = [
        (f"{count.date} {count.time or ''}".strip(), *_cells(count, 0), *_cells(arrival, 1))
        for count, arrival in zip(health.rows, health.arrival, strict=True)
    ]
    if rows:
        yield Grid(("date", "rows", "expected", "hours", "expected"), rows)
    if health.anomalies:
        yield _grid(health.anomalies)
    yield from map(Paragraph, health.notices)


def _grid(found: list[Anomaly]) -> Grid:
    rows = [
        (
            each.path or each.iri,
            f"{each.date} {(each.time or '')[:5]}".strip(),
            *(each.kind, each.column, each.expected, each.found),
            f"{each.status}: {each.note}" if each.note else each.status,
        )
        for each in found
    ]
    return Grid(("dataset", "date", "kind", "column", "expected", "found", "status"), rows)


def _cells(point: Point, digits: int) -> tuple[float | None, str | None]:
    band = None if point.low is None else f"{point.low:,.{digits}f} to {point.high:,.{digits}f}"
    return None if point.value is None else round(point.value, digits or None), band
