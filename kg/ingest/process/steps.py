"""Turns parsed Steps into statements, and works out the Structure of each Step's result.

With that Structure, the shapes can judge a Step by its direct inputs alone.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode

from kg.model.change import STATED, Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.editor import Editor

MAX_STEPS = 500

Operand = int | str
"""The result of an earlier Step, by its index, or a dataset, by its name as written."""
_WORDS = {KG.Structured: "structured", KG.SemiStructured: "semi-structured", KG.Unstructured: "unstructured"}


class Step(Struct, frozen=True):
    operator: str
    inputs: tuple[Operand, ...]
    argument: str = ""
    result: str | None = None
    """The name given to the result."""
    structure: str | None = None
    """What FMT converts to, as the local name of a `kg:Structure`."""


def step_iri(operation_type: NamedNode, index: int) -> NamedNode:
    return iris.within(operation_type, "step", str(index + 1))


def step_statements(
    operation_type: NamedNode, steps: Sequence[Step], resolve: Callable[[str], NamedNode | None]
) -> list[Statement]:
    """Describe Steps in RDF. `resolve` gives the Dataset that a name stands for, and the name is kept as well."""
    statements: list[Statement] = []
    for index, step in enumerate(steps):
        node = step_iri(operation_type, index)
        facts: list[tuple[NamedNode, Term | None]] = [
            (RDF.type, KG.Step),
            (KG.position, Literal(index + 1)),
            (KG.operator, NamedNode(KG.IRI + step.operator)),
        ]
        for operand in step.inputs:
            if isinstance(operand, int):
                facts.append((KG.input, step_iri(operation_type, operand)))
            else:
                facts += [(KG.inputName, Literal(operand)), (KG.input, resolve(operand))]
        if step.argument:
            facts.append((KG.argument, Literal(step.argument)))
        if step.result:
            facts += [(KG.outputName, Literal(step.result)), (KG.output, resolve(step.result))]
        if step.structure:
            facts.append((KG.structure, NamedNode(KG.IRI + step.structure)))
        statements.append((operation_type, KG.step, node))
        statements += [(node, predicate, value) for predicate, value in dict.fromkeys(facts) if value is not None]
    return statements


def pass_structures_on(graph: Editor, process: NamedNode, former_steps: Collection[NamedNode]) -> None:
    """Give each Step that states no Structure that of its inputs, unless it is FMT."""
    inputs = {step: graph.nodes(step, KG.input) for step in graph.nodes(process, KG.step)}
    converting = {step for step in inputs if KG.FMT in graph.nodes(step, KG.operator, Origin.MEASURED)}
    known: dict[NamedNode, NamedNode | None] = {}
    inherited = []
    with suppress(CycleError):
        for node in TopologicalSorter(inputs).static_order():
            if node not in inputs or node in converting:
                known[node] = structure_of_node(graph, node)
                continue
            known[node] = next(iter(graph.nodes(node, KG.structure, *STATED)), None)
            sources = {structure for source in inputs[node] if (structure := known[source])}
            if known[node] is None and len(sources) == 1 and KG.FMT not in graph.nodes(node, KG.operator):
                known[node] = structure = sources.pop()
                inherited.append((node, KG.structure, structure))
    steps = {*former_steps, *inputs} - converting
    earlier = [fact for step in steps for fact in graph.claimed(Origin.MEASURED, step, KG.structure)]
    graph.replace(Origin.MEASURED, earlier, inherited)


def structure_of_node(graph: Editor, node: NamedNode) -> NamedNode | None:
    """Return the Structure stated of a node itself, or else the one read from its current version."""
    holders = (node, *graph.nodes(node, KG.current))
    return next((structure for holder in holders for structure in graph.nodes(holder, KG.structure)), None)


def with_conversions(
    steps: Sequence[Step],
    structure_of: Callable[[str], NamedNode | None],
    readable: Collection[NamedNode] = (KG.SemiStructured, KG.Unstructured),
) -> list[Step]:
    """Add the FMT Steps that a SQL engine applies unasked, to read files as tables and to write them back."""
    converted: list[Step] = []
    moved: dict[Operand, int] = {}

    def convert(operand: Operand, structure: NamedNode, result: str | None = None) -> None:
        converted.append(Step("FMT", (operand,), _WORDS[structure], result, structure.value.removeprefix(KG.IRI)))

    for index, step in enumerate(steps):
        for operand in step.inputs if step.operator != "FMT" else ():
            if isinstance(operand, str) and operand not in moved and structure_of(operand) in readable:
                moved[operand] = len(converted)
                convert(operand, KG.Structured)
        moved[index] = len(converted)
        converted.append(replace(step, inputs=tuple(moved.get(operand, operand) for operand in step.inputs)))
        target = structure_of(step.result) if step.result and step.operator != "FMT" else None
        if target and target in (KG.SemiStructured, KG.Unstructured):
            converted[-1] = replace(converted[-1], result=None)
            convert(moved[index], target, step.result)
    return converted
