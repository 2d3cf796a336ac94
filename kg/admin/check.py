"""Every fault in a store."""

from collections.abc import Callable, Iterable

from kg.api.maintenance import CheckReport
from kg.explore.indexes import index_violations
from kg.model.violation import Violation
from kg.store.graph.view import GraphView
from kg.validate.audit import audit

CHECKS: tuple[Callable[[GraphView], Iterable[Violation]], ...] = (audit, index_violations)
"""Each tells only of what the GraphView's caller may read."""


def check_store(view: GraphView, limit: int | None) -> CheckReport:
    """Faults come before warnings, so that no number of warnings hides one."""
    kept: dict[bool, list[Violation]] = {True: [], False: []}
    counts = {True: 0, False: 0}
    for result in (result for check in CHECKS for result in check(view)):
        is_fault = result.severity not in ("Warning", "Info")
        counts[is_fault] += 1
        if limit is None or counts[is_fault] <= limit:
            kept[is_fault].append(result)
    results = [result for some in kept.values() for result in sorted(some, key=lambda each: (each.focus, each.message))]
    return CheckReport(results[:limit], counts[True], counts[False])
