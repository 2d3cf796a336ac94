"""Writes contracts as SHACL shapes over the profile: one for each clause that was checked."""

from collections.abc import Iterator, Sequence

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kg.explore.contracts.reports import clause_result
from kg.infer.measures.contracts.conditions import Condition, Constraint
from kg.infer.measures.contracts.judge import Judge
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCT, RDF
from kg.store.graph.contracts import contract_of, under_contract
from kg.store.graph.view import GraphView
from kg.validate.graph import sh

_Node = Term | BlankNode
_FIRST, _REST, _NIL = (NamedNode(RDF.IRI + name) for name in ("first", "rest", "nil"))


def contract_shapes(view: GraphView) -> Iterator[Triple]:
    """Yield the shapes of the contracts that the caller may read. They never refuse a write."""
    for dataset in under_contract(view):
        if contract := contract_of(own := view.cached(), dataset):
            judge = Judge(own, dataset, contract)
            for finding in judge.findings():
                if finding.condition and finding.outcome != "not checked":
                    result = clause_result(judge, finding)
                    shape = iris.within(dataset, "clause", finding.clause.key)
                    message = f"{contract.id}: {result.title}: expected {result.expected}"
                    yield Triple(shape, sh("message"), Literal(message))
                    yield Triple(shape, NamedNode(DCT.IRI + "subject"), dataset)
                    yield from _Writer().shape(shape, finding.condition)


class _Writer:
    def __init__(self) -> None:
        self._triples: list[Triple] = []

    def shape(self, shape: NamedNode, condition: Condition) -> list[Triple]:
        options = [self._option(condition.path, option) for option in condition.options]
        self._triples += [
            Triple(shape, RDF.type, sh("NodeShape")),
            Triple(shape, sh("targetNode"), condition.node),
            Triple(shape, sh("or"), self._list(options)),
        ]
        return self._triples

    def _option(self, path: Sequence[NamedNode], constraints: Sequence[Constraint]) -> BlankNode:
        node = BlankNode()
        self._triples.append(Triple(node, sh("path"), path[0] if len(path) == 1 else self._list(path)))
        if all(name != "maxCount" for name, _ in constraints):
            self._triples.append(Triple(node, sh("minCount"), Literal(1)))
        for name, value in constraints:
            self._triples.append(Triple(node, sh(name), self._list(value) if isinstance(value, tuple) else value))
        return node

    def _list(self, members: Sequence[_Node]) -> _Node:
        rest: _Node = _NIL
        for member in reversed(members):
            cell = BlankNode()
            self._triples += [Triple(cell, _FIRST, member), Triple(cell, _REST, rest)]
            rest = cell
        return rest
