"""Steps as the parsers give them, and as statements."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from pyoxigraph import Literal, NamedNode

from kg.rdf import iris
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG, RDF

MAX_STEPS = 500

Operand = int | str
"""The result of an earlier Step, by its index, or a dataset, by its name as written."""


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
    """`resolve` gives the Dataset that a name stands for. Every name is also kept as it is written."""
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
