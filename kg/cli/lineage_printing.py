"""Lineage and its answers, printed for people."""

from collections import defaultdict
from typing import TYPE_CHECKING

from kg.cli.terminal import clipped, counted, print_facts, print_table, print_text, say

if TYPE_CHECKING:
    from kg.api import lineage as records


def tree(graph: "records.Lineage") -> None:
    if graph.direction == "both":
        for heading, up in (("Made from:", True), ("Made into:", False)):
            print_text(heading)
            _branches(graph, up)
    else:
        _branches(graph, graph.direction == "up")
    if not graph.edges and not graph.nodes[0].more:
        say("No lineage is recorded" + ("." if graph.direction == "both" else f" {graph.direction}stream of it."))


def quality(report: "records.QualityReport") -> None:
    if not report.pipeline and not report.history:
        say("No quality is recorded for it, or for anything behind it.")
    for heading, points in (("Along the pipeline:", report.pipeline), ("Over time:", report.history)):
        if points:
            print_text(heading)
            rows = [
                (
                    _name(p.object),
                    p.object.time,
                    p.process,
                    p.object.quality,
                    p.previous,
                    p.inputs,
                    "dropped" * p.dropped,
                )
                for p in points
            ]
            print_table(("version", "time", "made by", "quality", "before", "inputs", ""), rows)


def trust(report: "records.TrustReport") -> None:
    if not report.results:
        say("No Source or Agent is recorded behind it.")
        return
    rows = [(p.label, p.kind, p.trust, "weakest link" * (p == report.weakest)) for p in report.results]
    print_table(("name", "kind", "trust", ""), rows)


def reruns(steps: "records.Reruns") -> None:
    if steps:
        print_table(
            ("order", "run again", "because"), [(n, s.label, "; ".join(s.reasons)) for n, s in enumerate(steps, 1)]
        )
    else:
        say("Nothing needs to run again.")


def impact(report: "records.Impact") -> None:
    if not report.results:
        say("Nothing recorded depends on it.")
        return
    rows = [
        (each.path or each.label, ", ".join(each.columns) if each.certain else "(not known)", ", ".join(each.owners))
        for each in report.results
    ]
    print_table(("dataset", "columns", "owners"), rows)


def canonical(datasets: "records.CanonicalDatasets") -> None:
    if datasets:
        rows = [(each.path or each.label, each.dependents, ", ".join(each.owners)) for each in datasets]
        print_table(("dataset", "dependents", "owners"), rows)
    else:
        say("No lineage is recorded.")


def operations(found: "records.OperationReports") -> None:
    for run in found.results:
        print_text(_one_line(run.label))
        facts: list[tuple[str, object]] = [("iri", run.iri), ("id", run.identifier), ("status", run.status)]
        facts += [("error", run.error), ("started", run.started), ("ended", run.ended), ("part of", run.parent)]
        facts += [("agent", agent) for agent in run.agents]
        facts += [("read", _caption(node)) for node in run.inputs] + [("wrote", _name(node)) for node in run.outputs]
        groups = {"parameter": run.parameters, "resource": run.resources, "environment": run.environment}
        for heading, pairs in (groups | {"facet": run.facets}).items():
            facts += [(heading, f"{key} = {clipped(value, 200)}") for key, value in pairs.items()]
        print_facts(facts)
    if not found.results:
        say("No run matches.")
    elif found.total > len(found.results):
        say(f"These are the newest of {counted(found.total, 'run')}: raise --limit to see more.")


def _branches(graph: "records.Lineage", up: bool) -> None:
    """A node that is reached twice is opened once."""
    nodes, below, opened = {node.iri: node for node in graph.nodes}, defaultdict(list), set()
    for edge in graph.edges:
        near, far = (edge.target, edge.source) if up else (edge.source, edge.target)
        below[near].append((far, edge.process_label if edge.kind == "upstream" else None))
    stack: list[tuple[str, str | None, str, str]] = [(graph.root, None, "", "")]
    while stack:
        iri, process, lead, indent = stack.pop()
        ending = " (see above)" if iri in opened and below[iri] else " …" * nodes[iri].more
        print_text(lead + _one_line(_caption(nodes[iri]) + (f"  [{process}]" if process else "") + ending))
        if iri not in opened:
            opened.add(iri)
            for at, (far, by) in enumerate(reversed(below[iri])):
                stack.append((far, by, indent + ("├─ " if at else "└─ "), indent + ("│  " if at else "   ")))


def _name(node: "records.LineageNode") -> str:
    if node.kind == "column":
        return node.label
    return (node.path or node.label) + (f"@{node.version}" if node.version else "")


def _caption(node: "records.LineageNode") -> str:
    notes = [
        {"operation": "run", "source": "source"}.get(node.kind),
        node.time,
        None if node.status == "completed" else node.status,
        None if node.quality is None else f"quality {node.quality:g}",
        None if node.trust is None else f"trust {node.trust:g}",
    ]
    said = ", ".join(filter(None, notes))
    return _name(node) + (f" ({said})" if said else "")


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n")
