"""`kg anomalies`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import exit_if_json, print_record, print_text

if TYPE_CHECKING:
    from kg.api.anomalies import AnomalyKind, AnomalyVerdict

_KINDS = click.Choice(("late", "missing", "volume", "duplicate", "nulls", "values", "schema"))


@kg.command()
@click.argument("dataset", required=False)
@click.option("--since", metavar="DATE", help="Only those in data from this day on.")
@click.option("--kind", type=_KINDS, help="Only those of one kind.")
@click.option("--open", "only_open", is_flag=True, help="Only those that are neither mended nor reviewed.")
@click.option("--limit", type=click.IntRange(1, 2000), default=100, show_default=True, help="How many to list.")
@click.option("--history", is_flag=True, help="Show DATASET's arrivals, with what was expected of each.")
@click.option("--acknowledge", is_flag=True, help="Close DATASET's open ones, as faults that are known.")
@click.option("--expected", is_flag=True, help="Close them, as no faults.")
@click.option("--reopen", is_flag=True, help="Take either verdict back.")
@click.option("--date", metavar="DATE", help="Pass the verdict on one day or month only.")
@click.option("--column", metavar="NAME", help="Pass the verdict on one column only.")
@click.option("--note", metavar="TEXT", help="Say why, with the verdict.")
def anomalies(
    dataset: str | None,
    since: str | None,
    kind: "AnomalyKind | None",
    only_open: bool,
    limit: int,
    history: bool,
    acknowledge: bool,
    expected: bool,
    reopen: bool,
    date: str | None,
    column: str | None,
    note: str | None,
    as_json: bool,
) -> None:
    """List late, missing and odd data, of DATASET or of every table; or pass a verdict on it."""
    flags: dict[AnomalyVerdict, bool] = {"acknowledged": acknowledge, "expected": expected, "open": reopen}
    verdicts = [verdict for verdict, is_given in flags.items() if is_given]
    if len(verdicts) + history > 1:
        raise click.UsageError("give one of --history, --acknowledge, --expected and --reopen")
    if (date or column or note) and not verdicts:
        raise click.UsageError("--date, --column and --note go with --acknowledge, --expected or --reopen")
    if (verdicts or history) and (dataset is None or since or only_open):
        raise click.UsageError("name a DATASET, and leave out --since and --open")
    found: object
    if dataset is not None and verdicts:
        found = client().review_anomalies(dataset, verdicts[0], date=date, kind=kind, column=column, note=note)
    elif dataset is not None and history:
        found = client().health(dataset, limit=limit)
    else:
        found = client().anomalies(dataset, since=since, kind=kind, status="open" if only_open else None, limit=limit)
    exit_if_json(found, as_json)
    print_text("Nothing changed.") if verdicts and not found else print_record(found)
