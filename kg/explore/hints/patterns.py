"""Reads the triple patterns and comparisons that the rows of a query must satisfy, with rdflib's parser."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any, NamedTuple
from urllib.parse import urljoin

import rdflib
from pyoxigraph import Literal, NamedNode, Variable
from rdflib.plugins.sparql.parser import parseQuery
from rdflib.plugins.sparql.parserutils import CompValue

from kg.backend.sparql_text import prefixes_of, scan
from kg.rdf.vocabulary import XSD

Node = NamedNode | Literal | Variable
_UNNAMED = "unnamed_"
"""Begins the name of a variable that stands for a blank node, or for a node within a path."""
_TEXT_TESTS = {"Builtin_CONTAINS", "Builtin_STRSTARTS", "Builtin_STRENDS", "Builtin_REGEX"}
_TEXT_CHANGES = {"Builtin_LCASE", "Builtin_UCASE"}


class Pattern(NamedTuple):
    subject: Node
    predicate: NamedNode
    value: Node


@dataclass
class PatternScope:
    """Conditions that hold together. Each branch of a UNION, each OPTIONAL and each subquery is a scope of its own."""

    patterns: list[Pattern] = field(default_factory=list)
    comparisons: list[tuple[Node, Node]] = field(default_factory=list)
    texts: list[Variable] = field(default_factory=list)
    """The variables that are given to a function of text."""
    values: dict[Node, list[Node]] = field(default_factory=dict)
    """What VALUES lists for a single variable."""
    starts: list[NamedNode] = field(default_factory=list)
    """The subjects that are named with no one property, as in `<x> ?p ?o`, or that DESCRIBE names."""
    ends: list[NamedNode] = field(default_factory=list)
    """The values that are named with no one property."""


def read_scopes(text: str, base: str | None = None) -> list[PatternScope]:
    """Return the scopes of a query, or none if rdflib cannot read it. What is negated is left out."""
    pieces, end = [], 0
    for token in scan(text):
        if token[0].upper() == "LATERAL":  # rdflib lacks it, and a plain group asks the same of its variables
            pieces.append(text[end : token.start()])
            end = token.end()
    try:
        prologue, query = parseQuery("".join(pieces) + text[end:])
        base = next((str(each.iri) for each in prologue if each.name == "Base"), base)
        reader = _Reader(prefixes_of(text), base)
        reader.query(query)
    except Exception:  # noqa: BLE001 (rdflib raises plain exceptions too)
        return []
    return reader.scopes


class _Reader:
    def __init__(self, prefixes: dict[str, str], base: str | None) -> None:
        self.scopes: list[PatternScope] = []
        self._prefixes, self._base = prefixes, base
        self._numbers = count()

    def query(self, query: Any) -> None:
        self.scopes.append(scope := PatternScope())
        if query.name == "DescribeQuery":
            scope.starts += [node for node in map(self._node, query.var or ()) if isinstance(node, NamedNode)]
        if query.where:
            self._group(query.where, scope)

    def _group(self, group: Any, scope: PatternScope) -> None:
        if group.name == "SubSelect":
            self.query(group)
            return
        branches = []
        for part in group.part or ():
            if part.name == "TriplesBlock":
                terms = [term for run in part.triples for term in run]
                for subject, path, value in zip(terms[::3], terms[1::3], terms[2::3], strict=True):
                    self._triple(self._node(subject), path, self._node(value), scope)
            elif part.name == "Filter":
                self._condition(part.expr, scope)
            elif part.name == "InlineData" and len(part.var or ()) == 1:
                scope.values[self._node(part.var[0])] = list(map(self._node, part.value or ()))
            elif part.name == "GraphGraphPattern":
                self._group(part.graph, scope)
            elif part.name == "GroupOrUnionGraphPattern" and len(part.graph) == 1:
                self._group(part.graph[0], scope)
            elif part.name == "GroupOrUnionGraphPattern":
                branches += part.graph
            elif part.name == "OptionalGraphPattern":
                branches.append(part.graph)
        for branch in branches:
            self.scopes.append(inner := PatternScope(list(scope.patterns)))
            self._group(branch, inner)

    def _triple(self, subject: Node, path: Any, value: Node, scope: PatternScope) -> None:
        scope.patterns += (steps := list(self._steps(subject, path, value)))
        for node, named in ((subject, scope.starts), (value, scope.ends)):
            if isinstance(node, NamedNode) and not any(node in step for step in steps):
                named.append(node)

    def _steps(self, subject: Node, path: Any, value: Node) -> Iterator[Pattern]:
        """Split a path into patterns. A step that may be skipped, or has alternatives, tells nothing."""
        name = path.name if isinstance(path, CompValue) else ""
        if name == "PathSequence":
            nodes = [subject, *(self._unnamed() for _ in path.part[1:]), value]
            for step, (start, end) in zip(path.part, pairwise(nodes), strict=True):
                yield from self._steps(start, step, end)
        elif name == "PathAlternative" and len(path.part) == 1:
            yield from self._steps(subject, path.part[0], value)
        elif name == "PathEltOrInverse":
            yield from self._steps(value, path.part, subject)
        elif name == "PathElt" and not path.mod:
            yield from self._steps(subject, path.part, value)
        elif name == "PathElt" and path.mod == "+":
            yield from self._steps(subject, path.part, self._unnamed())
            yield from self._steps(self._unnamed(), path.part, value)
        elif isinstance(predicate := self._node(path), NamedNode):
            yield Pattern(subject, predicate, value)

    def _condition(self, expression: Any, scope: PatternScope) -> None:
        if not isinstance(test := _unwrapped(expression), CompValue):
            return
        if test.name in ("ConditionalAndExpression", "ConditionalOrExpression"):
            for each in map(_unwrapped, (test.expr, *test.other)):
                is_one_choice = test.name == "ConditionalOrExpression" and isinstance(each, CompValue)
                if not (is_one_choice and each.name == "Builtin_EXISTS"):  # it need not match, as another may
                    self._condition(each, scope)
        elif test.name == "RelationalExpression" and test.op not in ("!=", "NOT IN"):
            others = test.other if test.op == "IN" else [test.other]
            scope.comparisons += [(self._operand(test.expr), self._operand(other)) for other in others]
        elif test.name == "Builtin_EXISTS":
            self.scopes.append(inner := PatternScope(list(scope.patterns)))
            self._group(test.graph, inner)
        elif test.name in _TEXT_TESTS:
            text = _unwrapped(test.text if test.name == "Builtin_REGEX" else test.arg1)
            if isinstance(text, CompValue) and text.name in _TEXT_CHANGES:
                text = _unwrapped(text.arg)
            if isinstance(text, rdflib.Variable):
                scope.texts.append(Variable(str(text)))

    def _operand(self, expression: Any) -> Node:
        """Read one side of a comparison. A cast or NOW() becomes an empty literal of its type."""
        operand = _unwrapped(expression)
        if isinstance(operand, CompValue) and operand.name == "Builtin_NOW":
            return Literal("", datatype=XSD.dateTime)
        if isinstance(operand, CompValue) and operand.name == "Function":
            function = self._node(operand.iri)
            if isinstance(function, NamedNode) and function.value.startswith(XSD.IRI):
                return Literal("", datatype=function)
        return self._node(operand)

    def _node(self, term: Any) -> Node:
        if isinstance(term, rdflib.Variable):
            return Variable(str(term))
        if isinstance(term, rdflib.BNode):
            return Variable(_UNNAMED + term.encode().hex())
        if isinstance(term, rdflib.URIRef) and ":" in term:
            return NamedNode(str(term))
        if isinstance(term, rdflib.URIRef) and self._base:
            with suppress(ValueError):
                return NamedNode(urljoin(self._base, str(term)))
        if isinstance(term, rdflib.Literal):
            return Literal(str(term), datatype=NamedNode(str(term.datatype or XSD.string.value)))
        if isinstance(term, CompValue) and term.name == "pname":
            return NamedNode(self._prefixes[term.prefix or ""] + (term.localname or "").replace("\\", ""))
        if isinstance(term, CompValue) and term.name == "literal":
            if term.datatype is None:
                return Literal(str(term.string), language=term.lang)
            if isinstance(datatype := self._node(term.datatype), NamedNode):
                return Literal(str(term.string), datatype=datatype)
        return self._unnamed()

    def _unnamed(self) -> Variable:
        return Variable(f"{_UNNAMED}n{next(self._numbers)}")


def _unwrapped(expression: Any) -> Any:
    """Pass through the levels of the grammar that hold one operand and no operator."""
    while isinstance(expression, CompValue) and expression.name.endswith("Expression") and expression.other is None:
        expression = expression.expr
    return expression
