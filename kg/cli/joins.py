"""`kg joins`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import print_json, print_table, print_text, say

if TYPE_CHECKING:
    from kg.api.related import Join

_HEADER = ("column", "dataset", "its column", "score", "key")


@click.command()
@click.argument("dataset")
@click.argument("other", required=False)
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="The most joins to list.")
@click.option("--sql", "only_sql", is_flag=True, help="With OTHER: print the SQL alone.")
@json_option
@store_options
def joins(dataset: str, other: str | None, limit: int, only_sql: bool, as_json: bool) -> None:
    """List the columns that join DATASET, or give the shortest join path to OTHER with its SQL."""
    if only_sql and (other is None or as_json):
        raise click.UsageError("--sql takes two datasets, and no --json")
    if other is None:
        found = client().joins(dataset, limit=limit)
        if as_json:
            print_json(found)
        elif found:
            print_table(_HEADER, map(_row, found))
        else:
            say("No column joins this dataset.")
        return
    path = client().join_path(dataset, other)
    if as_json:
        print_json(path)
        return
    if not only_sql:
        print_table(_HEADER, map(_row, path.steps))
        print_text()
    print_text(path.sql + ";")


def _row(join: "Join") -> tuple[object, ...]:
    key = "references it" if join.foreign_key else "referenced by it" if join.referenced else ""
    return join.column, join.path or join.iri, join.other_column, join.score, key
