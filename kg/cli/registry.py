"""`kg register`, `kg unregister` and `kg find`."""

from datetime import datetime
from typing import Any

import click

from kg.cli.options import client, facet_option, kg
from kg.cli.terminal import exit_if_json, print_json, print_table, print_text, warn


def _time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError as error:
        raise click.BadParameter(f"write {text!r} as 2030-01-31 or 2030-01-31T12:00:00+01:00") from error


@kg.command()
@click.argument("location")
@facet_option("A Facet, which whatever lies within inherits.")
@click.option("--partitioned-by", multiple=True, metavar="KEY", help="A Facet that tells the units within apart.")
@click.option("--column", "columns", multiple=True, metavar="NAME[:TYPE]", help="The next column of its schema.")
@click.option("--loader", help="The function or class that loads it.")
@click.option("--format", help="Such as csv or parquet.")
@click.option("--rows", type=click.IntRange(min=0), help="How many rows it has.")
@click.option("--size", type=click.IntRange(min=0), help="Its size in bytes.")
@click.option("--expires", metavar="TIME", callback=_time, help="When it may be removed; UTC unless a zone is given.")
def register(location: str, columns: tuple[str, ...], as_json: bool, **said: Any) -> None:
    """Say that a file or a whole directory is available. Within a Data Collection it becomes a Data Unit."""
    schema = [dict(zip(("name", "datatype"), column.rsplit(":", 1), strict=False)) for column in columns]
    registered = client().register(location, columns=schema, **said)
    warn(registered.warnings)
    print_json(registered) if as_json else print_text(registered.iri)


@kg.command()
@click.argument("location")
def unregister(location: str) -> None:
    """Say that registered data is gone, with its units. No file is touched."""
    client().unregister(location)


@kg.command()
@click.argument("path", required=False)
@click.option("--catalog", metavar="NAME", help="Only in this Catalog.")
@click.option(
    "--facet",
    "facets",
    multiple=True,
    metavar="KEY[=VALUE]",
    help="Only with this Facet, own or inherited, or in a range such as 'day>=2024-03' or hour=9..17.",
)
@click.option(
    "--created",
    multiple=True,
    metavar="RANGE",
    help="Only what was created then: 2024-03, '>=2024-03-15' or 2024-01..2024-03.",
)
@click.option("--expired", is_flag=True, help="Only what has expired.")
@click.option("--expired-by", metavar="TIME", callback=_time, help="Only what has expired by that time.")
@click.option("--limit", type=click.IntRange(min=1), help="At most so many.")
def find(
    path: str | None, facets: tuple[str, ...], expired: bool, expired_by: datetime | None, as_json: bool, **scope: Any
) -> None:
    """List the Datasets and Data Units at or under PATH. With --json, also their schemas and statistics."""
    keys = [each.partition("=")[0] for each in set(facets) if "<" not in each and ">" not in each]
    if len(set(keys)) < len(keys):
        raise click.UsageError("give each key of --facet once")
    found = client().find(path, facets=facets, expired=expired_by or expired, **scope)
    exit_if_json(found, as_json)
    rows = []
    for each in found:
        held = " ".join(f"{key}={value}" for key, values in each.facets.items() for value in values)
        rows.append((each.iri, each.kind, each.catalog, each.rows, each.loader, each.expires, held))
    print_table(("location", "kind", "catalog", "rows", "loader", "expires", "facets"), rows)
