"""`kg query`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import counted, print_table, print_text, say
from kg.model.errors import BadInput, NotFound

if TYPE_CHECKING:
    from kg.client.results import Results


@click.command()
@click.argument("source", metavar="TEXT|FILE")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv", "tsv", "xml", "ttl"]),
    default="table",
    help="A table to read, or a standard result format.",
)
@json_option
@store_options
def query(source: str, form: str, as_json: bool) -> None:
    """Answer a SPARQL query, given as text, as a file, or as - for standard input."""
    text = _query_text(source)
    if form == "table" and not as_json:
        _print_results(client().query(text))
        return
    content = client().query_as(text, "json" if as_json else form)
    click.echo(content, nl=not content.endswith(b"\n"))


def _query_text(source: str) -> str:
    if source == "-":
        return _decoded(sys.stdin.buffer.read(), "standard input")
    if os.path.exists(source):  # noqa: PTH110 (Path's own raises on a long query)
        try:
            return _decoded(Path(source).read_bytes(), source)
        except OSError as error:
            raise BadInput(f"cannot read {source}: {error.strerror}") from error
    if "{" not in source and len(source.split()) < 2 and "<" not in source:
        raise NotFound(f"{source!r} is neither a query nor a file", "Put a query in quotes, or check the file's path.")
    return source


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not UTF-8 at byte {error.start}", "Save it as UTF-8.") from error


def _print_results(results: "Results") -> None:
    if not results.columns:
        print_text("true" if results else "false")
        return
    print_table(results.columns, ([_shown(term) for term in row] for row in results._terms))
    say(counted(len(results), "row"))


def _shown(term: Any) -> object:
    from numbers import Number

    from pyoxigraph import Literal, NamedNode

    from kg.model.terms import python_value, short

    if isinstance(term, NamedNode):
        return short(term.value)
    if isinstance(term, Literal):
        value = python_value(term)
        return value if isinstance(value, Number) and not isinstance(value, bool) else term.value
    return term
