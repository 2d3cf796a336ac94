"""Watches which columns a table has, which categories each holds, and the sign of its numbers."""

from collections.abc import Iterator
from itertools import islice, pairwise
from statistics import median

from kg.api.profile import SchemaChange
from kg.infer.measures.anomalies.baseline import LEAST_HISTORY
from kg.infer.measures.anomalies.findings import CERTAIN, Finding
from kg.infer.measures.anomalies.history import Arrival, History
from kg.infer.measures.versions.partitions import TYPED_FORMATS, changes_in_columns
from kg.model.parts import ColumnRecord

_REMEMBERED = 56
_BRIEF = 3
"""A column that came for at most so many arrivals is not missed."""
_ADDED, _CATEGORY = 1.2, 1.5
_SAME_SIZE = 1.5
_NAMED = 5
_ABSENT, _PRESENT = "no such column", "a column"


def schema_findings(history: History, at: int) -> Iterator[Finding]:
    """Compare an arrival with the last that had columns. Only a change that breaks readers needs no more history."""
    arrival = history.arrivals[at]
    if not arrival.columns or not (before := next(_earlier(history, at), None)) or _types(before) == _types(arrival):
        return
    changes = changes_in_columns(before.columns, before.rows, arrival.columns, arrival.rows, history.format)
    earlier = list(_earlier(history, at)) if changes else []
    for change in changes:
        if change.column is None or not (change.breaking or at >= LEAST_HISTORY) or _is_usual(history, change, earlier):
            continue
        name = change.before or "" if change.kind == "renamed" else change.column
        expected = _state(before, name)
        found = f"renamed to {change.after}" if change.kind == "renamed" else _state(arrival, name)
        score = (CERTAIN if change.breaking else _ADDED) * history.sensitivity
        finding = Finding.at(arrival, "schema", score, 1, expected, found)
        finding.column, finding.is_breaking = name, change.breaking
        yield finding


def is_as_expected(arrival: Arrival, column: str, expected: str) -> bool:
    """Tell whether a column is again what a `schema` finding expected."""
    state = _state(arrival, column)
    return bool(arrival.columns) and (state == expected or (expected == _PRESENT and state != _ABSENT))


def _state(arrival: Arrival, name: str) -> str:
    if (record := arrival.columns.get(name)) is None:
        return _ABSENT
    kind = "number" if record.datatype in ("integer", "decimal", "double") else record.datatype
    return f"{_PRESENT} of {kind}s" if kind else _PRESENT


def _types(arrival: Arrival) -> list[tuple[str, str | None]]:
    return [(name, record.datatype) for name, record in arrival.columns.items()]


def _earlier(history: History, at: int) -> Iterator[Arrival]:
    return (each for each in islice(reversed(history.arrivals[:at]), _REMEMBERED) if each.columns)


def _is_usual(history: History, change: SchemaChange, earlier: list[Arrival]) -> bool:
    """Tell whether a change is chance, or only undoes an earlier one."""
    name = change.column or ""
    had = [each.columns[name].datatype for each in earlier if name in each.columns]
    if change.kind == "removed":
        return len(had) <= _BRIEF < len(earlier) - len(had) and name not in earlier[-1].columns
    if change.kind != "retyped":
        return bool(had)
    is_guessed = history.basis == "partitions" and history.format not in TYPED_FORMATS
    # Codes may all be digits for a day.
    return (is_guessed and change.before == "string") or had.count(change.after) >= 2


def category_findings(history: History, at: int) -> Iterator[Finding]:
    """Find categories that were never seen, and the absence of those that always were."""
    arrival = history.arrivals[at]
    for name, record in arrival.columns.items() if at >= LEAST_HISTORY else ():
        last = history.arrivals[at - 1].columns.get(name)
        if record.categories is None or (last and last.categories == record.categories):
            continue
        having = [each for each in _earlier(history, at) if each.filled(name)][::-1]
        sets = [set(each.columns[name].categories or ()) for each in having]
        if len(sets) < LEAST_HISTORY or not all(sets):
            continue
        seen, discoveries = set[str](), 0
        for place, each in enumerate(sets):
            discoveries += place >= LEAST_HISTORY // 2 and not each <= seen
            seen |= each
        changes = sum(one != other for one, other in pairwise(sets))
        # Where categories come and go, only a long history tells that one is out of place.
        is_steady, is_long = changes <= max(1, len(sets) // 10), len(sets) >= _REMEMBERED // 2
        if not (is_steady or is_long):
            continue
        new = sorted(set(record.categories) - seen) if discoveries <= is_steady * 2 else []
        always = {each for each in sets[-1] if sum(each not in some for some in sets) <= is_steady and is_long}
        always |= set.intersection(*sets)
        is_sample = 2 * arrival.filled(name) < min(each.filled(name) for each in having)
        gone = [] if is_sample else sorted(always.difference(record.categories))
        if new or gone:
            found = "; ".join(f"{word}: {_listed(some)}" for word, some in (("new", new), ("vanished", gone)) if some)
            score = _CATEGORY * history.sensitivity
            finding = Finding.at(arrival, "values", score, len(new + gone), categories_in_words(sorted(seen)), found)
            finding.column = name
            yield finding


def sign_findings(history: History, at: int) -> Iterator[Finding]:
    """Find columns whose numbers have all changed their sign. One that drifts through 0 is small as it does."""
    arrival = history.arrivals[at]
    for name, record in arrival.columns.items() if at >= LEAST_HISTORY else ():
        last = history.arrivals[at - 1].columns.get(name)
        if last is None or (size := _signed_size(record)) * (usual := _signed_size(last)) >= 0:
            continue
        sizes = [_signed_size(each.columns[name]) for each in _earlier(history, at) if each.filled(name)]
        alike = [abs(each) for each in sizes if each * usual > 0]
        if len(alike) >= max(LEAST_HISTORY, 0.9 * len(sizes)) and _SAME_SIZE * abs(size) >= median(alike):
            score = _CATEGORY * history.sensitivity
            finding = Finding.at(arrival, "values", score, size, sign_in_words(last), sign_in_words(record))
            finding.column = name
            yield finding


def _signed_size(record: ColumnRecord) -> float:
    """Return the number that is furthest from 0, or 0 unless all lie on one side of it."""
    if record.datatype not in ("integer", "decimal", "double") or not (record.minimum and record.maximum):
        return 0
    low, high = float(record.minimum), float(record.maximum)
    return high if low >= 0 else low if high <= 0 else 0


def sign_in_words(record: ColumnRecord) -> str:
    size = _signed_size(record)
    return "positive numbers" if size > 0 else "negative numbers" if size < 0 else ""


def categories_in_words(categories: list[str]) -> str:
    return f"the categories {_listed(categories)}"


def _listed(values: list[str]) -> str:
    more = f" and {len(values) - _NAMED} more" if len(values) > _NAMED else ""
    return ", ".join(f"“{value}”" for value in values[:_NAMED]) + more
