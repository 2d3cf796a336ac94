"""Finds a process to reuse: by its words, by its Operators, and by the data that it has touched."""

from collections import defaultdict
from collections.abc import Sequence

from pyoxigraph import Literal, NamedNode

from kg.api.processes import OPERATORS, Processes, ProcessRuns, ProcessSummary, Product, Products, answers_to
from kg.explore.names import ambiguous, as_iri, find_dataset
from kg.explore.processes import links
from kg.explore.processes.profile import NAMING, describe_runs, name_of, named, summarise_process
from kg.explore.traversal import reachable
from kg.model.errors import BadInput, NotFound
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

_COMBINING = {KG.JOIN, KG.MERGE}


def find_process(view: GraphView, name: str) -> NamedNode:
    """Find a process by its IRI or its name."""
    for node in as_iri(name):
        if links.is_process(view, node):
            return node
    found = {node for node in _called(view, name) if links.is_process(view, node)}
    found = found or {node for node in links.every_process(view) if named(view, [node])[0].name.lower() == name.lower()}
    if not found:
        raise NotFound(f"no process is called {name!r}", "Give its IRI or its name; `kg process list` shows them.")
    if len(found) > 1:
        raise ambiguous(name, "processes", found)
    return found.pop()


def find_source(view: GraphView, name: str) -> NamedNode:
    """Find a Dataset, or else a Source or whatever else a process reads, by IRI or by name."""
    try:
        return find_dataset(view, name)
    except NotFound:
        found = {*_called(view, name), *as_iri(name)}
        found = {node for node in found if view.has(node, RDF.type, KG.Source) or _is_used(view, node)}
        if len(found) != 1:
            raise
        return found.pop()


def list_processes(
    view: GraphView,
    words: str,
    operators: Sequence[str],
    reads: Sequence[NamedNode],
    writes: Sequence[NamedNode],
    joins: Sequence[NamedNode],
    limit: int,
) -> Processes:
    """List the processes that meet every condition, sorted by name."""
    wanted = {operator.upper() for operator in operators}
    if unknown := wanted.difference(OPERATORS):
        raise BadInput(f"{min(unknown)!r} is no operator", f"Use one of {', '.join(OPERATORS)}.")
    if len(joins) == 1:
        raise BadInput("a join needs two datasets", "Name at least two.")
    conditions = [links.processes_on(view, dataset, "input") for dataset in (*reads, *joins)]
    conditions += [links.processes_on(view, dataset, "output") for dataset in writes]
    found = set.intersection(*conditions) if conditions else links.every_process(view)
    summaries = (summarise_process(view, process) for process in found if not joins or _combines(view, process, joins))
    results = [each for each in summaries if wanted.issubset(each.operators) and _mentions(view, each, words)]
    results.sort(key=lambda summary: (summary.name.casefold(), summary.iri))
    return Processes(results[:limit], len(results))


def made_from(view: GraphView, source: NamedNode) -> Products:
    """List what runs wrote from a source, and what processes declare that they make from it."""
    makers: dict[NamedNode, set[NamedNode]] = defaultdict(set)
    for run in links.runs_on(view, source, "input"):
        process = links.process_of(view, run)
        for dataset in links.datasets_of_run(view, run, "output"):
            makers[dataset].update([process] if process else [])
    for process in links.declaring(view, source, "input"):
        for dataset in links.declared_by(view, process, "output"):
            makers[dataset].add(process)
    return Products([Product(each, named(view, makers[NamedNode(each.iri)])) for each in named(view, makers)])


def ran_on(view: GraphView, dataset: NamedNode, limit: int) -> ProcessRuns:
    return describe_runs(view, links.runs_on(view, dataset, "input") | links.runs_on(view, dataset, "output"), limit)


def _combines(view: GraphView, process: NamedNode, datasets: Sequence[NamedNode]) -> bool:
    """Tell whether the Datasets meet in a JOIN or MERGE Step. If the Steps name no inputs, having one is enough."""
    steps = {step: view.describe(step) for step in view.nodes(process, KG.step)}
    takers = []
    for dataset in datasets:
        names = [text.value for link in NAMING for text in view.values(dataset, link)]
        reached = [
            step
            for step, facts in steps.items()
            if dataset in facts[KG.input] or any(answers_to(n, dataset.value, names) for n in facts.texts(KG.inputName))
        ]
        reached = reachable(reached, lambda step: steps.keys() & view.subjects(KG.input, step))
        takers.append(set(reached or steps))
    return any(_COMBINING.intersection(steps[step][KG.operator]) for step in set.intersection(*takers))


def _mentions(view: GraphView, summary: ProcessSummary, words: str) -> bool:
    """Tell whether each word is in what is said of a process, or in the name of an owner or of one of its tables."""
    text = " ".join((summary.name, summary.description or "", *summary.keywords, *summary.authors)).casefold()
    if not (missing := [word for word in words.casefold().split() if word not in text]):
        return True
    process = NamedNode(summary.iri)
    tables = links.datasets_of(view, process, "input") | links.datasets_of(view, process, "output")
    text = " ".join(name_of(view, each) for each in (*view.values(process, KG.owner), *tables)).casefold()
    return all(word in text for word in missing)


def _called(view: GraphView, name: str) -> set[NamedNode]:
    return {node for link in NAMING for node in view.subjects(link, Literal(name))}


def _is_used(view: GraphView, node: NamedNode) -> bool:
    return view.has(None, KG.input, node) or bool(
        links.runs_on(view, node, "input") or links.runs_on(view, node, "output")
    )
