"""`kg lineage`."""

import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import client, kg
from kg.cli.terminal import clipped, exit_if_json, one_line, print_facts, print_table, print_table_or, print_text, say
from kg.values.amounts import counted, in_bytes

if TYPE_CHECKING:
    from kg.api import lineage as records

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


@kg.command()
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
    exit_if_json(answer, as_json)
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
        return lake.operations(given.pop("run", None), dataset=dataset, **given), _print_operations
    given.pop(question or "", None)
    if question == "canonical":
        return lake.canonical(**given), _print_canonical
    asking: dict[str | None, tuple[Callable[..., object], Callable[[Any], None]]] = {
        None: (lake.lineage, _print_tree),
        "quality": (lake.quality, _print_quality),
        "trust": (lake.trust, _print_trust),
        "reruns": (lake.reruns, _print_reruns),
        "impact": (lake.impact, _print_impact),
    }
    ask, show = asking[question]
    return ask(dataset, **given), show


def _print_tree(graph: "records.Lineage") -> None:
    from kg.display.lineage import lineage_notes, tree_lines

    for line in tree_lines(graph):
        print_text(line)
    for note in lineage_notes(graph):
        say(note)
    if graph.nodes[0].kind == "column" and graph.direction != "up":
        say("These are the columns computed from it. --impact adds what it filters, joins, groups or sorts.")


def _print_quality(report: "records.QualityReport") -> None:
    if not report.pipeline and not report.history:
        say("No quality is recorded for it, or for anything behind it.")
    for heading, points in (("Along the pipeline:", report.pipeline), ("Over time:", report.history)):
        if points:
            print_text(heading)
            print_table(("version", "time", "made by", "quality", "before", "inputs", ""), map(_quality_row, points))


def _quality_row(point: "records.QualityPoint") -> tuple[object, ...]:
    from kg.display.lineage import node_name

    node, note = point.object, "dropped" * point.dropped
    return node_name(node), node.time, point.process, node.quality, point.previous, point.inputs, note


def _print_trust(report: "records.TrustReport") -> None:
    rows = [(p.label, p.kind, p.trust, "weakest link" * (p == report.weakest)) for p in report]
    print_table_or(("name", "kind", "trust", ""), rows, "No Source or Agent is recorded behind it.")
    _print_unknown(report, "may lie behind it")


def _print_reruns(steps: "records.Reruns") -> None:
    rows = [(number, step.label, "; ".join(step.reasons)) for number, step in enumerate(steps, 1)]
    print_table_or(("order", "run again", "because"), rows, "Nothing needs to run again.")


def _print_impact(report: "records.Impact") -> None:
    names = _names(report.results)
    rows = [(names[each.iri], _affected_columns(each), ", ".join(each.owners)) for each in report.results]
    is_whole = not (report.unknown or report.truncated or report.restricted or report.unknown_filters)
    nothing = "Nothing recorded depends on it." if is_whole else "What depends on it is not known for sure."
    if rows or not report.readers:
        print_table_or(("dataset", "columns", "owners"), rows, nothing)
    if report.readers:
        say(one_line(f"It is read, with no output recorded, by: {clipped(', '.join(report.readers), 400)}"))
    if report.unknown_filters:
        named = clipped(", ".join(report.unknown_filters), 400)
        say(one_line(f"It may filter, join or group the rows of these, whose lineage names no filter: {named}"))
    _print_unknown(report, "may depend on it")


def _names(datasets: "Iterable[records.Affected | records.CanonicalDataset]") -> dict[str, str]:
    from kg.display.names import told_apart

    return told_apart({each.iri: each.path or each.label for each in datasets})


def _affected_columns(affected: "records.Affected") -> str:
    known = ", ".join(affected.columns)
    return known if affected.certain else f"{known} (others not known)" if known else "(not known)"


def _print_unknown(report: "records.Impact | records.TrustReport", doubt: str) -> None:
    from kg.display.lineage import unknown_notes

    for note in unknown_notes(report.unknown, doubt):
        say(note)
    if getattr(report, "restricted", False):
        say("This covers only the Catalogs that you may read.")


def _print_canonical(datasets: "records.CanonicalDatasets") -> None:
    names = _names(datasets.results)
    rows = [(names[each.iri], each.dependents, ", ".join(each.owners)) for each in datasets]
    print_table_or(("dataset", "dependents", "owners"), rows, "No lineage is recorded.")


def _print_operations(found: "records.OperationReports") -> None:
    from kg.display.lineage import caption, node_name

    for run in found.results:
        print_text(one_line(run.label))
        facts: list[tuple[str, object]] = [("iri", run.iri), ("id", run.identifier), ("status", run.status)]
        facts += [("error", run.error), ("started", run.started), ("ended", run.ended), ("part of", run.parent)]
        facts += [("command", run.command), ("exit status", run.exit_status)]
        times = (("took", run.seconds), ("CPU time", run.cpu_seconds))
        facts += [(name, f"{seconds:,.2f} s") for name, seconds in times if seconds is not None]
        facts += [("peak memory", in_bytes(run.peak_memory_bytes)), *(("unknown", cause) for cause in run.unknown)]
        facts += [("agent", agent) for agent in run.agents]
        facts += [("read", caption(node)) for node in run.inputs] + [("wrote", node_name(node)) for node in run.outputs]
        groups = {"parameter": run.parameters, "measure": run.measures, "resource": run.resources}
        for heading, pairs in (groups | {"environment": run.environment, "facet": run.facets}).items():
            facts += [(heading, f"{key} = {clipped(value, 200)}") for key, value in pairs.items()]
        print_facts(facts)
    if not found.results:
        say("No run matches.")
    elif found.total > len(found.results):
        say(f"These are the newest of {counted(found.total, 'run')}: raise --limit to see more.")
