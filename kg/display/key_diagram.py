"""Draws a table between the tables that refer to it and those that it refers to, with a line for each key."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kg.api.blocks import markup
from kg.model.plain_text import cell

_LONGEST = 26
_LETTER, _ROW, _PADDING = 7.3, 22, 8
_ACROSS, _DOWN, _MARGIN = 56, 12, 4
_LOOP = 22


class KeyLine(NamedTuple):
    """Joins columns of the table in the middle to columns of the table at `iri`."""

    columns: str
    iri: str
    name: str
    other_columns: str
    foreign_key: bool
    referenced: bool

    def sentence(self) -> str:
        verb = "references" if self.foreign_key else "is referenced by" if self.referenced else "shares values with"
        return f"{self.columns} {verb} {self.other_columns} in {self.name}"


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    rows: list[str]

    def middle_of(self, row: str) -> float:
        return self.top + (self.rows.index(row) + 1.5) * _ROW


def draw_keys(iri: str, name: str, lines: Sequence[KeyLine], link: Callable[[str], str]) -> str:
    """Write SVG that takes its colours from the style sheet of the pages."""
    names = {line.iri: line.name for line in lines} | {iri: name}
    layers: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
    for line in lines:
        layers[1][iri].append(line.columns)
    lines = sorted(lines, key=lambda line: layers[1][iri].index(line.columns))  # so that few lines cross
    for line in lines:
        layers[_side(iri, line)][line.iri].append(line.other_columns)
    boxes, width, height = _place(layers, names)
    middle = boxes[1, iri]
    shapes = [_line(line, middle, boxes[_side(iri, line), line.iri]) for line in lines]
    for (side, table), box in boxes.items():
        shape = _table(names[table], box)
        shapes.append(f'<g class="own">{shape}</g>' if side == 1 else _linked(shape, names[table], link(table)))
    return (
        f'<svg class="keys" width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'role="group" aria-label="Diagram of the keys of {markup(name)}">{"".join(shapes)}</svg>'
    )


def _side(iri: str, line: KeyLine) -> int:
    return 1 if line.iri == iri else 0 if line.referenced else 2


def _place(
    layers: Sequence[dict[str, list[str]]], names: dict[str, str]
) -> tuple[dict[tuple[int, str], _Box], float, float]:
    from rich.cells import cell_len

    distinct = [{table: list(dict.fromkeys(rows)) for table, rows in layer.items()} for layer in layers]
    heights = [sum((len(rows) + 1) * _ROW + _DOWN for rows in layer.values()) - _DOWN for layer in distinct]
    boxes: dict[tuple[int, str], _Box] = {}
    left: float = _MARGIN
    for side, layer in enumerate(distinct):
        texts = [text for table, rows in layer.items() for text in (_title(names[table]), *map(_shortened, rows))]
        width = max(map(cell_len, texts), default=0) * _LETTER + 2 * _PADDING
        top = _MARGIN + (max(heights) - heights[side]) / 2
        for table, rows in layer.items():
            boxes[side, table] = _Box(left, top, width, rows)
            top += (len(rows) + 1) * _ROW + _DOWN
        left += width + _ACROSS if layer else 0
    return boxes, left - _ACROSS + _LOOP + _MARGIN, max(heights) + 2 * _MARGIN


def _title(name: str) -> str:
    return _shortened(name.rpartition("/")[2].rpartition("#")[2] or name)


def _shortened(text: str) -> str:
    text = cell(text)
    return text if len(text) <= _LONGEST else f"{text[:13]}…{text[-12:]}"


def _linked(shape: str, name: str, href: str) -> str:
    return f'<a href="{markup(href)}" aria-label="{markup(name)}">{shape}</a>'


def _table(name: str, box: _Box) -> str:
    place = f'x="{box.left:.1f}" y="{box.top:.1f}" width="{box.width:.1f}" rx="4"'
    texts = "".join(
        f'<text x="{box.left + _PADDING:.1f}" y="{box.top + at * _ROW + 15:.1f}" class="{"row" if at else "name"}">'
        f"<title>{markup(text)}</title>{markup(_shortened(text) if at else _title(text))}</text>"
        for at, text in enumerate((name, *box.rows))
    )
    frame = f'<rect {place} height="{(len(box.rows) + 1) * _ROW}" class="frame"/>'
    return f'<g aria-hidden="true"><rect {place} height="{_ROW}" class="head"/>{frame}{texts}</g>'


def _line(line: KeyLine, middle: _Box, other: _Box) -> str:
    """Draw a curve from the referring columns to the key. A key within one table loops on its right."""
    ends = [(middle, line.columns), (other, line.other_columns)]
    (source, columns), (target, key) = ends[::-1] if line.referenced else ends
    x, y, to_y = source.left + source.width, source.middle_of(columns), target.middle_of(key)
    to_x, way = (x, -1) if source is target else (target.left, 1)
    bend = x + _LOOP if source is target else (x + to_x) / 2
    is_key = line.foreign_key or line.referenced
    curve = f"M{x:.1f} {y:.1f}C{bend:.1f} {y:.1f} {bend:.1f} {to_y:.1f} {to_x - 6 * way * is_key:.1f} {to_y:.1f}"
    head = f'<path class="arrow" d="M{to_x:.1f} {to_y:.1f}l{-7 * way} -3.5v7z"/>' * is_key
    return (
        f'<g role="img"><title>{markup(line.sentence())}</title>'
        f'<path class="{"key" if is_key else "overlap"}" d="{curve}"/>{head}</g>'
    )
