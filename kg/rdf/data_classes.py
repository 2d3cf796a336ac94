"""Tells the nodes of a document that may be files, tables or columns from its runs, people and terms."""

from collections.abc import Iterable, Set

from pyoxigraph import Quad

from kg.rdf.vocabulary import DCAT, KG, PROV, RDF, SCHEMA

_DATA_CLASSES = frozenset((KG.Dataset, KG.Attribute, DCAT.Dataset, SCHEMA.Dataset, PROV.Entity))


def declared_as_no_data(quads: Iterable[Quad]) -> Set[object]:
    """Return the subjects that are given a class, and none that data has."""
    typed = [quad for quad in quads if quad.predicate == RDF.type]
    return {quad.subject for quad in typed} - {quad.subject for quad in typed if quad.object in _DATA_CLASSES}
