"""`kg save`."""

from typing import Any

import click

from kg.cli.options import client, kg
from kg.cli.terminal import print_json, print_table, say
from kg.store.extensions import EXTENSIONS


@kg.command()
@click.argument("folder", default=".")
@click.option("--only", multiple=True, type=click.Choice(EXTENSIONS), help="Save only this kind of file.")
@click.option("--delete", is_flag=True, help="Delete the store's other files of each kind that FOLDER has.")
@click.option("--dry-run", is_flag=True, help="Check, say what would change, and store nothing.")
def save(folder: str, as_json: bool, **options: Any) -> None:
    """Check the queries/, rules/, shapes/ and domains/ in FOLDER, and save them to the store if all are sound."""
    files = client().save_project(folder, **options)
    if as_json:
        print_json(files)
    else:
        print_table(("file", "change"), [(file.name, file.change) for file in files])
    if options["dry_run"]:
        say("This was a dry run, and nothing was saved.")
    for file in files:
        if file.problem:
            say(f"{file.name}: {file.problem}")
    if any(file.problem for file in files):
        raise click.exceptions.Exit(1)
