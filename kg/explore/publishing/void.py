"""Describes in VoID the part of the graph that a caller may read."""

from collections.abc import Iterator
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from kg.model.settings import PublishSettings
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, PROV, RDF, VOID
from kg.store.graph.view import GraphView

_FOAF = PREFIXES["foaf"]
_TRIPLES = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
_CLASSES = (
    "SELECT ?class (COUNT(DISTINCT ?s) AS ?n) { ?s a ?class FILTER isIRI(?class) } GROUP BY ?class ORDER BY ?class"
)


def describe_void(view: GraphView, settings: PublishSettings, server: str) -> Iterator[Triple]:
    """Yield the description. `server` is the scheme and host at which the caller reached us."""
    document = NamedNode(f"{server}/.well-known/void")
    graph = NamedNode(f"{document.value}#graph")
    triples, classes = _counts(view)
    yield Triple(document, RDF.type, NamedNode(VOID.IRI + "DatasetDescription"))
    yield Triple(document, NamedNode(_FOAF + "primaryTopic"), graph)
    yield Triple(graph, RDF.type, VOID.Dataset)
    yield Triple(graph, DCT.title, Literal(settings.title or "Data lake"))
    if settings.description:
        yield Triple(graph, DCT.description, Literal(settings.description))
    yield Triple(graph, NamedNode(VOID.IRI + "sparqlEndpoint"), NamedNode(f"{server}/sparql"))
    yield Triple(graph, NamedNode(VOID.IRI + "dataDump"), NamedNode(f"{server}/api/export"))
    yield Triple(graph, VOID.triples, triples)
    yield from (Triple(graph, VOID.vocabulary, NamedNode(each.IRI.removesuffix("#"))) for each in (KG, DCAT, DCT, PROV))
    for kind, count in classes:
        yield Triple(graph, VOID.classPartition, partition := iris.within(document, "class", kind.value))
        yield Triple(partition, VOID.class_, kind)
        yield Triple(partition, VOID.entities, count)
    if settings.publisher:
        yield Triple(graph, NamedNode(DCT.IRI + "publisher"), publisher := NamedNode(f"{document.value}#publisher"))
        yield Triple(publisher, RDF.type, NamedNode(_FOAF + "Agent"))
        yield Triple(publisher, NamedNode(_FOAF + "name"), Literal(settings.publisher))


def _counts(view: GraphView) -> tuple[Literal, list[tuple[NamedNode, Literal]]]:
    """Count once after each write, since it reads the whole graph."""
    if _TRIPLES not in view.memo:
        view.memo[_TRIPLES] = view.select(_TRIPLES)[0]["n"], [(row["class"], row["n"]) for row in view.select(_CLASSES)]
    return cast(tuple[Literal, list[tuple[NamedNode, Literal]]], view.memo[_TRIPLES])
