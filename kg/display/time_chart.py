"""Draws one figure of a table's arrivals as SVG that needs no script: its line, its expected band and its anomalies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from kg.api.anomalies import Anomaly, Point
from kg.api.blocks import markup

_TOP, _BOTTOM, _HEIGHT = 12, 118, 138
_INSET = 1.5
"""The percentage of the width that is left free on each side, so that no mark is cut."""


@dataclass
class _Slot:
    """One step of the horizontal axis: an arrival, or data that never came."""

    when: str
    point: Point | None
    anomalies: list[Anomaly] = field(default_factory=list)


def draw_history(
    label: str, points: Sequence[Point], anomalies: Sequence[Anomaly], words: Callable[[float], str]
) -> str:
    """Draw the points at equal steps. Widths are percentages, so it fits any screen and its text keeps its size."""
    slots = _slots(points, anomalies)
    figures = [each for point in points for each in (point.value, point.low, point.high) if each is not None]
    least, most = min([0, *figures]), max([0, *figures])
    most = most if most > least else 1
    across = [_INSET + (100 - 2 * _INSET) * at / (len(slots) - 1) for at in range(len(slots))] if slots[1:] else [50.0]

    def down(value: float | None) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * ((value or 0) - least) / (most - least), 1)

    def runs(has: Callable[[Point], float | None]) -> Iterator[list[tuple[float, Point]]]:
        pairs = zip(across, (slot.point for slot in slots), strict=True)
        for is_known, run in groupby(pairs, key=lambda pair: pair[1] is not None and has(pair[1]) is not None):
            if is_known:
                yield [(x, point) for x, point in run if point]

    bands = "".join(
        _path([*((x, down(point.high)) for x, point in run), *((x, down(point.low)) for x, point in run[::-1])]) + "Z"
        for run in runs(lambda point: point.low)
    )
    lines = "".join(_path([(x, down(point.value)) for x, point in run]) for run in runs(lambda point: point.value))
    marks = "".join(_mark(slot, x, down, words) for x, slot in zip(across, slots, strict=True))
    marked = sum(len(slot.anomalies) for slot in slots)
    summary = f"{label}, from {slots[0].when} to {slots[-1].when}. Anomalies marked: {marked}"
    return (
        f'<svg class="history" width="100%" height="{_HEIGHT}" role="img" aria-label="{markup(summary)}">'
        f'<svg viewBox="0 0 100 {_HEIGHT}" preserveAspectRatio="none"><path class="band" d="{bands}"/>'
        f'<path class="axis" d="M0 {_TOP}H100M0 {_BOTTOM}H100"/><path class="line" d="{lines}"/></svg>{marks}'
        f'<text x="-4" y="{_TOP + 4}" text-anchor="end">{markup(words(most))}</text>'
        f'<text x="-4" y="{_BOTTOM + 2}" text-anchor="end">{markup(words(least))}</text>'
        f'<text y="{_HEIGHT - 3}">{markup(slots[0].when[:16])}</text>'
        f'<text x="100%" y="{_HEIGHT - 3}" text-anchor="end">{markup(slots[-1].when[:16])}</text></svg>'
    )


def _slots(points: Sequence[Point], anomalies: Sequence[Anomaly]) -> list[_Slot]:
    slots = [_Slot(_when(point), point) for point in points]
    first = slots[0].when
    for anomaly in (each for each in anomalies if _when(each) >= first):
        if anomaly.kind == "missing":
            place = sum(slot.when <= _when(anomaly) for slot in slots)
            slots.insert(place, _Slot(_when(anomaly), None, [anomaly]))
        elif same := [slot for slot in slots if slot.point and slot.when == _when(anomaly)]:
            max(same, key=_departure).anomalies.append(anomaly)  # several versions can share one second
    return slots


def _when(of: Point | Anomaly) -> str:
    return f"{of.date} {(of.time or '')[:8]}".strip()


def _departure(slot: _Slot) -> float:
    point = slot.point
    return abs(point.value - point.expected) if point and point.value is not None and point.expected is not None else 0


def _path(corners: list[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:.2f} {y}" for x, y in corners)


def _mark(slot: _Slot, x: float, down: Callable[[float | None], float], words: Callable[[float], str]) -> str:
    point, found = slot.point, slot.anomalies
    kind = "open" if any(each.status == "open" for each in found) else "closed" if found else "usual"
    text = "; ".join(f"{each} ({each.status})" for each in found)
    if point is None or point.value is None:
        place = f'x1="{x:.2f}%" x2="{x:.2f}%" y1="{_TOP}" y2="{_BOTTOM}"'
        return f'<line class="{kind}" {place}><title>{markup(text)}</title></line>' if found else ""
    band = "" if point.low is None or point.high is None else f", expected {words(point.low)} to {words(point.high)}"
    text = text or f"{slot.when}: {words(point.value)}{band}"
    place = f'cx="{x:.2f}%" cy="{down(point.value)}" r="{4.5 if found else 1.5}"'
    return f'<circle class="{kind}" {place}><title>{markup(text)}</title></circle>'
