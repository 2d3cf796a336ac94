"""`kg suggest`."""

import click

from kg.cli.options import client, kg
from kg.cli.terminal import exit_if_json, print_record, print_text, warn
from kg.values.amounts import counted


@kg.command()
@click.argument("dataset")
@click.option("--column", metavar="NAME", help="One column, in place of the table.")
@click.option("--limit", type=click.IntRange(1, 100), default=3, show_default=True, help="How many terms for each.")
@click.option("--accept", metavar="TERM", help="Give this term to the table or the column.")
@click.option("--dismiss", metavar="TERM", help="Never suggest this term for it again.")
@click.option("--restore", metavar="TERM", help="Take a dismissal back.")
@click.option("--namesakes", is_flag=True, help="Do so for all columns, or all tables, of the same name.")
def suggest(
    dataset: str,
    column: str | None,
    limit: int,
    accept: str | None,
    dismiss: str | None,
    restore: str | None,
    namesakes: bool,
    as_json: bool,
) -> None:
    """Suggest terms of the glossary and of loaded ontologies for DATASET and its columns, or accept or dismiss one."""
    given = [term for term in (accept, dismiss, restore) if term is not None]
    if len(given) > 1 or (namesakes and not given):
        raise click.UsageError("give one of --accept, --dismiss and --restore")
    lake = client()
    if not given:
        found = lake.suggest(dataset, column=column, limit=limit)
        exit_if_json(found, as_json)
        print_record(found)
        return
    verdicts = {accept: ("Accepted", lake.accept_term), dismiss: ("Dismissed", lake.dismiss_term)}
    verb, review = verdicts.get(given[0], ("Restored", lake.restore_term))
    done = review(dataset, given[0], column=column, namesakes=namesakes)
    exit_if_json(done, as_json)
    warn(done.warnings)
    changed = counted(len(done.changed), "table" if column is None else "column")
    print_text(f"{verb} for {changed}." if done.changed else "Nothing changed.")
