"""Names and JSON values as RDF terms."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.records import Properties, Scalar, TermValue
from kg.model.errors import BadInput
from kg.model.notation import iri
from kg.rdf import ids, iris
from kg.rdf.ontology import ontology
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, OWL, PREFIXES, RDF, RDFS, XSD


def expand(name: str) -> NamedNode:
    """An IRI, a name with a well-known prefix, or a bare name of ours."""
    prefix, colon, local = name.partition(":")
    if not colon:
        return iri(KG.IRI + name)
    return iri(PREFIXES[prefix] + local if prefix in PREFIXES else name)


def node_named(name: str) -> NamedNode:
    """A node's id, IRI or prefixed name."""
    if ":" in name:
        return expand(name)
    if len(nodes := ids.named_by(name)) != 1:
        raise BadInput(f"{name!r} is neither the id of a node nor an IRI", "/api/node/name/NAME gives a node's id.")
    return nodes[0]


def property_quads(node: NamedNode, properties: Properties) -> Iterator[Quad]:
    """A bare key that is no property of ours makes a Facet."""
    for key, given in properties.items():
        for value in given if isinstance(given, list) else [given]:
            if ":" in key or KG.IRI + key in _kinds():
                predicate = expand(key)
                yield Quad(node, predicate, _term(value, predicate))
            else:
                term = _term(value, KG.value)
                facet = iris.within(node, "facet", f"{key}={term.value}")
                yield Quad(node, KG.facet, facet)
                yield Quad(facet, RDF.type, KG.Facet)
                yield Quad(facet, KG.key, Literal(key))
                yield Quad(facet, KG.value, term)


@cache
def _kinds() -> dict[str, bool]:
    """Each property that the ontology declares, and whether its values are nodes."""
    declared = ontology().links(RDF.type).items()
    kinds = {OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty}
    found = {term.value: OWL.ObjectProperty in types for term, types in declared if types & kinds}
    return found | {KG.term.value: True, KG.datatype.value: True, RDF.type.value: True}


@cache
def _datatypes() -> dict[NamedNode, NamedNode]:
    ranges = ontology().links(RDFS.range).items()
    return {term: kind for term, kinds in ranges for kind in kinds if kind.value.startswith(XSD.IRI)}


def _term(value: Scalar, predicate: NamedNode) -> Term:
    """JSON has no IRIs, times or decimals, so the property's range says when one is meant."""
    if isinstance(value, TermValue):
        return _explicit_term(value)
    datatype = _datatypes().get(predicate)
    if isinstance(value, str) and _kinds().get(predicate.value):
        return node_named(value)
    if isinstance(value, str) and datatype == XSD.dateTime:
        return Literal(value, datatype=datatype)
    if type(value) in (int, float) and datatype == XSD.decimal:
        return Literal(f"{Decimal(str(value)):f}", datatype=datatype)
    if type(value) is int:
        return Literal(str(value), datatype=XSD.integer)
    return Literal(value)


def _explicit_term(term: TermValue) -> Term:
    match term:
        case TermValue(iri=str(name), value=None, language=None, datatype=None):
            return node_named(name)
        case TermValue(iri=None, value=str(text), language=None, datatype=str(datatype)):
            return Literal(text, datatype=expand(datatype))
        case TermValue(iri=None, value=str(text), datatype=None):
            try:
                return Literal(text, language=term.language)
            except ValueError as error:
                raise BadInput(f"{term.language!r} is not a language tag: {error}") from error
    raise BadInput("a value is malformed", "Give `iri` alone, or `value` with either `language` or `datatype`.")
