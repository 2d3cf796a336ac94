"""`kg similar` and `kg clusters`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import counted, print_json, print_table, print_text, say

if TYPE_CHECKING:
    from kg.api.related import SimilarDataset

_LISTED = 8


@click.command()
@click.argument("dataset")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="How many to list.")
@json_option
@store_options
def similar(dataset: str, limit: int, as_json: bool) -> None:
    """List the Datasets most like DATASET, with the columns that align."""
    reply = client().similar(dataset, limit=limit)
    if as_json:
        print_json(reply)
    elif reply.results:
        print_table(("score", "dataset", "note", "aligned columns"), map(_row, reply.results))
    else:
        say(f"No dataset is like {dataset}.")


@click.command()
@click.option(
    "--threshold", type=click.FloatRange(0.2, 1), default=0.4, show_default=True, help="The least score that connects."
)
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="How many to list.")
@json_option
@store_options
def clusters(threshold: float, limit: int, as_json: bool) -> None:
    """List clusters of similar Datasets, the largest first."""
    reply = client().clusters(threshold=threshold, limit=limit)
    if as_json:
        print_json(reply)
        return
    for cluster in reply.results:
        print_text(counted(cluster.size, "dataset") + (f" with {_some(cluster.columns)}" if cluster.columns else ""))
        for member in cluster.members[:_LISTED]:
            print_text(f"  {member.path or member.iri}")
        if cluster.size > _LISTED:
            print_text(f"  and {cluster.size - _LISTED:,} more; --json lists them all")
    say(f"{len(reply.results):,} of {counted(reply.total, 'cluster')}")


def _row(result: "SimilarDataset") -> tuple[object, ...]:
    notes = [note for note, holds in (("duplicate", result.duplicate), ("pushed", result.pushed)) if holds]
    pairs = [
        each.column if each.column == each.other_column else f"{each.column} = {each.other_column}"
        for each in result.columns
    ]
    return f"{result.score:.3f}", result.path or result.iri, ", ".join(notes), _some(pairs)


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else "")
