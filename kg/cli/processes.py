"""`kg process` and `kg advise`."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import CHECK_FAILED, client, kg, seconds_in
from kg.cli.terminal import clipped, exit_if_json, print_facts, print_json, print_table, print_table_or, print_text, say
from kg.values.amounts import counted, in_bytes

if TYPE_CHECKING:
    from kg.api.lineage import LineageNode
    from kg.api.processes import Named, Processes, ProcessProfile, ProcessRuns

_RUN_HEADER = ("time", "process", "status", "by", "read", "wrote")
_limit_option = click.option("--limit", type=click.IntRange(1), default=100, metavar="N", help="List at most N.")


@kg.group()
def process() -> None:
    """Find processes to reuse. A PROCESS is an IRI or a name."""


@process.command("list")
@click.argument("words", nargs=-1)
@click.option("--operator", "operators", multiple=True, metavar="OPERATOR", help="Has a Step of this, such as JOIN.")
@click.option("--reads", multiple=True, metavar="DATASET", help="Reads this Dataset or Source.")
@click.option("--writes", multiple=True, metavar="DATASET", help="Writes this Dataset.")
@_limit_option
def list_processes(words: Sequence[str], as_json: bool, **filters: Any) -> None:
    """List processes, or those with WORDS in their name, description, keywords or authors."""
    found = client().processes(" ".join(words), **filters)
    print_json(found) if as_json else _print_processes(found)


@process.command()
@click.argument("dataset")
@click.argument("others", nargs=-1, required=True, metavar="DATASET...")
@_limit_option
def joining(dataset: str, others: Sequence[str], limit: int, as_json: bool) -> None:
    """Which processes join or merge these Datasets?"""
    found = client().processes(joins=[dataset, *others], limit=limit)
    print_json(found) if as_json else _print_processes(found)


@process.command("made-from")
@click.argument("dataset")
def made_from(dataset: str, as_json: bool) -> None:
    """What was made from this DATASET or Source, and by which processes?"""
    found = client().made_from(dataset)
    rows = [(product.dataset.name, _names(product.processes)) for product in found.results]
    print_json(found) if as_json else _print_rows(("dataset", "made by"), rows, "datasets")


@process.command("ran-on")
@click.argument("dataset")
@_limit_option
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
def outputs(name: str, as_json: bool) -> None:
    """Which Datasets do a PROCESS and its sub-processes generate?"""
    found = client().process(name, limit=1).outputs
    rows = [(dataset.name, dataset.iri) for dataset in found]
    print_json({"results": found}) if as_json else _print_rows(("dataset", "IRI"), rows, "datasets")


@process.command()
@click.argument("name", metavar="PROCESS")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="List the latest N runs.")
def show(name: str, limit: int, as_json: bool) -> None:
    """Describe a PROCESS: who wrote it, where its code is, its Steps and its runs."""
    profile = client().process(name, limit=limit)
    exit_if_json(profile, as_json)
    print_text(profile.name)
    print_facts(_facts(profile))
    if profile.steps:
        print_text()
        rows = [(s.position, s.operator, ", ".join(s.inputs), s.argument, s.output) for s in profile.steps]
        print_table(("step", "operator", "inputs", "argument", "output"), rows)
    code = profile.code
    for title, text in (("expression", code.expression), ("SQL", code.sql), ("source", code.source)):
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
    rows = []
    for run in runs:
        time, name = run.started or run.ended, run.process.name if run.process else run.iri
        rows.append((time, name, run.status, ", ".join(run.agents), _names(run.inputs), _names(run.outputs)))
    _print_rows(_RUN_HEADER, rows, "runs", runs.total)


def _print_rows(header: Sequence[str], rows: Sequence[Sequence[object]], noun: str, total: int = 0) -> None:
    print_table_or(header, rows, f"no {noun} found")
    if total > len(rows):
        say(f"{len(rows):,} of {total:,} {noun}; raise --limit for more")


def _names(things: Iterable["Named"]) -> str:
    return ", ".join(thing.name for thing in things)


def _labels(nodes: Iterable["LineageNode"]) -> str:
    return ", ".join(node.label for node in nodes)


@kg.group()
def advise() -> None:
    """Advice for orchestrators: what to run, whether to, and with how much."""


@advise.command()
@click.argument("dataset")
def processes(dataset: str, as_json: bool) -> None:
    """List the processes most used on data of DATASET's object type."""
    found = client().usual_processes(dataset)
    exit_if_json(found, as_json)
    rows = ((each.name, each.runs, ", ".join(f"{k}={v}" for k, v in each.parameters.items())) for each in found)
    print_table(("process", "runs", "usual parameters"), rows)
    say(f"From the runs on {found.object_type or 'this Dataset alone, since it has no object type'}.")


@advise.command()
@click.argument("dataset")
@click.option("--min-trust", type=click.FloatRange(0, 1), metavar="N", help="Of its weakest Source or Agent.")
@click.option("--min-quality", type=click.FloatRange(0), metavar="N", help="Of the Object itself.")
@click.option("--max-age", callback=seconds_in, metavar="AGE", help="Such as 90m, 36h or 7d.")
def fit(dataset: str, as_json: bool, **limits: float | None) -> None:
    """Say whether DATASET is fit to process. Exits 0 if it is, and 3 if not."""
    found = client().fitness(dataset, **limits)
    if as_json:
        print_json(found)
    else:
        print_text("fit to process" if found.fit else "not fit to process")
        for reason in found.reasons:
            print_text(f"  {'ok  ' if reason.holds else 'FAIL'}  {reason.aspect}: {reason.text}")
    sys.exit(0 if found.fit else CHECK_FAILED)


@advise.command()
@click.argument("process")
@click.argument("inputs", metavar="[DATASET...]", nargs=-1)
@click.option("--size", type=click.IntRange(0), metavar="BYTES", help="The size of the input, in place of DATASETs.")
def resources(process: str, inputs: tuple[str, ...], size: int | None, as_json: bool) -> None:
    """Estimate the memory, CPU and time that a run of PROCESS on these inputs will need."""
    found = client().resources(process, *inputs, size=size)
    exit_if_json(found, as_json)
    rows = []
    for name, need in (("memory", found.memory_bytes), ("CPU time", found.cpu_seconds), ("duration", found.seconds)):
        if need is None:
            rows.append((name, "", "", "", "not enough history"))
            continue
        high, expected, low = (
            in_bytes(n) if name == "memory" else f"{n:,.1f} s" for n in (need.high, need.expected, need.low)
        )
        basis = counted(need.runs, "run") + (", scaled by input size" if need.scaled else "")
        rows.append((name, high or "", expected or "", f"{low} to {high}", basis))
    print_table(("resource", "request", "expected", "range", "from"), rows)
    for line in filter(None, (f"cores: {found.cores}" if found.cores else None, found.note)):
        print_text(line)
