"""Lays out facts and tables as lines of text, in which nothing is taken for a control sequence."""

import re
from collections.abc import Iterable, Sequence
from typing import overload

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Escape control characters, so that text cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


@overload
def clipped(text: str, length: int) -> str: ...
@overload
def clipped(text: str | None, length: int) -> str | None: ...
def clipped(text: str | None, length: int) -> str | None:
    return text if text is None or len(text) <= length else text[: length - 1] + "…"


def cell(value: object) -> str:
    return "" if value is None else one_line(inert(str(value)))


def fact_lines(facts: Iterable[tuple[str, object]]) -> list[str]:
    """Lay out names and values in two columns, leaving out those with no value."""
    rows = [(name, cell(value)) for name, value in facts if value not in (None, "")]
    width = max((len(name) for name, _ in rows), default=0)
    return [f"  {name:{width}}  {value}" for name, value in rows]


def table_lines(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Lay out a table with each row on one line, and numbers on the right."""
    from rich.cells import cell_len

    lines = [list(map(cell, row)) for row in (header, *rows)]
    widths, numeric = column_widths(lines), numeric_columns(header, rows)
    lines.insert(1, ["-" * width for width in widths])

    def padded(text: str, width: int, right: bool) -> str:
        gap = " " * (width - cell_len(text))
        return gap + text if right else text + gap

    return ["  ".join(map(padded, line, widths, numeric)).rstrip() for line in lines]


def column_widths(lines: Sequence[Sequence[str]]) -> list[int]:
    from rich.cells import cell_len

    return [max(map(cell_len, column)) for column in zip(*lines, strict=True)]


def numeric_columns(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[bool]:
    from numbers import Number

    def is_number(value: object) -> bool:
        return value is None or (isinstance(value, Number) and not isinstance(value, bool))

    return [all(is_number(row[at]) for row in rows) for at in range(len(header))]
