"""`kg usage`."""

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import print_json, print_table


@click.command()
@click.option("--user", metavar="NAME", help="List what this user did instead.")
@click.option("--mine", is_flag=True, help="List what you did instead.")
@click.option("--days", type=click.FloatRange(min=0, min_open=True), help="Look back only this far.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Lines to list.")
@json_option
@store_options
def usage(user: str | None, mine: bool, days: float | None, limit: int, as_json: bool) -> None:
    """List the most-used datasets, or one user's history."""
    if user and mine:
        raise click.UsageError("give --user or --mine, not both")
    if user or mine:
        history = client().usage_history(user, days=days, limit=limit)
        if as_json:
            print_json(history)
        else:
            done = [(each.time, each.action, each.path or each.iri or each.text) for each in history.results]
            print_table(("time", "action", "what"), done)
        return
    used = client().most_used(days=days, limit=limit)
    if as_json:
        print_json(used)
    else:
        rows = [(each.path or each.iri, each.views, each.changes, each.users, each.last_used) for each in used.results]
        print_table(("dataset", "views", "changes", "users", "last used"), rows)
