"""`kg query`."""

import os
import sys
import warnings
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import CHECK_FAILED, client, kg
from kg.cli.terminal import exit_if_json, one_line, print_json, print_table, print_text, say
from kg.model.errors import KgError, NotFound
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.saved import SavedQueries
    from kg.api.solutions import Results
    from kg.client.client import Client


@kg.command()
@click.argument("source", metavar="TEXT|FILE|NAME")
@click.option(
    "-p", "--parameter", "pairs", multiple=True, metavar="KEY=VALUE", help="A parameter. Repeat it for a list."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv", "tsv", "xml", "ttl", "spreadsheet"]),
    default="table",
    help="A table to read, a standard result format, or CSV that is safe to open in a spreadsheet.",
)
@click.option("--why", is_flag=True, help="Also find the first pattern that leaves no row.")
@click.option("--sparql", is_flag=True, help="Print a saved query, filled in, for a mirror to answer.")
@click.option("--check", is_flag=True, help="Exit with 3 if an ASK is false.")
def query(source: str, pairs: tuple[str, ...], form: str, why: bool, sparql: bool, check: bool, as_json: bool) -> None:
    """Answer a SPARQL query: text, a file, - for standard input, or the name of a saved query."""
    from kg.api.hints import is_empty

    given: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not key or not equals:
            raise click.UsageError(f"give each parameter as -p KEY=VALUE (see {key + equals + value!r})")
        given.setdefault(key, []).append(value)
    parameters = {key: values if values[1:] else values[0] for key, values in given.items()}
    if sparql:
        lake = client()
        click.echo(lake.query_sparql(source, **parameters), nl=False)
        if needs := [need for need in lake.saved_query(source).needs if need != "our lineage"]:
            say(f"warning: this query needs {' and '.join(needs)}, which a mirror may lack")
        return
    text = query_text(source)
    if check:
        _check(text, parameters, "json" if as_json else form)
    if form == "table" and not as_json:
        lake = client()
        _print_results(results := lake._results(text, parameters))
        if results.truncated:
            _note_more(lake, text, parameters.get("limit"), len(results))
        if why or results._needs_hints():
            _print_hints(lake, text, parameters, why, has_rows=bool(results))
        return
    with warnings.catch_warnings(record=True) as caught:
        content = client().query_as(text, "json" if as_json else form, **parameters)
    click.echo(content, nl=not content.endswith(b"\n"))
    if any(warning.category is UserWarning for warning in caught):
        _note_more(client(), text, parameters.get("limit"), None)
    if why or is_empty(content, "json" if as_json else form):
        _print_hints(client(), text, parameters, why)


@kg.command()
@click.argument("name", required=False)
@click.option("--save", "source", metavar="TEXT|FILE", help="Save this query as NAME.")
@click.option("--replace", is_flag=True, help="With --save, replace a query of that name.")
@click.option("--delete", is_flag=True, help="Delete the query NAME.")
def queries(name: str | None, source: str | None, replace: bool, delete: bool, as_json: bool) -> None:
    """List the saved queries; or print, save or delete the one called NAME."""
    saving = source is not None
    if (name is None and (saving or delete)) or (saving and delete) or (replace and not saving):
        raise click.UsageError("write `kg queries NAME --save FILE [--replace]` or `kg queries NAME --delete`")
    if name is None:
        _print_saved(client().queries(), as_json)
        return
    if source is not None:
        saved = client().save_query(name, query_text(source), replace=replace)
        say(f"Saved. Run it with: kg query {name}")
    elif delete:
        saved = client().delete_query(name)
        say(f"Deleted {name}.")
    else:
        saved = client().saved_query(name)
        if not as_json:
            for line in saved.text.expandtabs(4).splitlines():
                print_text(line)
    if as_json:
        print_json(saved)


def _print_saved(saved: "SavedQueries", as_json: bool) -> None:
    exit_if_json(saved, as_json)
    rows = []
    for each in saved:
        parameters = " ".join(p.name if p.default is None else f"[{p.name}]" for p in each.parameters)
        summary = f"UNUSABLE: {each.problem}" if each.problem else each.description.partition(". ")[0].rstrip(".")
        needs = f" (needs {' and '.join(each.needs)})" if each.needs else ""
        rows.append((each.name, parameters, summary + needs))
    print_table(("name", "parameters", "answers"), rows)


def query_text(source: str) -> str:
    from kg.api.saved import QUERY_NAME
    from kg.client.queries import decoded_query, read_query_file

    if source == "-":
        return decoded_query(sys.stdin.buffer.read(), "standard input")
    named = QUERY_NAME.fullmatch(source)
    # Path's own tests raise on a long query. A folder does not hide the saved query of its name.
    if os.path.exists(source) and not (named and os.path.isdir(source)):  # noqa: PTH110, PTH112
        return read_query_file(source)
    if not named and "{" not in source and len(source.split()) < 2 and "<" not in source:
        raise NotFound(f"{source!r} is neither a query nor a file", "Put a query in quotes, or check the file's path.")
    return source


def _check(text: str, parameters: dict[str, Any], form: str) -> None:
    """Print the answer of an ASK and exit. Its hints show a query that is false by mistake."""
    if form not in ("table", "json"):
        raise click.UsageError("--check prints true or false, or JSON; leave out --format")
    lake = client()
    if (results := lake._results(text, parameters)).columns:
        raise click.UsageError("--check needs an ASK query, such as ASK { FILTER NOT EXISTS { ... } }")
    if form == "json":
        print_json({"head": {}, "boolean": bool(results)})
    else:
        _print_results(results)
    if not results:
        _print_hints(lake, text, parameters, why=False)
    sys.exit(0 if results else CHECK_FAILED)


def _print_results(results: "Results") -> None:
    if not results.columns:
        print_text("true" if results else "false")
        return
    print_table(results.columns, ([_shown(term) for term in row] for row in results._terms))
    say(counted(len(results), "row"))


def _print_hints(lake: "Client", text: str, parameters: dict[str, Any], why: bool, has_rows: bool = False) -> None:
    try:
        hints = lake._hints(text, parameters, why)
    except KgError:
        if why:
            raise
        return
    for hint in hints:
        say(f"Hint: {one_line(hint.message)}")
    if not (hints or why or has_rows) and sys.stderr.isatty():
        say("Add --why to find the first pattern that leaves no row.")


def _note_more(lake: "Client", text: str, given: object, rows: int | None) -> None:
    from kg.api.saved import QUERY_NAME, read_query

    saved = lake.saved_query(text) if QUERY_NAME.fullmatch(text) else read_query("", text)
    if saved.partial:
        say(f"This is partial, so there may be more. {one_line(saved.partial)}")
    if (limit := saved.limit(given)) is not None and (not saved.partial if rows is None else rows >= limit):
        say(f"It stopped at its limit, so there may be more. Raise it with -p limit={10 * limit or 10}")


def _shown(term: Any) -> object:
    from numbers import Number

    from pyoxigraph import Literal, NamedNode

    from kg.rdf.terms import python_value, short

    if isinstance(term, NamedNode):
        return short(term.value)
    if isinstance(term, Literal):
        value = python_value(term)
        return value if isinstance(value, Number) and not isinstance(value, bool) else term.value
    return term
