"""Draws boxes and arrows as SVG that needs no script, in the colour of the text around it."""

from collections.abc import Sequence
from itertools import pairwise

from kg.api.blocks import markup
from kg.display.diagram import Box, Edge
from kg.display.layers import Slot, arrange
from kg.model.plain_text import cell

_LONGEST = 30
_LETTER, _LINE, _PADDING = 7.3, 15, 8
_ACROSS, _DOWN, _MARGIN = 40, 12, 4
_ACCENT, _BAD = "#4c8bc9", "#d9534f"
Frame = tuple[float, float, float]
"""The left edge, the right edge and the vertical middle of a slot."""


def draw(boxes: Sequence[Box], arrows: Sequence[Edge], label: str) -> str:
    from rich.cells import cell_len

    layers, routes = arrange([box.id for box in boxes], [(arrow.source, arrow.target) for arrow in arrows])
    lines: dict[Slot, list[str]] = {box.id: _lines(box) for box in boxes}

    def room(slot: Slot) -> float:
        return _height(lines[slot]) + _DOWN if slot in lines else _DOWN

    height = max(sum(map(room, layer)) for layer in layers) + 2 * _MARGIN
    frames: dict[Slot, Frame] = {}
    left: float = _MARGIN
    for layer in layers:
        letters = max((cell_len(line) for slot in layer for line in lines.get(slot, ())), default=0)
        right, top = left + letters * _LETTER + 2 * _PADDING, (height - sum(map(room, layer))) / 2
        for slot in layer:
            frames[slot] = left, right, top + room(slot) / 2
            top += room(slot)
        left = right + _ACROSS
    shapes = [_arrow(arrow, [frames[slot] for slot in route]) for arrow, route in zip(arrows, routes, strict=True)]
    shapes += [_box(box, lines[box.id], frames[box.id]) for box in boxes]
    width = left - _ACROSS / 2
    # It shrinks to fit its cell while its text stays legible, and beyond that it scrolls.
    fitting = f"max-width:100%;min-width:{width * 0.7:.0f}px;height:auto"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" style="{fitting}" '
        f'font-family="monospace" font-size="12" role="img" aria-label="{markup(label)}">{"".join(shapes)}</svg>'
    )


def _lines(box: Box) -> list[str]:
    """Shorten a box's texts in the middle, since the start and the end of a name tell more."""
    texts = [cell(box.label), *([cell(box.note)] if box.note else [])]
    lines = [text if len(text) <= _LONGEST else f"{text[:15]}…{text[-14:]}" for text in texts]
    return [lines[0] + " +" * bool(box.more and box.kind != "outside"), *lines[1:]]


def _height(lines: list[str]) -> int:
    return len(lines) * _LINE + 12


def _box(box: Box, lines: list[str], frame: Frame) -> str:
    (left, right, middle), height, is_run = frame, _height(lines), box.kind == "operation"
    colour = _BAD if box.failed else _ACCENT if box.root else "currentColor"
    outline = 2 if box.root or box.failed else 0 if is_run else 0.6
    dashes = ' stroke-dasharray="4 3"' * (box.kind == "outside")
    texts = "".join(
        f'<text x="{(left + right) / 2:.1f}" y="{middle - height / 2 + 17 + at * _LINE:.1f}" text-anchor="middle" '
        f'fill="currentColor" opacity="{0.7 if at else 1}">{markup(line)}</text>'
        for at, line in enumerate(lines)
    )
    return (
        f'<g><title>{markup(cell(box.title or box.label))}</title><rect x="{left:.1f}" y="{middle - height / 2:.1f}" '
        f'width="{right - left:.1f}" height="{height}" rx="{13 if is_run else 4}" fill="{_ACCENT}" '
        f'fill-opacity="{0.2 if is_run else 0}" stroke="{colour}" stroke-width="{outline}"{dashes}/>{texts}</g>'
    )


def _arrow(arrow: Edge, route: list[Frame]) -> str:
    """Draw a curve from each slot to the next, and a head. An edge from a box to itself loops on its right."""
    way = 1 if route[0][0] < route[-1][0] else -1
    near, far = (0, 1) if way > 0 else (1, 0)
    x, y = route[0][far], route[0][2]
    if route[0] == route[-1]:
        x, y = route[0][1], y + 6
        path = f"M{x:.1f} {y - 12:.1f}c22 -6 22 14 0 12"
    else:
        path = f"M{x:.1f} {y:.1f}"
        for start, end in pairwise(route):
            x, y, bend = end[near], end[2], (start[far] + end[near]) / 2
            path += f"H{start[far]:.1f}C{bend:.1f} {start[2]:.1f} {bend:.1f} {y:.1f} {x - 6 * way:.1f} {y:.1f}"
    colour = _BAD if arrow.failed else "currentColor"
    dashes = ' stroke-dasharray="4 3"' * (arrow.dashed or arrow.failed)
    return (
        f'<g opacity="0.6"><path d="{path}" fill="none" stroke="{colour}"{dashes}/>'
        f'<path d="M{x:.1f} {y:.1f}l{-7 * way} -3.5v7z" fill="{colour}"/></g>'
    )
