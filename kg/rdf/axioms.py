"""Names the parts of RDFS and OWL by which vocabularies declare their terms and arrange them."""

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import OWL, PREFIXES, RDF, RDFS

PARENTS = (RDFS.subClassOf, RDFS.subPropertyOf)
EQUIVALENTS = (OWL.equivalentClass, OWL.equivalentProperty)
HIERARCHY = (*PARENTS, *EQUIVALENTS)
DECLARATIONS = frozenset(
    NamedNode(namespace + name)
    for namespace, names in (
        (RDF.IRI, "Property"),
        (RDFS.IRI, "Class Datatype"),
        (OWL.IRI, "Class ObjectProperty DatatypeProperty AnnotationProperty Restriction Ontology"),
    )
    for name in names.split()
)
"""A node of one of these types is part of a vocabulary, and not data."""
VOCABULARIES = tuple(namespace for prefix, namespace in PREFIXES.items() if prefix not in ("dbr", "dbc", "wd"))
"""The well-known namespaces that name terms, and not things in the world."""
