"""Every RDF term that the code uses. Tests hold `KG` to the ontology, in both directions."""

from typing import ClassVar

from pyoxigraph import NamedNode


class Namespace:
    """Each annotated name of a subclass becomes the term of that name."""

    IRI: ClassVar[str]

    def __init_subclass__(cls, iri: str) -> None:
        cls.IRI = iri
        for name in cls.__annotations__:
            setattr(cls, name, NamedNode(iri + name))


class KG(Namespace, iri="https://w3id.org/lake-kg#"):
    Dataset: NamedNode
    Object: NamedNode
    Schema: NamedNode
    Attribute: NamedNode
    Area: NamedNode
    Project: NamedNode
    ObjectType: NamedNode
    Catalog: NamedNode
    DataCollection: NamedNode
    DataUnit: NamedNode
    Facet: NamedNode
    Event: NamedNode
    Commit: NamedNode
    path: NamedNode
    column: NamedNode
    current: NamedNode
    partOf: NamedNode
    area: NamedNode
    project: NamedNode
    objectType: NamedNode
    catalog: NamedNode
    facet: NamedNode
    key: NamedNode
    value: NamedNode
    partitionKey: NamedNode
    isVersionOf: NamedNode
    format: NamedNode
    compression: NamedNode
    size: NamedNode
    checksum: NamedNode
    rowCount: NamedNode
    category: NamedNode
    storage: NamedNode
    structure: NamedNode
    wrapper: NamedNode
    assumption: NamedNode
    ambiguity: NamedNode
    readError: NamedNode
    schema: NamedNode
    schemaVariant: NamedNode
    documentCount: NamedNode
    attribute: NamedNode
    position: NamedNode
    datatype: NamedNode
    nullCount: NamedNode
    distinctCount: NamedNode
    minimum: NamedNode
    maximum: NamedNode
    frequentValues: NamedNode
    eventType: NamedNode
    subject: NamedNode
    sequence: NamedNode
    commit: NamedNode
    lastCommit: NamedNode
    lastEvent: NamedNode
    pending: NamedNode
    outranked: NamedNode
    Structured: NamedNode
    SemiStructured: NamedNode
    Unstructured: NamedNode


class RDF(Namespace, iri="http://www.w3.org/1999/02/22-rdf-syntax-ns#"):
    type: NamedNode
    JSON: NamedNode


class RDFS(Namespace, iri="http://www.w3.org/2000/01/rdf-schema#"):
    label: NamedNode
    comment: NamedNode
    subClassOf: NamedNode
    subPropertyOf: NamedNode


class OWL(Namespace, iri="http://www.w3.org/2002/07/owl#"):
    FunctionalProperty: NamedNode
    versionInfo: NamedNode


class XSD(Namespace, iri="http://www.w3.org/2001/XMLSchema#"):
    string: NamedNode
    integer: NamedNode
    dateTime: NamedNode


class PROV(Namespace, iri="http://www.w3.org/ns/prov#"):
    specializationOf: NamedNode
    invalidatedAtTime: NamedNode
    generatedAtTime: NamedNode
    atTime: NamedNode
    endedAtTime: NamedNode
    wasAssociatedWith: NamedNode


class DCT(Namespace, iri="http://purl.org/dc/terms/"):
    title: NamedNode
    description: NamedNode
    modified: NamedNode


class DCAT(Namespace, iri="http://www.w3.org/ns/dcat#"):
    keyword: NamedNode


PREFIXES = {
    "kg": KG.IRI,
    "rdf": RDF.IRI,
    "rdfs": RDFS.IRI,
    "owl": OWL.IRI,
    "xsd": XSD.IRI,
    "prov": PROV.IRI,
    "dct": DCT.IRI,
    "dcat": DCAT.IRI,
    "domain": "https://w3id.org/lake-kg/domain/",
    "sprov": "https://raw.githubusercontent.com/KNMI/s-provenance/master/resources/s-prov.owl#",
    "provone": "http://purl.dataone.org/provone/2015/01/15/ontology#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": "https://schema.org/",
    "dbo": "http://dbpedia.org/ontology/",
    "sh": "http://www.w3.org/ns/shacl#",
}
"""Predeclared in every query, and used to shorten what is printed."""
