"""Prints for people. Text from files and pushes is never taken as markup or as a control sequence."""

import shutil
import sys
from collections.abc import Iterable, Sequence

import click

from kg.model.plain_text import cell, column_widths, fact_lines, numeric_columns, table_lines
from kg.model.plain_text import clipped as clipped
from kg.model.plain_text import inert as inert
from kg.model.plain_text import one_line as one_line

_FITTED_ROWS = 500
_NARROWEST = 6


def say(text: str) -> None:
    """Print progress, a warning or an error to standard error."""
    click.echo(inert(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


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
    for line in fact_lines(facts):
        click.echo(line)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with numbers on the right. On a terminal long cells fold; into a pipe each row is one line."""
    values = list(rows)
    if not sys.stdout.isatty() or len(values) > _FITTED_ROWS:
        for line in table_lines(header, values):
            click.echo(line)
        return
    lines = [list(map(cell, row)) for row in (header, *values)]
    narrowest = sum(min(width, _NARROWEST) + 2 for width in column_widths(lines))
    if values and narrowest > shutil.get_terminal_size().columns:
        _print_records(lines)
    else:
        _print_fitted(lines, numeric_columns(header, values))


def print_record(record: object) -> None:
    """Print the same facts and tables that a notebook shows of a record."""
    from kg.api.blocks import Facts, Grid, blocks_of, spaced

    for block in spaced(blocks_of(record)):
        if isinstance(block, Grid):
            print_table(block.header, block.rows)
        elif isinstance(block, Facts):
            print_facts(block.pairs)
        else:
            print_text(block.text())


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
