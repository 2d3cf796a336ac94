"""Prints for people. Text from files and pushes is never taken as markup or as a control sequence."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence

import click

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FITTED_ROWS = 500
_NARROWEST = 6


def inert(text: str) -> str:
    """Escape control characters, so that text cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str) -> None:
    """Print progress, a warning or an error to standard error."""
    click.echo(inert(text), err=True)


def print_text(text: str = "") -> None:
    click.echo(inert(text))


def print_json(record: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(record)))


def exit_if_json(record: object, as_json: bool) -> None:
    """With `--json`, print the record and end the command, so that what follows is for people."""
    if as_json:
        print_json(record)
        raise click.exceptions.Exit


def print_table_or(header: Sequence[str], rows: Sequence[Sequence[object]], empty: str) -> None:
    """Print a table, or say why there is none."""
    print_table(header, rows) if rows else say(empty)


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns, leaving out those with no value."""
    rows = [(name, _cell(value)) for name, value in facts if value not in (None, "")]
    width = max((len(name) for name, _ in rows), default=0)
    for name, value in rows:
        click.echo(f"  {name:{width}}  {value}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with numbers on the right. On a terminal long cells fold; into a pipe each row is one line."""
    from rich.cells import cell_len

    values = list(rows)
    numeric = [all(_is_number(row[at]) for row in values) for at in range(len(header))]
    lines = [list(map(_cell, row)) for row in (header, *values)]
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(header))]
    if sys.stdout.isatty() and len(values) <= _FITTED_ROWS:
        if values and sum(min(width, _NARROWEST) + 2 for width in widths) > shutil.get_terminal_size().columns:
            _print_records(lines)
        else:
            _print_fitted(lines, numeric)
        return
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True))
        click.echo("  ".join(cells).rstrip())


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def clipped(text: str | None, length: int) -> str | None:
    return text if text is None or len(text) <= length else text[: length - 1] + "…"


def _print_records(lines: list[list[str]]) -> None:
    """Print each row as a list, since more columns than fit would fold to a letter each, or to nothing."""
    for number, line in enumerate(lines[1:], 1):
        click.echo(f"row {number}")
        print_facts(zip(lines[0], line, strict=True))


def _print_fitted(lines: list[list[str]], numeric: list[bool]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, right in zip(lines[0], numeric, strict=True):
        table.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    Console().print(table)


def _is_number(value: object) -> bool:
    from numbers import Number

    return value is None or (isinstance(value, Number) and not isinstance(value, bool))


def _cell(value: object) -> str:
    return "" if value is None else one_line(inert(str(value)))
