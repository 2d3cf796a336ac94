"""`kg backup`, `kg restore`, `kg export` and `kg prune`."""

import sys
from pathlib import Path
from typing import Any

import click

from kg.cli.options import client, json_option, seconds_in, store_folder, store_options
from kg.cli.terminal import counted, print_json, print_text, say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@store_options
def backup(folder: Path) -> None:
    """Copy the store to a new folder, even while it is being served."""
    client().backup(folder)
    say(f"Backed up to {folder}")


@click.command()
@click.argument("source", metavar="DIR|FILE", type=click.Path(path_type=Path))
@store_options
def restore(source: Path) -> None:
    """Make a new store from a backup, or from an export in N-Quads."""
    from kg.admin import backup
    from kg.client.client import connect
    from kg.store.folder import StoreFolder

    target = StoreFolder(store_folder())
    backup.restore(source, target)
    say(f"Restored to {target.path}")
    if source.is_file():
        with connect(target.path) as lake:
            lake.rebuild_indexes()
        say("An export holds no tokens, settings or sketches: set those up again, and crawl.")


@click.command()
@click.option("--format", "form", type=click.Choice(["nquads", "dcat"]), default="nquads", show_default=True)
@store_options
def export(form: Any) -> None:
    """Write the whole graph as N-Quads, or the Datasets as a DCAT 3 catalog, to standard output."""
    client().export(sys.stdout.buffer, form)
    sys.stdout.buffer.flush()


@click.command()
@click.option("--older-than", required=True, callback=seconds_in, metavar="AGE", help="Such as 90d or 52w.")
@click.option("--only", multiple=True, type=click.Choice(["runs", "versions", "events"]), help="Repeatable.")
@click.option("--dry-run", is_flag=True, help="Count what would go, and change nothing.")
@json_option
@store_options
def prune(older_than: float, only: tuple[Any, ...], dry_run: bool, as_json: bool) -> None:
    """Forget old runs, versions and events. Current data, and the runs that wrote it, stay."""
    pruned = client().prune(older_than, only=only, dry_run=dry_run)
    if as_json:
        print_json(pruned)
        return
    counts = (
        f"{counted(pruned.runs, 'run')}, {counted(pruned.versions, 'version')} and {counted(pruned.events, 'event')}"
    )
    print_text(f"{'Would remove' if dry_run else 'Removed'} {counts}")
