"""Conditions on the graph that a clause comes down to. Each is tested here and published as SHACL, so both agree."""

import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.model.contracts import Limit, Operator
from kg.rdf.terms import Term, python_value
from kg.rdf.vocabulary import XSD
from kg.store.graph.view import GraphView

_COMPARISONS: dict[Operator, str] = {
    "<": "maxExclusive",
    "<=": "maxInclusive",
    ">": "minExclusive",
    ">=": "minInclusive",
}
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "maxExclusive": operator.lt,
    "maxInclusive": operator.le,
    "minExclusive": operator.gt,
    "minInclusive": operator.ge,
}


class Constraint(NamedTuple):
    """A constraint of SHACL Core, by its local name."""

    name: str
    value: Term | tuple[Term, ...]


class Condition(NamedTuple):
    """The values at the end of a path exist, and meet all the constraints of at least one option."""

    node: NamedNode
    path: tuple[NamedNode, ...]
    options: tuple[tuple[Constraint, ...], ...]

    def holds(self, view: GraphView) -> bool:
        values: list[Term] = [self.node]
        for link in self.path:
            values = [value for node in values if isinstance(node, NamedNode) for value in view.values(node, link)]
        return bool(values) and any(all(_meets(values, each) for each in option) for option in self.options)


def condition(node: NamedNode, link: NamedNode, name: str, value: Term | tuple[Term, ...]) -> Condition:
    return Condition(node, (link,), ((Constraint(name, value),),))


def compared(node: NamedNode, link: NamedNode, sign: Operator, bound: Literal) -> Condition:
    return condition(node, link, _COMPARISONS[sign], bound)


def limited(node: NamedNode, path: tuple[NamedNode, ...], limit: Limit, rows: int) -> Condition:
    """Hold a count to a limit. A percentage is of so many rows, or of one in an empty table."""
    bounds = [number(bound * max(rows, 1) / 100 if limit.percent else bound) for bound in limit.bounds]
    return Condition(node, path, tuple(_options(limit.operator, bounds[0], bounds[-1])))


def number(value: Decimal) -> Literal:
    return Literal(f"{value:f}", datatype=XSD.decimal)


def _options(sign: Operator, low: Literal, high: Literal) -> Iterator[tuple[Constraint, ...]]:
    if sign == "=":
        yield Constraint("minInclusive", low), Constraint("maxInclusive", low)
    elif sign == "between":
        yield Constraint("minExclusive", low), Constraint("maxExclusive", high)
    elif sign == "!=":
        yield from ((Constraint(name, low),) for name in ("maxExclusive", "minExclusive"))
    elif sign == "outside":
        yield from ((Constraint("maxInclusive", low),), (Constraint("minInclusive", high),))
    else:
        yield (Constraint(_COMPARISONS[sign], low),)


def _meets(values: list[Term], constraint: Constraint) -> bool:
    name, wanted = constraint
    if isinstance(wanted, tuple):
        return all(value in wanted for value in values)
    if name == "hasValue":
        return wanted in values
    if name == "pattern":
        return all(re.search(wanted.value, value.value) for value in values)
    if name == "maxCount":
        return len(values) <= int(wanted.value)
    try:
        return all(_ORDERS[name](python_value(value), python_value(wanted)) for value in values)
    except (TypeError, ArithmeticError):  # SHACL too takes what cannot be compared for a violation
        return False
