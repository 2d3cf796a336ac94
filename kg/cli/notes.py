"""`kg notes` and `kg readers`."""

import sys
from typing import IO, TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import exit_if_json, print_table, print_table_or, print_text, say, warn

if TYPE_CHECKING:
    from kg.api.stewardship import Edits

_limit = click.option("--limit", type=click.IntRange(1, 100_000), default=100, show_default=True, help="Most to list.")


@kg.group()
def notes() -> None:
    """Edit descriptions, owners and other notes in a spreadsheet, and see who changed them."""


@notes.command("export")
@click.option("--search", metavar="TEXT", default="", help="Export only the hits of this search.")
@click.option("--output", "-o", type=click.File("wb"), default="-", help="Write to this file.")
def export_notes(search: str, output: IO[bytes]) -> None:
    """Print CSV with a row for each Dataset and column."""
    sheet = client().export_notes(search)  # first, so that a refusal leaves an earlier file as it is
    output.write(sheet)
    if search and (notice := client().search(search, limit=0, match="all").notice):
        warn([notice])


@notes.command("import")
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="List what would change, and store nothing.")
@click.option("--overwrite", is_flag=True, help="Also replace what others have changed since the export.")
def import_notes(file: str, dry_run: bool, overwrite: bool, as_json: bool) -> None:
    """Write the edited cells of an exported FILE, whole or not at all; - is standard input."""
    sheet = sys.stdin.buffer.read() if file == "-" else file
    print_edits(client().import_notes(sheet, dry_run=dry_run, overwrite=overwrite), dry_run, as_json)


@notes.command()
@click.argument("dataset")
@_limit
def changes(dataset: str, limit: int, as_json: bool) -> None:
    """List who changed which note of a DATASET or a folder, newest first."""
    found = client().note_changes(dataset, limit=limit)
    exit_if_json(found, as_json)
    rows = [(each.time[:19], each.user, each.action, each.note, each.column, each.inherited_from) for each in found]
    headings = ("time (UTC)", "user", "action", "note", "column", "inherited from")
    print_table_or(headings, rows, "No change of its notes is recorded.")


@kg.command()
@click.argument("dataset")
@_limit
def readers(dataset: str, limit: int, as_json: bool) -> None:
    """List who still reads a DATASET, the latest first."""
    found = client().readers(dataset, limit=limit)
    exit_if_json(found, as_json)
    rows = [(r.name, (r.last_read or "")[:19], ", ".join(r.writes), ", ".join(map(str, r.owners))) for r in found]
    print_table_or(("reader", "last read", "writes", "owners"), rows, "No reader is recorded.")
    if found.total > len(found):
        say(f"There are {found.total - len(found):,} more: raise --limit.")
    if found.unknown:
        say(f"These may read it too, since their lineage is not known: {', '.join(found.unknown)}")
    if found.restricted:
        say("Readers in Catalogs that you may not read are left out.")


def print_edits(edits: "Edits", dry_run: bool, as_json: bool) -> None:
    warn(edits.warnings)
    exit_if_json(edits, as_json)
    if edits.results:
        print_table(("dataset", "column", "notes"), [(e.name, e.column, ", ".join(e.notes)) for e in edits])
    print_text(f"{len(edits):,} {'would change' if dry_run else 'changed'}, {edits.unchanged:,} unchanged")
