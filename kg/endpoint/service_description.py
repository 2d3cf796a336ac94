"""The SPARQL 1.1 Service Description of the endpoint."""

from pyoxigraph import BlankNode, NamedNode, QueryResultsFormat, RdfFormat, Triple

from kg.endpoint.negotiation import GRAPH_TYPES, TABLE_TYPES
from kg.model.notation import iri
from kg.rdf.vocabulary import RDF, Namespace


class SD(Namespace, iri="http://www.w3.org/ns/sparql-service-description#"):
    Service: NamedNode
    endpoint: NamedNode
    feature: NamedNode
    resultFormat: NamedNode
    supportedLanguage: NamedNode
    SPARQL11Query: NamedNode
    SPARQL11Update: NamedNode
    UnionDefaultGraph: NamedNode


def describe_service(url: str) -> list[Triple]:
    formats: list[QueryResultsFormat | RdfFormat | None]
    formats = [*map(QueryResultsFormat.from_media_type, TABLE_TYPES), *map(RdfFormat.from_media_type, GRAPH_TYPES)]
    facts = [
        (RDF.type, SD.Service),
        (SD.endpoint, iri(url)),
        (SD.supportedLanguage, SD.SPARQL11Query),
        (SD.supportedLanguage, SD.SPARQL11Update),
        (SD.feature, SD.UnionDefaultGraph),
        *((SD.resultFormat, NamedNode(each.iri)) for each in formats if each),
    ]
    service = BlankNode("service")
    return [Triple(service, predicate, value) for predicate, value in facts]
