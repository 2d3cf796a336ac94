"""`kg process`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import clipped, print_facts, print_json, print_table, print_text, say

if TYPE_CHECKING:
    from kg.api.lineage import LineageNode
    from kg.api.processes import Named, Processes, ProcessProfile, ProcessRuns

_RUN_HEADER = ("time", "process", "status", "by", "read", "wrote")
_limit_option = click.option("--limit", type=click.IntRange(1), default=100, metavar="N", help="List at most N.")


@click.group()
@store_options
def process() -> None:
    """Find processes to reuse. A PROCESS is an IRI or a name."""


@process.command("list")
@click.argument("words", nargs=-1)
@click.option("--operator", "operators", multiple=True, metavar="OPERATOR", help="Has a Step of this, such as JOIN.")
@click.option("--reads", multiple=True, metavar="DATASET", help="Reads this Dataset or Source.")
@click.option("--writes", multiple=True, metavar="DATASET", help="Writes this Dataset.")
@_limit_option
@json_option
@store_options
def list_(
    words: Sequence[str],
    operators: Sequence[str],
    reads: Sequence[str],
    writes: Sequence[str],
    limit: int,
    as_json: bool,
) -> None:
    """List processes, or those with WORDS in their name, description, keywords or authors."""
    found = client().processes(" ".join(words), operators=operators, reads=reads, writes=writes, limit=limit)
    print_json(found) if as_json else _print_processes(found)


@process.command()
@click.argument("dataset")
@click.argument("others", nargs=-1, required=True, metavar="DATASET...")
@_limit_option
@json_option
@store_options
def joining(dataset: str, others: Sequence[str], limit: int, as_json: bool) -> None:
    """Which processes join or merge these Datasets?"""
    found = client().processes(joins=[dataset, *others], limit=limit)
    print_json(found) if as_json else _print_processes(found)


@process.command("made-from")
@click.argument("dataset")
@json_option
@store_options
def made_from(dataset: str, as_json: bool) -> None:
    """What was made from this DATASET or Source, and by which processes?"""
    found = client().made_from(dataset)
    rows = [(product.dataset.name, _names(product.processes)) for product in found.results]
    print_json(found) if as_json else _print_rows(("dataset", "made by"), rows, "datasets")


@process.command("ran-on")
@click.argument("dataset")
@_limit_option
@json_option
@store_options
def ran_on(dataset: str, limit: int, as_json: bool) -> None:
    """What has read or written this DATASET?"""
    found = client().operations(dataset=dataset, limit=limit)
    rows = [
        (r.started or r.ended, r.label, r.status, ", ".join(r.agents), _labels(r.inputs), _labels(r.outputs))
        for r in found.results
    ]
    print_json(found) if as_json else _print_rows(_RUN_HEADER, rows, "runs", found.total)


@process.command()
@click.argument("name", metavar="PROCESS")
@json_option
@store_options
def outputs(name: str, as_json: bool) -> None:
    """Which Datasets do a PROCESS and its sub-processes generate?"""
    found = client().process(name, limit=1).outputs
    rows = [(dataset.name, dataset.iri) for dataset in found]
    print_json({"results": found}) if as_json else _print_rows(("dataset", "IRI"), rows, "datasets")


@process.command()
@click.argument("name", metavar="PROCESS")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="List the latest N runs.")
@json_option
@store_options
def show(name: str, limit: int, as_json: bool) -> None:
    """Describe a PROCESS: who wrote it, where its code is, its Steps and its runs."""
    profile = client().process(name, limit=limit)
    if as_json:
        print_json(profile)
        return
    print_text(profile.name)
    print_facts(_facts(profile))
    if profile.steps:
        print_text()
        rows = [(s.position, s.operator, ", ".join(s.inputs), s.argument, s.output) for s in profile.steps]
        print_table(("step", "operator", "inputs", "argument", "output"), rows)
    for title, text in (
        ("expression", profile.code.expression),
        ("SQL", profile.code.sql),
        ("source", profile.code.source),
    ):
        if text:
            print_text("\n  ".join([f"\n{title}:", *text.expandtabs(4).strip("\n").splitlines()]))
    if profile.runs.total:
        print_text()
        _print_runs(profile.runs)


def _facts(profile: "ProcessProfile") -> list[tuple[str, object]]:
    details = (("parameter", profile.parameters), ("resource", profile.resources), ("environment", profile.environment))
    return [
        ("IRI", profile.iri),
        ("description", profile.description),
        ("keywords", ", ".join(profile.keywords)),
        ("authors", ", ".join(profile.authors)),
        ("owners", ", ".join(profile.owners)),
        ("created", profile.created),
        ("code", profile.code.location),
        ("revision", profile.code.revision),
        ("language", profile.code.language),
        *((kind, f"{key} = {value}") for kind, facets in details for key, value in facets.items()),
        ("part of", _names(profile.part_of)),
        *(("sub-process", part.name) for part in profile.sub_processes),
        ("reads", _names(profile.inputs)),
        ("writes", _names(profile.outputs)),
    ]


def _print_processes(found: "Processes") -> None:
    rows = [(p.name, " ".join(p.operators), ", ".join(p.authors), clipped(p.description, 60)) for p in found.results]
    _print_rows(("process", "operators", "authors", "description"), rows, "processes", found.total)


def _print_runs(runs: "ProcessRuns") -> None:
    rows = [
        (
            r.started or r.ended,
            r.process.name if r.process else r.iri,
            r.status,
            ", ".join(r.agents),
            _names(r.inputs),
            _names(r.outputs),
        )
        for r in runs.results
    ]
    _print_rows(_RUN_HEADER, rows, "runs", runs.total)


def _print_rows(header: Sequence[str], rows: Sequence[Sequence[object]], noun: str, total: int = 0) -> None:
    print_table(header, rows) if rows else say(f"no {noun} found")
    if total > len(rows):
        say(f"{len(rows):,} of {total:,} {noun}; raise --limit for more")


def _names(things: Iterable["Named"]) -> str:
    return ", ".join(thing.name for thing in things)


def _labels(nodes: Iterable["LineageNode"]) -> str:
    return ", ".join(node.label for node in nodes)
