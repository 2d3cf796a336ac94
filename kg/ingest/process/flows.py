"""Links each output of a script to its own inputs, where that is fewer than all of them."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter

from pyoxigraph import NamedNode

from kg.infer.measures.processes import WIDEST
from kg.ingest.process.sql import SqlAnalysis
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.editor import Editor


def flow_statements(
    holder: NamedNode,
    analysis: SqlAnalysis,
    dataset_of: Callable[[str], NamedNode | None],
    inputs: Sequence[NamedNode],
    outputs: Sequence[NamedNode],
) -> list[Statement]:
    """Describe the Flows of a process or a run. What its SQL does not name stays linked to the whole other side."""
    if analysis.warning or analysis.statements < 2:
        return []
    named = set(map(dataset_of, (*analysis.inputs, *analysis.outputs)))
    unnamed = {dataset for dataset in inputs if dataset not in named}
    told: dict[NamedNode, set[NamedNode]] = {}
    for table, sources in analysis.sources.items():
        if table and (output := dataset_of(table)):
            told.setdefault(output, set(unnamed)).update(filter(None, map(dataset_of, sources)))
    read = set(inputs)
    parents = {output: told.get(output, read) - {output} for output in outputs}
    is_wide = sum(map(len, parents.values())) > WIDEST * (len(inputs) + len(outputs))
    if is_wide or _has_cycle(parents) or all(found == read - {output} for output, found in parents.items()):
        return []
    statements: list[Statement] = []
    for number, output in enumerate(outputs, 1):
        flow = iris.within(holder, "flow", str(number))
        statements += [(holder, KG.flow, flow), (flow, RDF.type, KG.Flow), (flow, KG.output, output)]
        statements += [(flow, KG.input, parent) for parent in sorted(parents[output], key=str)]
    return statements


def claimed_flows(graph: Editor, origin: Origin, holder: NamedNode) -> list[Statement]:
    flows = graph.nodes(holder, KG.flow, origin)
    return graph.claimed(origin, holder, KG.flow) + [fact for flow in flows for fact in graph.claimed(origin, flow)]


def _has_cycle(parents: dict[NamedNode, set[NamedNode]]) -> bool:
    """Tell whether outputs feed each other, so that their versions would be derived from themselves."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError:
        return True
    return False
