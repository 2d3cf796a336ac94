"""`kg glossary`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import Command, client, kg
from kg.cli.terminal import exit_if_json, print_facts, print_table, print_table_or, print_text, say
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.glossary import TermLink, TermProfile


def _fields(command: Command) -> Command:
    options = (
        click.option("--definition", metavar="TEXT", help="What the term means."),
        click.option("--synonym", "synonyms", metavar="NAME", multiple=True, help="Add another name for it."),
        click.option("--broader", metavar="TERM", multiple=True, help="Add a more general term."),
        click.option("--owner", metavar="NAME", help="Who answers for it."),
        click.option("--status", metavar="STATUS", help="One of draft, approved and deprecated."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@kg.group(invoke_without_command=True)
@click.pass_context
def glossary(context: click.Context, /, as_json: bool) -> None:
    """List, add, change, remove and import business terms. With no command, list them."""
    if context.invoked_subcommand is None:
        context.invoke(list_terms, words=(), as_json=as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}


@glossary.command("list")
@click.argument("words", nargs=-1)
def list_terms(words: tuple[str, ...], as_json: bool) -> None:
    """List the terms, or those whose label, synonyms or definition hold some WORDS."""
    terms = client().glossary(" ".join(words))
    exit_if_json(terms, as_json)
    rows = [(t.label, t.status, t.owner, _labels(t.broader), "; ".join(t.synonyms), t.definition) for t in terms]
    empty = "No term holds these words." if words else "The glossary is empty. Add a term with `kg glossary add`."
    print_table_or(("term", "status", "owner", "broader", "synonyms", "definition"), rows, empty)


@glossary.command()
@click.argument("term")
def show(term: str, as_json: bool) -> None:
    """Show a TERM, and the columns and Datasets that carry it."""
    _print_term(client().glossary_term(term), as_json)


@glossary.command()
@click.argument("label")
@_fields
def add(label: str, as_json: bool, **fields: Any) -> None:
    """Add a term. Put it on a column with `kg tag --term LABEL`."""
    _print_term(client().add_term(label, **fields), as_json)


@glossary.command()
@click.argument("term")
@click.option("--label", metavar="NAME", help="Rename it. What carries it keeps it.")
@_fields
@click.option("--remove-synonym", "remove_synonyms", metavar="NAME", multiple=True, help="Remove a synonym.")
@click.option("--remove-broader", metavar="TERM", multiple=True, help="Remove a broader term.")
def change(term: str, as_json: bool, **fields: Any) -> None:
    """Change a TERM. An empty text clears its definition, owner or status."""
    if all(value in (None, ()) for value in fields.values()):
        raise click.UsageError("say what to change, such as --definition TEXT")
    _print_term(client().change_term(term, **fields), as_json)


@glossary.command()
@click.argument("term")
@click.option("--force", is_flag=True, help="Also take it off whatever carries it.")
def remove(term: str, force: bool, as_json: bool) -> None:
    """Remove a TERM. Its narrower terms stay."""
    exit_if_json(client().remove_term(term, force=force), as_json)
    print_text(f"{term}: removed")


@glossary.command("import")
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Check the file, and store nothing.")
def import_terms(file: str, dry_run: bool, as_json: bool) -> None:
    """Add and change terms from a FILE of CSV or SKOS, or from standard input with `-`: all of them, or none."""
    result = client().import_terms(sys.stdin.buffer.read() if file == "-" else file, dry_run=dry_run)
    for warning in result.warnings:
        say(f"{file}: warning: {warning}")
    exit_if_json(result, as_json)
    counts = f"{counted(result.added, 'term')} added, {result.changed:,} changed, {result.unchanged:,} unchanged"
    print_text(f"{file}: valid; would give {counts}" if dry_run else f"{file}: {counts}")


def _print_term(term: "TermProfile", as_json: bool) -> None:
    exit_if_json(term, as_json)
    named = [("term", term.label), ("definition", term.definition), ("synonyms", "; ".join(term.synonyms))]
    related = [("broader", _labels(term.broader)), ("narrower", _labels(term.narrower))]
    print_facts([*named, *related, ("owner", term.owner), ("status", term.status), ("iri", term.iri)])
    if term.carriers:
        print_text()
        print_table(
            ("dataset", "column", "term"), [(each.path, each.column, each.term.label) for each in term.carriers]
        )


def _labels(links: "list[TermLink]") -> str:
    return "; ".join(link.label for link in links)
