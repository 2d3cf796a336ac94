"""`kg documents`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import exit_if_json, print_table_or, print_text, say
from kg.rdf.locations import shown
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.documents import DocumentSource


@kg.command()
@click.argument("name", required=False)
@click.option("--user", metavar="NAME", help="Print this user's document, where several have the name.")
@click.option("--limit", type=click.IntRange(min=1), help="List only the newest so many.")
def documents(name: str | None, user: str | None, limit: int | None, as_json: bool) -> None:
    """List what was pushed, by whom and when, or print the document with this NAME."""
    if name is not None:
        document = client().document(name, user=user)
        exit_if_json(document, as_json)
        say(described(document))
        print_text(document.text.rstrip("\n"))
        if document.replaced:
            say(f"Newer values have replaced {counted(document.replaced, 'statement')} of it.")
        return
    if user is not None:
        raise click.UsageError("--user chooses among documents of one name, so give a NAME")
    listed = client().documents(limit=limit)
    exit_if_json(listed, as_json)
    rows = [(shown(each.name), each.user, _when(each), each.statements) for each in listed]
    print_table_or(("document", "user", "pushed", "statements"), rows, "No document has been pushed.")
    if listed.more:
        say("There are more; raise --limit.")


def described(document: "DocumentSource") -> str:
    """Name a document, with who pushed it and when."""
    parts = (shown(document.name), document.user and f"by {document.user}", _when(document))
    return ", ".join(filter(None, parts))


def _when(document: "DocumentSource") -> str | None:
    return f"{document.pushed:%Y-%m-%dT%H:%M:%SZ}" if document.pushed else None
