"""Describes an RDF file in VoID. As with columns, the facts are the Dataset's, and are of its last crawled version."""

from pyoxigraph import NamedNode

from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.model.reading import GraphSummary
from kg.rdf import iris
from kg.rdf.vocabulary import VOID

_PARTITIONS = (VOID.classPartition, VOID.propertyPartition)
_STATED = (VOID.triples, VOID.classes, VOID.properties, VOID.vocabulary, *_PARTITIONS)


def describe_graph(builder: ChangeBuilder, dataset: NamedNode, graph: GraphSummary | None) -> None:
    """Restate what a Dataset holds as RDF, or with no summary take that back."""
    facts: list[Fact] = []
    if graph:
        facts += [(VOID.triples, graph.triples), (VOID.classes, graph.class_count)]
        facts += [(VOID.properties, graph.property_count)]
        facts += [(VOID.vocabulary, NamedNode(iri)) for iri in graph.vocabularies]
        for kind, link, of, size, listed in (
            ("class", VOID.classPartition, VOID.class_, VOID.entities, graph.classes),
            ("property", VOID.propertyPartition, VOID.property, VOID.triples, graph.properties),
        ):
            for iri, count in listed:
                partition = iris.void_partition(dataset, kind, iri)
                builder.restate(partition, [(of, NamedNode(iri)), (size, count)])
                facts.append((link, partition))
    had = builder.extracted(dataset)
    if graph or had[VOID.triples]:
        for partition in {node for link in _PARTITIONS for node in had.nodes(link)} - {node for _, node in facts}:
            builder.erase(partition)
        builder.restate(dataset, facts, only=_STATED)
