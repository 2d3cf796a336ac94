"""`kg advise`."""

import sys

import click

from kg.cli.options import client, json_option, seconds_in, store_options
from kg.cli.terminal import counted, in_bytes, print_json, print_table, print_text, say

UNFIT = 3
"""Not 1, so that a scheduler can tell unfit data from a catalog that did not answer."""


@click.group()
def advise() -> None:
    """Advice for orchestrators: what to run, whether to, and with how much."""


@advise.command()
@click.argument("dataset")
@json_option
@store_options
def processes(dataset: str, as_json: bool) -> None:
    """List the processes most used on data of DATASET's object type."""
    found = client().usual_processes(dataset)
    if as_json:
        print_json(found)
        return
    rows = ((each.name, each.runs, ", ".join(f"{k}={v}" for k, v in each.parameters.items())) for each in found)
    print_table(("process", "runs", "usual parameters"), rows)
    say(f"From the runs on {found.object_type or 'this Dataset alone, since it has no object type'}.")


@advise.command()
@click.argument("dataset")
@click.option("--min-trust", type=click.FloatRange(0, 1), metavar="N", help="Of its weakest Source or Agent.")
@click.option("--min-quality", type=click.FloatRange(0), metavar="N", help="Of the Object itself.")
@click.option("--max-age", callback=seconds_in, metavar="AGE", help="Such as 90m, 36h or 7d.")
@json_option
@store_options
def fit(dataset: str, as_json: bool, **limits: float | None) -> None:
    """Say whether DATASET is fit to process. Exits 0 if it is, and 3 if not."""
    found = client().fitness(dataset, **limits)
    if as_json:
        print_json(found)
    else:
        print_text("fit to process" if found.fit else "not fit to process")
        for reason in found.reasons:
            print_text(f"  {'ok  ' if reason.holds else 'FAIL'}  {reason.aspect}: {reason.text}")
    sys.exit(0 if found.fit else UNFIT)


@advise.command()
@click.argument("process")
@click.argument("inputs", metavar="[DATASET...]", nargs=-1)
@click.option("--size", type=click.IntRange(0), metavar="BYTES", help="The size of the input, in place of DATASETs.")
@json_option
@store_options
def resources(process: str, inputs: tuple[str, ...], size: int | None, as_json: bool) -> None:
    """Estimate the memory, CPU and time that a run of PROCESS on these inputs will need."""
    found = client().resources(process, *inputs, size=size)
    if as_json:
        print_json(found)
        return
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
