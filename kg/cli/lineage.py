"""`kg lineage`."""

import warnings
from collections.abc import Callable
from typing import Any

import click

from kg.cli import lineage_printing as printing
from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import print_json, say

_OF_GRAPHS = ("direction", "depth", "column", "as_of", "limit")
_TAKES = {
    "quality": ("limit",),
    "trust": ("limit",),
    "reruns": (),
    "impact": ("column", "limit"),
    "canonical": ("limit",),
    "failed": ("run", "limit"),
    "run": ("run", "limit"),
}


@click.command()
@click.argument("dataset", required=False)
@click.option("--direction", type=click.Choice(["up", "down", "both"]), help="Towards the sources (default), or away.")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="Go at most N hops.")
@click.option("--column", metavar="NAME", help="Follow one column.")
@click.option("--as-of", metavar="DATE", help="Follow the version that was current then.")
@click.option("--limit", type=click.IntRange(1, 100_000), metavar="N", help="Take at most N nodes or results.")
@click.option(
    "--format",
    type=click.Choice(["tree", "prov-json", "prov-n", "prov-xml", "ttl", "dot"]),
    help="Print a tree (default), or export the graph.",
)
@click.option("--quality", is_flag=True, help="Where did its quality drop?")
@click.option("--trust", is_flag=True, help="Which Sources and Agents are behind it?")
@click.option("--reruns", is_flag=True, help="What must run again to bring it up to date?")
@click.option("--impact", is_flag=True, help="What does a change to it, or to --column, affect, and whom?")
@click.option("--canonical", is_flag=True, help="Which Datasets are the most others made from?")
@click.option("--failed", is_flag=True, help="Which runs failed, on DATASET or anywhere?")
@click.option("--run", metavar="ID", help="Show the run that has this outside id.")
@json_option
@store_options
def lineage(dataset: str | None, as_json: bool, **options: Any) -> None:
    """Show where DATASET came from, or what was made from it. DATASET@current shows versions and runs."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    question = next((name for name in _TAKES if name in given), None)
    _check(question, dataset, given, as_json)
    form = given.pop("format", "tree")
    if form != "tree":
        with warnings.catch_warnings(record=True) as caught:
            click.echo(client().lineage_as(dataset or "", form, **given), nl=False)
        for warning in caught:
            say(f"warning: {warning.message}")
        return
    answer, show = _ask(question, dataset, given)
    if as_json:
        print_json(answer)
    else:
        show(answer)
        if getattr(answer, "truncated", False):
            say("Some of the lineage was left out: raise --limit to see more.")


def _check(question: str | None, dataset: str | None, given: dict[str, Any], as_json: bool) -> None:
    allowed = (question, *_TAKES[question]) if question else (*_OF_GRAPHS, "format")
    if stray := [name for name in given if name not in allowed]:
        raise click.UsageError(f"--{stray[0].replace('_', '-')} does not go with --{question}")
    if as_json and "format" in given:
        raise click.UsageError("give --json or --format, not both")
    if question == "canonical" and dataset is not None:
        raise click.UsageError("--canonical takes no DATASET")
    if dataset is None and question not in ("canonical", "failed", "run"):
        raise click.UsageError("name a DATASET, or give --run, --failed or --canonical")


def _ask(question: str | None, dataset: str | None, given: dict[str, Any]) -> tuple[object, Callable[[Any], None]]:
    lake = client()
    if question in ("failed", "run"):
        return lake.operations(given.pop("run", None), dataset=dataset, **given), printing.operations
    given.pop(question or "", None)
    if question == "canonical":
        return lake.canonical(**given), printing.canonical
    asking: dict[str | None, tuple[Callable[..., object], Callable[[Any], None]]] = {
        None: (lake.lineage, printing.tree),
        "quality": (lake.quality, printing.quality),
        "trust": (lake.trust, printing.trust),
        "reruns": (lake.reruns, printing.reruns),
        "impact": (lake.impact, printing.impact),
    }
    ask, show = asking[question]
    return ask(dataset, **given), show
