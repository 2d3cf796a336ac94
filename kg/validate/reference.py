"""Runs pySHACL on a Graph that is read on demand. It runs users' SPARQL, so only workers import this."""

from collections.abc import Iterator
from typing import Any, cast

import pyshacl
import rdflib
import rdflib.plugins.sparql
import rdflib.store
from pyoxigraph import BlankNode, Literal, NamedNode

from kg.model.errors import BadInput
from kg.rdf.vocabulary import RDF, XSD
from kg.validate.compiler import CLASS_TYPES, TARGETS
from kg.validate.graph import Fact, Graph, Node, sh


def report_by_pyshacl(data: Graph, shapes: list[Fact], targets: list[Fact]) -> list[Fact]:
    """Return the validation report, with `targets` in place of the shapes' own."""
    rdflib.plugins.sparql.SPARQL_LOAD_GRAPHS = False
    rdflib.plugins.sparql.CUSTOM_EVALS["offline"] = _refuse_service
    aiming, kinds = {*map(sh, TARGETS)}, Graph(shapes).ancestors
    aimed = rdflib.Graph()
    for subject, link, value in shapes + targets:
        aimed.add(cast(Any, tuple(map(to_rdflib, (subject, link, value)))))
    for subject, link, value in set(shapes) - set(targets):
        if link in aiming or (link == RDF.type and not kinds(value).isdisjoint(CLASS_TYPES)):
            aimed.remove(cast(Any, tuple(map(to_rdflib, (subject, link, value)))))
    try:
        _, report, _ = pyshacl.validate(rdflib.Graph(_OnDemand(data)), shacl_graph=aimed, inplace=True)
        if isinstance(report, Exception):
            raise report
    except MemoryError:
        raise
    except Exception as error:
        raise BadInput(str(error)) from error
    return [cast(Fact, tuple(map(from_rdflib, triple))) for triple in report]


def to_rdflib(node: Node) -> rdflib.term.Identifier:
    if isinstance(node, Literal):
        plain = node.language or node.datatype == XSD.string
        return rdflib.Literal(node.value, node.language, None if plain else node.datatype.value, normalize=False)
    return rdflib.URIRef(node.value) if isinstance(node, NamedNode) else rdflib.BNode(node.value)


def from_rdflib(term: object) -> Node:
    if isinstance(term, rdflib.Literal):
        datatype = NamedNode(term.datatype) if term.datatype else None
        return Literal(str(term), language=term.language, datatype=datatype)
    return BlankNode(str(term)) if isinstance(term, rdflib.BNode) else NamedNode(str(term))


def _refuse_service(context: object, part: Any) -> None:
    if part.name == "ServiceGraphPattern":
        raise BadInput("SHACL does not allow SERVICE")
    raise NotImplementedError  # rdflib's sign to evaluate the part as usual


class _OnDemand(rdflib.store.Store):
    context_aware = graph_aware = True

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph = graph

    def triples(self, triple_pattern: Any, context: Any = None) -> Iterator[Any]:
        subject, predicate, value = (None if term is None else from_rdflib(term) for term in triple_pattern)
        if predicate is None or isinstance(predicate, NamedNode):
            for fact in self._graph.match(subject, predicate, value):
                yield tuple(map(to_rdflib, fact)), iter([context])

    def contexts(self, triple: Any = None) -> Any:
        return iter(())

    def add_graph(self, graph: rdflib.Graph) -> None:
        """Do nothing: there is one graph, whatever it is called."""

    def __len__(self, context: Any = None) -> int:
        """Return 1, since rdflib asks only to know whether there is any data."""
        return 1
